// Stream compaction in one pass: by `mask` with MASKED, else by `predicate`. A row has one item for each lane, so that
// a vote packs it.
#include "common/tile_scan.cuh"

static_assert(kVector == 1 && kRows <= 64 && kStashedRows <= 64);

/// Writes a row's kept items from `to[next]` on, and moves `next` past them.
DEVICE void pack_row(Item item, bool is_kept, Item* to, u32& next) {
  const u32 votes = __ballot_sync(~0u, is_kept);
  const u32 place = next + __popc(votes & (1u << lane()) - 1);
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

  // Gives a bit for each row.
  const auto load = [&]<u32 kCount>(Rows<Item, kCount>& values, Stretch stretch) {
    Rows<Mask, kCount> flags;
    values.load(in, stretch);
    if (MASKED) flags.load(mask, stretch);
    u64 bits = 0;
    EACH_ROW_OF(kCount) {
      const bool keeps = MASKED ? flags.at[row][0] != 0
                                : stretch.holds(row, 0) && predicate(values.at[row][0], i64(stretch.index_of(row, 0)));
      bits |= u64(keeps) << row;
    }
    return bits;
  };

  Rows<Item> held;
  u64 held_bits;
  u32 stashed;
  u32 total;
  TileScan<Addition<u32>> within;
  const Offset earlier = chain.look_back(mine, true, [&](u32 tile) {
    const Stretch stretch(tile, items);
    Rows<Item, kStashedRows> first;
    const u64 bits = load(first, stretch);
    stashed = 0;
    EACH_ROW_OF(kStashedRows) pack_row(first.at[row][0], bits >> row & 1, stash[warp()], stashed);
    held_bits = load(held, stretch.after(kStashedRows));
    return Offset(total = within.start(stashed + warp_sum(u32(__popcll(held_bits)))));
  });

  Item* const to = out + earlier + within.running;
  u32 next = stashed;
  EACH_ROW pack_row(held.at[row][0], held_bits >> row & 1, to, next);
  _Pragma("unroll 4") for (u32 place = lane(); place < stashed; place += kWarp) {
    store_once(to + place, stash[warp()][place]);
  }
  if (mine == last_tile_of(items) && threadIdx.x == 0) *kept = earlier + total;
}
