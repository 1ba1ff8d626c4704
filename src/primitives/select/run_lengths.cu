// Run-length encoding in one pass. A run's first item writes its value, and the length of the run before.
#include "common/tile_scan.cuh"

struct Heads {
  struct State {
    Offset count;
    /// The index of the latest.
    Offset last;
  };

  DEVICE static State identity() { return {0, 0}; }
  DEVICE State operator()(State a, State b) const { return {a.count + b.count, greater(a.last, b.last)}; }
};

__global__ void __launch_bounds__(THREADS, GROUPS)
    run_lengths(const Item* in, Item* values, Length* lengths, Runs* runs, u64 size, const Count* count,
                u64* chain_words, u32 epoch) {
  const Chain chain(Heads(), chain_words, epoch);
  const u64 items = item_count(size, count);
  const u32 mine = chain.take_tile();
  if (mine > last_tile_of(items)) return;
  prefetch_ahead<kTileSize>(in, u64(mine) * kTileSize, kTileSize, items);

  Rows<Item> own;
  u64 head_bits;
  const auto is_head = [&](u32 row, u32 column) { return (head_bits >> row * kVector + column & 1) != 0; };
  const auto state_at = [&](Stretch stretch, u32 row, u32 column) {
    const bool starts = is_head(row, column);
    return Heads::State{starts, starts ? Offset(stretch.index_of(row, column)) : 0};
  };
  TileScan<Heads> within;
  Heads::State total;
  const Heads::State earlier = chain.look_back(mine, true, [&](u32 tile) {
    const Stretch stretch(tile, items);
    own.load(in, stretch);
    head_bits = 0;
    EACH_ROW EACH_COLUMN {
      const u64 index = stretch.index_of(row, column);
      const bool starts = stretch.holds(row, column) && (column != 0 ? own.at[row][column] != own.at[row][column - 1]
                                                                     : index == 0 || own.at[row][0] != in[index - 1]);
      head_bits |= u64(starts) << row * kVector + column;
    }
    const auto state_here = [&](u32 row, u32 column) { return state_at(stretch, row, column); };
    return total = within.start(warp_total<kRows, true>(Heads(), state_here));
  });

  const Stretch stretch(mine, items);
  const auto state_here = [&](u32 row, u32 column) { return state_at(stretch, row, column); };
  within.follow(earlier);
  EACH_ROW {
    Heads::State before = within.next_row(row_total(Heads(), row, state_here));
    EACH_COLUMN {
      if (!is_head(row, column)) continue;
      const Offset index = stretch.index_of(row, column);
      values[before.count] = own.at[row][column];
      if (before.count != 0) lengths[before.count - 1] = index - before.last;
      before = {before.count + 1, index};
    }
  }
  if (mine == last_tile_of(items) && threadIdx.x == 0) {
    const Heads::State all = Heads()(earlier, total);
    if (all.count != 0) lengths[all.count - 1] = items - all.last;
    *runs = all.count;
  }
}
