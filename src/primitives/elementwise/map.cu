// `out[i] = function(a[i], b[i], i)`, from as many of those arrays as INPUTS says.
#include "common/tile.cuh"

__global__ void __launch_bounds__(THREADS)
    map(const A* a, const B* b, Out* out, u64 size, const Count* count, Function function) {
  const u64 items = item_count(size, count);
  if (blockIdx.x > last_tile_of(items)) return;
  const Stretch stretch(blockIdx.x, items);
  Rows<A> first;
  Rows<B> second;
  if (INPUTS > 0) first.load(a, stretch);
  if (INPUTS > 1) second.load(b, stretch);
  Rows<Out> results = {};
  EACH_ROW EACH_COLUMN {
    if (!stretch.holds(row, column)) continue;
    const i64 index = stretch.index_of(row, column);
#if INPUTS == 0
    const auto result = function(index);
#elif INPUTS == 1
    const auto result = function(first.at[row][column], index);
#else
    const auto result = function(first.at[row][column], second.at[row][column], index);
#endif
    results.at[row][column] = OUT_IS_BOOL ? Out(bool(result)) : Out(result);
  }
  results.store(out, stretch);
}
