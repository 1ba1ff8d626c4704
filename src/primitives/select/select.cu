// Stream compaction in one pass: by `mask` with MASKED, else by `predicate`. A row has one item for each lane, so that
// a vote packs it.
#include "common/tile_scan.cuh"

static_assert(kVector == 1 && kRows <= 64 && kStashedRows <= 64);

/// A bit for each row. They are shifted in one by one, from the last row to the first: a sum of single bits would be
/// reordered, and take a register for each.
struct Marks {
  u32 words[2] = {};

  DEVICE void prepend(u32 row, bool mark) { words[row / 32] = words[row / 32] << 1 | mark; }
  DEVICE bool operator[](u32 row) const { return words[row / 32] >> row % 32 & 1; }
  DEVICE u32 count() const { return __popc(words[0]) + __popc(words[1]); }
};

/// Writes a row's kept items from `to[next]` on, and moves `next` past them.
template <class Place>
DEVICE void pack_row(Item item, bool is_kept, Item* to, Place& next) {
  const u32 votes = __ballot_sync(~0u, is_kept);
  const Place place = next + __popc(votes & (1u << lane()) - 1);
  if (is_kept) store_once(to + place, item);
  next += __popc(votes);
}

__global__ void __launch_bounds__(THREADS, GROUPS)
    select(const Item* in, const Mask* mask, Item* out, Kept* kept, u64 size, const Count* count, Predicate predicate,
           u64* chain_words, u32 epoch) {
  __shared__ Item stash[kWarps][kStashedRows * kWarp];
  const Chain chain(Addition<Offset>(), chain_words, epoch);
  const u64 items = item_count(size, count);
  const u32 mine = chain.take_tile();
  if (mine > last_tile_of(items)) return;
  prefetch_ahead<kTileSize>(in, u64(mine) * kTileSize, kTileSize, items);

  const auto load = [&]<u32 kCount>(Rows<Item, kCount>& values, Stretch stretch) {
    Rows<Mask, kCount> flags;
    values.load(in, stretch);
    if (MASKED) flags.load(mask, stretch);
    Marks marks;
    UNROLL for (i32 row = i32(kCount) - 1; row >= 0; --row) {
      const bool keeps = MASKED ? flags.at[row][0] != 0
                                : stretch.holds(row, 0) && predicate(values.at[row][0], i64(stretch.index_of(row, 0)));
      marks.prepend(row, keeps);
    }
    return marks;
  };

  Rows<Item> held;
  Marks held_marks;
  u32 stashed;
  u32 total;
  TileScan<Addition<u32>> within;
  const Offset earlier = chain.look_back(mine, true, [&](u32 tile) {
    const Stretch stretch(tile, items);
    Rows<Item, kStashedRows> first;
    const Marks marks = load(first, stretch);
    stashed = 0;
    EACH_ROW_OF(kStashedRows) pack_row(first.at[row][0], marks[row], stash[warp()], stashed);
    held_marks = load(held, stretch.after(kStashedRows));
    return Offset(total = within.start(stashed + warp_sum(held_marks.count())));
  });

  // With one sum for an index, a row's store is short enough for a driver to predicate.
  const Offset first = earlier + within.running;
  Offset next = first + stashed;
  EACH_ROW pack_row(held.at[row][0], held_marks[row], out, next);
  _Pragma("unroll 4") for (u32 place = lane(); place < stashed; place += kWarp) {
    store_once(out + first + place, stash[warp()][place]);
  }
  if (mine == last_tile_of(items) && threadIdx.x == 0) *kept = earlier + total;
}
