// A workgroup sorts one tile by bin. Every workgroup lays out the same grid, which saves a launch.
#include "particles/bins.cuh"
#include "particles/layout.cuh"

constexpr u32 kEach = TILE / THREADS;

/// A point, and where it is going.
struct Parcel {
  Point point;
  /// At first its bin and its rank within that, in 16 bits each.
  u32 slot;
};

DEVICE u32 place_of(u32 i) { return i * THREADS + threadIdx.x; }

DEVICE u32 bucket_of(const Grid& grid, Point point) {
  return grid.bucket_of(Grid::cell_of(point.x * grid.x_scale), Grid::cell_of(point.y * grid.scale),
                        Grid::cell_of(point.z * grid.scale));
}

/// Workgroup memory takes STAGED points at a time, so that they are written in order.
DEVICE void write_in_order(const Grid& grid, const Parcel (&parcels)[kEach], u32 own, u32 bin_bits, Point* points,
                           u32* tags) {
  Point* staged = (Point*)counters;
  u32* places = (u32*)(staged + STAGED);
#pragma unroll 1
  for (u32 first = 0; first < own; first += STAGED) {
    meet();
    UNROLL for (u32 i = 0; i < kEach; ++i) {
      const u32 at = parcels[i].slot - first;
      if (at >= STAGED) continue;
      store_point(staged + at, parcels[i].point);
      places[at] = place_of(i);
    }
    meet();
#pragma unroll 1
    for (u32 at = threadIdx.x; at < min(own - first, STAGED); at += THREADS) {
      const Point point = load_point(staged + at);
      store_point(points + first + at, point);
      tags[first + at] = tag_of(bucket_of(grid, point) & ((1 << bin_bits) - 1), places[at]);
    }
  }
}

__global__ __launch_bounds__(THREADS, RESIDENT) void deal(const T* positions, const T* masses, Grid* head, u32* table,
                                                          Point* points, u32* tags, u32 size, u32 buckets,
                                                          u32 order_word, u32 points_word, T radius, u32 bin_bits) {
  __shared__ Grid shared_grid;
  __shared__ u32 first_bad;
  const u32 bins = buckets >> bin_bits;
  const u32 first = blockIdx.x * TILE;
  const u32 own = min(TILE, size - first);
  clear_counters(bins + 4);
  const Box box = box_around_sample(positions, size);
  if (threadIdx.x == 0) {
    Grid grid{size, DIMENSIONS, 0, 0, buckets - 1, order_word, points_word, kNone, radius, 0, 1 / radius};
    if (!fit_box(grid, box)) spread_rows(grid);
    shared_grid = grid;
    first_bad = kNone;
    if (blockIdx.x == 0) *head = grid;
  }
  Parcel parcels[kEach] = {};
  UNROLL for (u32 i = 0; i < kEach; ++i) {
    if (place_of(i) >= own) continue;
    parcels[i].point = position_of(positions + u64{first + threadIdx.x} * DIMENSIONS, i * THREADS);
    if (HAS_MASSES) parcels[i].point.mass = (masses + (first + threadIdx.x))[i * THREADS];
  }
  meet();

  const Grid grid = shared_grid;
  u32 bad = kNone;
  UNROLL for (u32 i = 0; i < kEach; ++i) {
    const Point& point = parcels[i].point;
    const u32 bin = bucket_of(grid, point) >> bin_bits;
    if (place_of(i) < own) parcels[i].slot = bin << 16 | atomicAdd(&counters[bin], 1);
    if (!(isfinite(point.x) && isfinite(point.y) && isfinite(point.z))) bad = min(bad, place_of(i));
  }
  if (bad != kNone) atomicMin(&first_bad, kBad | (first + bad));
  meet();
  const bool is_bad = first_bad != kNone;
  scan_counters(bins + 4, table + row_of(blockIdx.x, bins), is_bad ? first_bad : 0, is_bad ? 0 : ~0u);
  UNROLL for (u32 i = 0; i < kEach; ++i) {
    parcels[i].slot = place_of(i) < own ? counters[parcels[i].slot >> 16] + (parcels[i].slot & 0xffff) : kNone;
  }
  write_in_order(shared_grid, parcels, own, bin_bits, points + first, tags + first);
}
