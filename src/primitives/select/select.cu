// Stream compaction in one pass: by `mask` with MASKED, else by `predicate`.
#include "common/tile_scan.cuh"

__global__ void __launch_bounds__(THREADS, GROUPS)
    select(const Item* in, const Mask* mask, Item* out, Kept* kept, u64 size, const Count* count, Predicate predicate,
           u64* chain_words, u32 epoch) {
  __shared__ Item staged[kTileSize];
  const Chain chain(Addition<Offset>(), chain_words, epoch);
  const u64 items = item_count(size, count);
  const u32 mine = chain.take_tile();
  if (mine > last_tile_of(items)) return;
  prefetch_ahead(in, u64(mine) * kTileSize, kTileSize, items);

  // The kept items wait for the look-back in shared memory, packed, from where they leave in whole lines.
  TileScan<Addition<u32>> within;
  const Offset earlier = chain.look_back(mine, true, [&](u32 tile) {
    const Stretch stretch(tile, items);
    Tile<Item> values;
    values.load(in, stretch);
    Tile<Mask> flags;
    if (MASKED) flags.load(mask, stretch);
    bool keeps[kRows][kVector];
    EACH_ROW EACH_COLUMN {
      keeps[row][column] =
          MASKED ? flags.at[row][column] != 0
                 : stretch.holds(row, column) && predicate(values.at[row][column], i64(stretch.index_of(row, column)));
    }
    within.run([&](u32 row, u32 column) { return u32(keeps[row][column]); });
    EACH_ROW {
      u32 place = within.before(0, row);
      EACH_COLUMN {
        if (keeps[row][column]) staged[place] = values.at[row][column];
        place += keeps[row][column];
      }
    }
    return Offset(within.total);
  });

  Item* to = out + earlier;
  // Each warp's stores start at a multiple of its width.
  for (i32 place = threadIdx.x - u32(earlier) % kWarp; place < i32(within.total); place += kThreads) {
    if (place >= 0) to[place] = staged[place];
  }
  if (mine == last_tile_of(items) && threadIdx.x == 0) *kept = earlier + within.total;
}
