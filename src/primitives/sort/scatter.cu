// A level's last step: each workgroup moves one tile's keys and values to their buckets, and keeps their order.
//
// The threads form up to 16 teams, each with a stretch of the tile and a counter for every bucket. An atomic add gives
// a key its rank in the team. That is the stable rank if lanes that meet at one counter are served in order, as on the
// devices tried. Nothing promises it, so the order is checked, and mended if need be.
#include "common/prefetch.cuh"
#include "sort/level.cuh"

constexpr u32 kTeams = kWarps < 16 ? kWarps : 16;
constexpr u32 kTeamSize = kThreads / kTeams;
constexpr u32 kBucketsEach = kMaxFanout / kThreads;

#define EACH_TEAM UNROLL for (u32 team = 0; team < kTeams; ++team)
#define EACH_BUCKET UNROLL for (u32 own = 0, bucket = threadIdx.x * kBucketsEach; own < kBucketsEach; ++own, ++bucket)

/// A word holds a bucket and a place in the tile, both scaled to bytes of a table of words.
DEVICE u32 word_of_bucket(u32 bucket) { return 4 * bucket << 16; }
DEVICE u32 bucket_in(u32 word) { return word >> 16; }
DEVICE u32 place_in(u32 word) { return word & 0xffff; }

using Counters = u32[kTeams][kMaxFanout];

union Memory {
  struct {
    Counters counters;
    Key tree[kMaxFanout];
  };
  /// The keys' words, in the order in which they leave.
  u32 words[kCapacity + 1];
};

/// Turns the counters of this thread's buckets into the teams' first places, and takes each bucket's from its target.
DEVICE void scan_counters(Counters& counters, u32 fanout, Offset (&targets)[kBucketsEach]) {
  u32 total = 0;
  EACH_BUCKET {
    if (bucket < fanout) EACH_TEAM total += counters[team][bucket];
  }
  u32 next = group_exclusive_sum(place_in(total));
  EACH_BUCKET {
    if (bucket >= fanout) continue;
    targets[own] -= next / 4;
    EACH_TEAM {
      const u32 count = counters[team][bucket] - word_of_bucket(bucket);
      counters[team][bucket] = next;
      next += count;
    }
  }
}

/// An odd-even transposition sort, since no word is far from its place.
DEVICE void mend_order(u32* words, Votes& votes) {
  for (u32 round = 0, quiet_rounds = 0; quiet_rounds < 2; ++round) {
    bool swapped = false;
    _Pragma("nounroll") for (u32 place = 2 * threadIdx.x + round % 2; place + 1 < kCapacity; place += 2 * kThreads) {
      const u32 low = words[place];
      const u32 high = words[place + 1];
      if (low < high) continue;
      words[place] = high;
      words[place + 1] = low;
      swapped = true;
    }
    quiet_rounds = votes.any(swapped) ? 0 : quiet_rounds + 1;
  }
}

__global__ void __launch_bounds__(THREADS, GROUPS)
    scatter(const Key* keys, const Value* values, Key* keys_out, Value* values_out, Key flip, Key mask, Shape shape,
            const Plan* plans, const Chunk* chunks, const Key* splitters, const Offset* chunk_offsets,
            const u32* tile_offsets, u64 all) {
  __shared__ Memory memory;
  /// From a key's place among the leaving words to its place in the array.
  __shared__ Offset shifts[kMaxFanout];
  const u32 chunk_bits = __ffs(shape.tiles_per_chunk) - 1;
  const Chunk chunk = chunks[blockIdx.x >> chunk_bits];
  const Part part(chunk, blockIdx.x & shape.tiles_per_chunk - 1);
  if (part.size == 0) return;
  Key own_keys[kItems];
  Share<kTeamSize>(part.size).load(own_keys, keys + part.begin);
  // With more to write, the cache is better spent on joining partial lines.
  if (!kHasValues && sizeof(Key) == 4) prefetch_ahead<kCapacity>(keys, part.begin, part.size, all);

  const Plan plan = plans[chunk.segment];
  Offset targets[kBucketsEach] = {};
  EACH_BUCKET {
    if (bucket >= plan.fanout) continue;
    const u32 pair = tile_offsets[(u64(blockIdx.x) * shape.max_fanout + bucket) / 2];
    targets[own] =
        chunk_offsets[u64(blockIdx.x >> chunk_bits) * shape.max_fanout + bucket] + (pair >> bucket % 2 * 16 & 0xffff);
    EACH_TEAM memory.counters[team][bucket] = word_of_bucket(bucket);
  }
  const Classifier classifier(plan, splitters + u64(chunk.segment) * shape.max_fanout, memory.tree);
  Votes votes;
  meet();

  u32 words[kItems];
  classifier.classify(own_keys, {flip, mask}, words);
  if (part.size < kCapacity) {
    const Share<kTeamSize> real(part.size);
    EACH_ITEM words[item] = real.holds(item) ? words[item] : plan.fanout - 1;
  }
  u32* const counters = memory.counters[threadIdx.x / kTeamSize];
  EACH_ITEM words[item] = atomicAdd(&counters[words[item]], 4);
  meet();
  scan_counters(memory.counters, plan.fanout, targets);
  EACH_BUCKET shifts[bucket] = targets[own];
  meet();
  EACH_ITEM words[item] += at_byte(counters, bucket_in(words[item]));
  meet();
  const Share<kTeamSize> share(kCapacity);
  EACH_ITEM at_byte(memory.words, place_in(words[item])) = words[item] & ~0xffff | 4 * share.place_of(item);
  if (threadIdx.x == 0) memory.words[kCapacity] = ~0u;
  meet();

  bool is_unstable = false;
  EACH_ITEM {
    words[item] = share.in(memory.words, item);
    is_unstable |= words[item] > share.in(memory.words + 1, item);
  }
  if (votes.any(is_unstable)) {
    mend_order(memory.words, votes);
    EACH_ITEM words[item] = share.in(memory.words, item);
    meet();
  }

  const auto move = [&](auto& items, auto* out) {
    share.exchange<true>(items, memory.words, [&](u32 item) { return place_in(words[item]); });
    const Share<kTeamSize> real(part.size);
    EACH_ITEM {
      const Offset place = at_byte(shifts, bucket_in(words[item]) * (sizeof(Offset) / 4)) + real.place_of(item);
      if (real.holds(item)) out[place] = items[item];
    }
  };
  if (!BY_INDEX) move(own_keys, keys_out);
  if (kHasValues) {
    Value own_values[kItems];
    Share<kTeamSize>(part.size).load(own_values, values + part.begin);
    meet();
    move(own_values, values_out);
  }
}
