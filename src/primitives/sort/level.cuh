// One level of the sort cuts each *segment* into buckets, which are the next level's segments. A segment is read in
// *tiles*, and counted in *chunks* of several tiles.
//
// Segment `s`, from item `begin`, owns the chunks from `begin / chunk size + s` on and the buckets from
// `begin / bucket size + s` on. That wastes one of each, and needs no scan over the segments.
#include "sort/keys.cuh"

/// The host's `LevelShape`.
struct Shape {
  u32 segments;
  u32 chunks;
  u32 buckets;
  u32 bucket_size;
  u32 tile_size;
  u32 tiles_per_chunk;
  /// The most buckets that a segment is cut into, and the length of a row in each table. Even.
  u32 max_fanout;
  u32 samples_per_bucket;
};

constexpr u32 kMaxFanout = MAX_FANOUT;

/// How a segment is cut: into equal ranges from `low` to `high`, or if `depth` is not 0 by a tree of its splitters.
struct Plan {
  u64 begin;
  u64 end;
  u64 low;
  u64 high;
  u32 first_chunk;
  u32 first_bucket;
  u32 end_bucket;
  u32 fanout;
  u32 depth;
  u32 shift;
  u32 scale;
  u32 chunks;

  DEVICE u32 distance(Key key) const {
    const Key whole = lesser(greater(key, Key(low)), Key(high)) - Key(low);
    return sizeof(Key) == 4 ? whole : whole >> shift % 64;
  }
  DEVICE u32 range_of(Key key) const { return __umulhi(distance(key), scale); }
};

struct Chunk {
  u64 begin;
  u32 size;
  u32 segment;
};

static_assert(sizeof(Plan) == 64 && sizeof(Chunk) == 16, "the host makes room for these");

/// One tile of a chunk.
struct Part {
  u64 begin;
  u32 size;

  DEVICE Part(Chunk chunk, u32 tile)
      : begin(chunk.begin + tile * kCapacity),
        size(chunk.size > tile * kCapacity ? lesser(chunk.size - tile * kCapacity, kCapacity) : 0) {}
};

/// Finds keys' buckets. Bucket `b` has the keys above splitter `b - 1`, up to and with splitter `b`.
class Classifier {
 public:
  /// A barrier must follow. The tree is laid out level by level, so that its top has no bank conflicts.
  DEVICE Classifier(const Plan& plan, const Key* splitters, Key* tree) : plan_(plan), tree_(tree) {
    UNROLL for (u32 first = 0; first < kMaxFanout; first += kThreads) {
      const u32 rank = first + threadIdx.x;
      if (rank == 0 || rank >> plan.depth != 0) continue;
      tree[((1u << plan.depth) + rank) >> __ffs(rank)] = rank < plan.fanout ? splitters[rank - 1] : ~Key(0);
    }
  }

  DEVICE void classify(const Key (&keys)[kItems], Order order, u32 (&buckets)[kItems]) const {
    if (plan_.depth == 0) {
      EACH_ITEM buckets[item] = plan_.range_of(order(keys[item]));
      return;
    }
    // A few keys at a time go down together, which hides the loads' latency within the registers that there are.
    constexpr u32 kTogether = 4;
    UNROLL for (u32 first = 0; first < kItems; first += kTogether) {
      Key numbers[kTogether];
      u32 nodes[kTogether];
      UNROLL for (u32 i = 0; i < kTogether; ++i) {
        numbers[i] = order(keys[lesser(first + i, kItems - 1)]);
        nodes[i] = sizeof(Key);
      }
      _Pragma("nounroll") for (u32 level = 0; level < plan_.depth; ++level) {
        UNROLL for (u32 i = 0; i < kTogether; ++i) nodes[i] =
            2 * nodes[i] + (at_byte(tree_, nodes[i]) < numbers[i] ? sizeof(Key) : 0);
      }
      UNROLL for (u32 i = 0; i < kTogether && first + i < kItems; ++i) buckets[first + i] =
          nodes[i] / sizeof(Key) - (1u << plan_.depth);
    }
  }

 private:
  Plan plan_;
  const Key* tree_;
};
