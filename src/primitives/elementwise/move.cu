// Gather, or with SCATTERS scatter, of items of UNITS `Unit`s each. `limit` is the length of the indexed array.
#include "common/count.cuh"

struct Item {
  Unit units[UNITS];
};

__global__ void __launch_bounds__(THREADS)
    gather_or_scatter(const Item* values, const Index* indices, Item* out, u64 size, const Count* count, u64 limit) {
  const u64 items = item_count(size, count);
  const u64 first = u64(blockIdx.x) * (THREADS * ROWS) + threadIdx.x;
  bool every_index_is_in_range = true;
  UNROLL for (u32 row = 0; row < ROWS; ++row) {
    const u64 place = first + row * THREADS;
    if (place >= items) continue;
    const u64 index = indices[place];
    every_index_is_in_range &= index < limit;
    if (index < limit) out[SCATTERS ? index : place] = values[SCATTERS ? place : index];
  }
  if (!every_index_is_in_range) __lw::fail_assertion("an index is out of range; nothing was moved for it");
}
