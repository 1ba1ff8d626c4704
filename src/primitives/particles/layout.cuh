// Chooses a grid's cells and strides. Any choice is right, so a sample of the positions is enough to guide it.
#include "common/group.cuh"
#include "particles/points.cuh"

DEVICE Point position_of(const T* positions, u32 index) {
  const T* at = positions + u64{index} * DIMENSIONS;
  return {at[0], at[1], DIMENSIONS == 3 ? at[2] : 0};
}

struct Box {
  Point low;
  Point high;
};

/// Thread 0 gets the result.
DEVICE Box box_around_sample(const T* positions, u32 size) {
  constexpr u32 kSample = 512;
  constexpr u32 kGoldenRatio = 0x9e3779b9;
  constexpr T kFar = __builtin_inf();
  __shared__ Box shared[kWarps];
  const auto both = [](const Box& a, const Box& b) { return Box{lowest(a.low, b.low), highest(a.high, b.high)}; };
  Box box{{kFar, kFar, kFar}, {-kFar, -kFar, -kFar}};
  for (u32 i = threadIdx.x; i < min(size, kSample); i += THREADS) {
    const Point point = position_of(positions, size <= kSample ? i : u32(u64{i * kGoldenRatio} * size >> 32));
    box = both(box, {point, point});
  }
  if (warp() * kWarp < kSample) box = warp_reduce(box, both);
  if (lane() == 0) shared[warp()] = box;
  meet();
  if (warp() != 0) return box;
  for (u32 other = lane(); other < kWarps; other += kWarp) box = both(box, shared[other]);
  return warp_reduce(box, both);
}

/// If the box's cells fit the buckets, no two share one, and neighbours in space are neighbours in memory. The least
/// sizes are those that one search can span.
DEVICE bool fit_box(Grid& grid, const Box& box) {
  constexpr T kMostCuts = 16;
  constexpr T kLeastWidth = 128;
  const T length = fmax((box.high.x - box.low.x) * grid.scale, T(0)) + 3;
  const T rows = floor(fmax((box.high.y - box.low.y) * grid.scale + 4, T(8)));
  const T planes = DIMENSIONS == 3 ? floor(fmax((box.high.z - box.low.z) * grid.scale + 4, T(8))) : 1;
  const T room = floor(T(grid.mask) / (rows * planes));
  // Into how many cells a radius is cut along x.
  const T cuts = fmin(floor(room / length), kMostCuts);
  if (!(room >= kLeastWidth && cuts >= 1)) return false;
  grid.x_scale = grid.scale * cuts;
  grid.row_stride = fmax(length * cuts, kLeastWidth);
  grid.plane_stride = grid.row_stride * u32(rows);
  return true;
}

/// Otherwise rows are spread by the inverse of the plastic number and its square, which keep any two rows within eight
/// of each other 1/210 of the buckets apart.
DEVICE void spread_rows(Grid& grid) {
  grid.x_scale = grid.scale * 2;
  grid.row_stride = u32(u64{0xc13fa9a9} * (grid.mask + 1) >> 32) | 1;
  grid.plane_stride = u32(u64{0x91e10da5} * (grid.mask + 1) >> 32) | 1;
}
