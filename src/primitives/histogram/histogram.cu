// Each workgroup counts `tiles_each` tiles: in SHARED_BINS counters of its own, or if that is 0 straight into `counts`.
#include "common/algebra.cuh"
#include "common/tile.cuh"

constexpr u32 kNoBin = ~0u;

/// With HAS_EDGES, the edges decide; the estimate only says where to start looking.
struct Bins {
  const Item* edges;
  u32 size;
  Item highest;
  f32 scale;
  f32 offset;

  DEVICE u32 of(Item item) const {
    if (!HAS_EDGES) return u64(item) < size ? u32(item) : kNoBin;
    const Item lowest = edges[0];
    if (!(item >= lowest && item <= highest)) return kNoBin;
    const f32 estimate = distance(lowest, item) * scale + offset;
    u32 bin = lesser(u32(estimate), size - 1);
    if (item >= edges[bin] && (bin == size - 1 || item < edges[bin + 1])) return bin;
    return search(item);
  }

  DEVICE static f32 distance(Item low, Item high) {
    if constexpr (kIsFloat<Item>) {
      return f32(high - low);
    } else {
      return sizeof(Item) == 8 ? f32(u64(high) - u64(low)) : f32(u32(high) - u32(low));
    }
  }

  DEVICE u32 search(Item item) const {
    u32 bin = 0;
    for (u32 left = size; left > 1; left -= left / 2) {
      if (item >= edges[bin + left / 2]) bin += left / 2;
    }
    return bin;
  }
};

/// A count is COUNT_WORDS words. Carrying by hand needs no 64-bit atomics.
DEVICE void add_to(u32* counts, u32 bin, u32 amount) {
  u32* low = counts + u64(bin) * COUNT_WORDS;
  if (COUNT_WORDS == 1) {
    atomicAdd(low, amount);
  } else if (atomicAdd(low, amount) > ~amount) {
    atomicAdd(low + 1, 1);
  }
}

__global__ void __launch_bounds__(THREADS)
    histogram(const Item* in, u32* counts, u64 size, const Count* count, const Item* edges, u32 bin_count, Item highest,
              f32 scale, f32 offset, u32 tiles_each) {
  __shared__ u32 own[SHARED_BINS != 0 ? SHARED_BINS : 1];
  const Bins bins{edges, bin_count, highest, scale, offset};
  const u32 own_bins = SHARED_BINS != 0 ? bin_count : 0;
  for (u32 bin = threadIdx.x; bin < own_bins; bin += kThreads) own[bin] = 0;
  meet();

  const u64 items = item_count(size, count);
  const u32 end = lesser((blockIdx.x + 1) * tiles_each, last_tile_of(items) + 1);
  for (u32 tile = blockIdx.x * tiles_each; tile < end; ++tile) {
    const Stretch stretch(tile, items);
    Rows<Item> values;
    values.load(in, stretch);
    EACH_ROW EACH_COLUMN {
      const u32 bin = stretch.holds(row, column) ? bins.of(values.at[row][column]) : kNoBin;
      if (bin == kNoBin) continue;
      if (SHARED_BINS != 0) {
        atomicAdd(&own[bin], 1);
      } else {
        add_to(counts, bin, 1);
      }
    }
  }
  meet();
  for (u32 bin = threadIdx.x; bin < own_bins; bin += kThreads) {
    if (own[bin] != 0) add_to(counts, bin, own[bin]);
  }
}
