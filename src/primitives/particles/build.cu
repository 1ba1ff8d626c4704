// Sorts points into a grid, in two rounds of counting. The first deals them into *bins* of 2^bin_bits buckets, which
// are few enough for the cache to gather the writes to each. In the second, a workgroup sorts one bin.
#include "common/group.cuh"
#include "particles/points.cuh"

constexpr u32 kNone = ~0u;

DEVICE Point position_of(const T* positions, u32 index) {
  const T* at = positions + u64{index} * DIMENSIONS;
  return {at[0], at[1], DIMENSIONS == 3 ? at[2] : 0};
}

DEVICE u32 bucket_of(const Grid& grid, Point point) {
  return grid.bucket_of(Grid::cell_of(point.x * grid.x_scale), Grid::cell_of(point.y * grid.scale),
                        Grid::cell_of(point.z * grid.scale));
}

/// The workgroup's threads take the indices in turn. On a GPU, four at a time keep more loads in flight.
template <class Visit>
DEVICE void for_each_index(u32 first, u32 end, Visit visit) {
  u32 index = first + threadIdx.x;
#pragma unroll 1
  for (; ON_GPU && index + 3 * THREADS < end; index += 4 * THREADS) {
    UNROLL for (u32 i = 0; i < 4; ++i) visit(index + i * THREADS);
  }
#pragma unroll 1
  for (; index < end; index += THREADS) visit(index);
}

struct Box {
  DEVICE void add(const Box& other) {
    low = lowest(low, other.low);
    high = highest(high, other.high);
    first_bad = min(first_bad, other.first_bad);
  }

  Point low;
  Point high;
  u32 first_bad;
};

/// Thread 0 gets the box around `box_at` of each index.
template <class BoxAt>
DEVICE Box box_around(u32 first, u32 end, BoxAt box_at) {
  constexpr T kFar = __builtin_inf();
  __shared__ Box shared[kWarps];
  const auto both = [](Box a, const Box& b) { return a.add(b), a; };
  Box box{{kFar, kFar, kFar}, {-kFar, -kFar, -kFar}, kNone};
  for_each_index(first, end, [&](u32 index) { box.add(box_at(index)); });
  box = warp_reduce(box, both);
  if (lane() == 0) shared[warp()] = box;
  __syncthreads();
  if (warp() != 0) return box;
  for (u32 other = lane(); other < kWarps; other += kWarp) box.add(shared[other]);
  return warp_reduce(box, both);
}

/// Each workgroup takes `each` positions.
__global__ void survey(const T* positions, Box* boxes, u32 size, u32 each) {
  const Box box = box_around(blockIdx.x * each, min(size, (blockIdx.x + 1) * each), [&](u32 i) {
    const Point point = position_of(positions, i);
    return Box{point, point, isfinite(point.x) && isfinite(point.y) && isfinite(point.z) ? kNone : i};
  });
  if (threadIdx.x == 0) boxes[blockIdx.x] = box;
}

/// If the box's cells fit the buckets, no two share one, and neighbours in space are neighbours in memory. The least
/// sizes are those that one search can span.
DEVICE bool fit_box(Grid& grid, const Box& box, u32 cuts) {
  const T width = fmax((box.high.x - box.low.x) * grid.scale * cuts + 2 * cuts + 3, T(128));
  const T rows = fmax((box.high.y - box.low.y) * grid.scale + 4, T(8));
  const T planes = DIMENSIONS == 3 ? fmax((box.high.z - box.low.z) * grid.scale + 4, T(8)) : 1;
  if (!(width * rows * planes <= grid.mask)) return false;
  grid.x_scale = grid.scale * cuts;
  grid.row_stride = width;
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

__global__ void lay_out(const Box* boxes, Grid* out, u32* tallies, u32 bins, u32 box_count, u32 size, u32 buckets,
                        u32 order_word, u32 points_word, T radius) {
  for_each_index(0, 2 * bins, [&](u32 i) { tallies[i] = 0; });
  const Box box = box_around(0, box_count, [&](u32 i) { return boxes[i]; });
  if (threadIdx.x != 0) return;
  const u32 good = box.first_bad == kNone ? size : 0;
  Grid grid{good, DIMENSIONS, 0, 0, buckets - 1, order_word, points_word, box.first_bad, radius, 0, 1 / radius};
  u32 cuts = 8;
  while (cuts != 0 && !fit_box(grid, box, cuts)) cuts /= 2;
  if (cuts == 0) spread_rows(grid);
  *out = grid;
  const bool every_position_is_finite = good == size;
  if (RECORDED) assert(every_position_is_finite);
}

extern __shared__ __align__(16) u32 counters[];

DEVICE void clear_counters(u32 count) {
  for_each_index(0, count, [&](u32 i) { counters[i] = 0; });
  __syncthreads();
}

/// Calls `use(key, starts)` for every fourth key, with the sums of the counts before it and before the next three.
template <class Use>
DEVICE void scan_counts(const u32* counts, u32 keys, Use use) {
  const u32 share = (keys + 4 * THREADS - 1) / (4 * THREADS) * 4;
  const u32 end = min(keys, (threadIdx.x + 1) * share);
  u32 sum = 0;
  for (u32 key = threadIdx.x * share; key < end; key += 4) {
    const uint4 four = *(const uint4*)(counts + key);
    sum += four.x + four.y + four.z + four.w;
  }
  u32 start = group_exclusive_sum(sum);
  for (u32 key = threadIdx.x * share; key < end; key += 4) {
    const uint4 four = *(const uint4*)(counts + key);
    use(key, uint4{start, start + four.x, start + four.x + four.y, start + four.x + four.y + four.z});
    start += four.x + four.y + four.z + four.w;
  }
  __syncthreads();
}

/// Each workgroup counts `each` positions by bin.
__global__ void count(const Grid* head, const T* positions, u32* sizes, u32 each, u32 bin_bits) {
  const Grid grid = *head;
  const u32 bins = (grid.mask >> bin_bits) + 1;
  const u32 first = blockIdx.x * each;
  clear_counters(bins);
  for_each_index(first, min(first + each, grid.size), [&](u32 index) {
    atomicAdd(&counters[bucket_of(grid, position_of(positions, index)) >> bin_bits], 1);
  });
  __syncthreads();
  for_each_index(0, bins, [&](u32 bin) {
    if (counters[bin] != 0) atomicAdd(sizes + bin, counters[bin]);
  });
}

/// A point on its way. A GPU writes whole sectors of 32 bytes several times faster than parts of them.
struct Parcel {
  Point point;
  u32 index;
  /// Its bucket within its bin.
  u32 key;
  u32 padding[sizeof(T) == 4 ? 2 : 6];
};

using Piece = u32 __attribute__((ext_vector_type(4)));

DEVICE Piece piece_of(const Parcel& parcel, u32 number) {
  struct Pieces {
    Piece at[sizeof(Point) / sizeof(Piece)];
  };
  Piece piece{parcel.index, parcel.key, 0, 0};
  const auto point = __builtin_bit_cast(Pieces, parcel.point);
  UNROLL for (u32 i = 0; i < sizeof(Point) / sizeof(Piece); ++i) piece = number == i ? point.at[i] : piece;
  return piece;
}

/// Workgroup memory holds the bins' counters, and then the bin and rank of each of the `each` positions.
__global__ void deal(const Grid* head, const T* positions, const T* masses, const u32* sizes, u32* claimed,
                     u32* bin_starts, Parcel* parcels, u32 each, u32 bin_bits) {
  const Grid grid = *head;
  const u32 bins = (grid.mask >> bin_bits) + 1;
  const u32 first = blockIdx.x * each;
  const u32 own = min(each, grid.size - min(first, grid.size));
  u32* tickets = counters + bins;
  clear_counters(bins);
  for_each_index(0, own, [&](u32 i) {
    const u32 bin = bucket_of(grid, position_of(positions, first + i)) >> bin_bits;
    tickets[i] = bin << 16 | atomicAdd(&counters[bin], 1);
  });
  __syncthreads();
  for_each_index(0, bins, [&](u32 bin) {
    if (counters[bin] != 0) counters[bin] = atomicAdd(claimed + bin, counters[bin]);
  });
  scan_counts(sizes, bins, [&](u32 bin, uint4 starts) {
    uint4& claims = *(uint4*)(counters + bin);
    claims = {claims.x + starts.x, claims.y + starts.y, claims.z + starts.z, claims.w + starts.w};
    if (blockIdx.x == 0) *(uint4*)(bin_starts + bin) = starts;
  });

  // On a GPU, neighbouring lanes write the pieces of one parcel with one instruction.
  constexpr u32 kPieces = sizeof(Parcel) / sizeof(Piece);
  constexpr u32 kWriters = ON_GPU ? kPieces : 1;
  for_each_index(0, own * kWriters, [&](u32 writer) {
    const u32 i = writer / kWriters;
    Parcel parcel{position_of(positions, first + i), first + i};
    if (HAS_MASSES) parcel.point.mass = masses[first + i];
    parcel.key = bucket_of(grid, parcel.point) & ((1 << bin_bits) - 1);
    Piece* to = (Piece*)(parcels + counters[tickets[i] >> 16] + (tickets[i] & 0xffff));
    UNROLL for (u32 turn = 0; turn < kPieces; turn += kWriters) {
      const u32 piece = turn + writer % kWriters;
      to[piece] = piece_of(parcel, piece);
    }
  });
}

/// Workgroup memory holds the buckets' counters, and then `room` arrivals. A bin with more keeps the rest in `spill`.
__global__ void settle(const Grid* grid, const u32* bin_starts, const Parcel* parcels, u32* spill, u32* starts,
                       u32* order, Point* points, u32 bin_bits, u32 room) {
  const u32 keys = 1 << bin_bits;
  const bool is_last = blockIdx.x + 1 == gridDim.x;
  const u32 first = bin_starts[blockIdx.x];
  const u32 own = (is_last ? grid->size : bin_starts[blockIdx.x + 1]) - first;
  parcels += first;
  spill += first;
  starts += blockIdx.x * keys;
  if (is_last && threadIdx.x == 0) starts[keys] = first + own;

  clear_counters(keys);
  for_each_index(0, own, [&](u32 i) { atomicAdd(&counters[parcels[i].key], 1); });
  __syncthreads();
  scan_counts(counters, keys, [&](u32 key, uint4 four) {
    *(uint4*)(counters + key) = four;
    *(uint4*)(starts + key) = {first + four.x, first + four.y, first + four.z, first + four.w};
  });
  for_each_index(0, own, [&](u32 i) {
    const u32 arrival = atomicAdd(&counters[parcels[i].key], 1);
    if (arrival < room) counters[keys + arrival] = i;
    if (arrival >= room) spill[arrival] = i;
  });
  __syncthreads();

  // The atomics filled each bucket in any order, and left its counter at its end. Putting it in the order of the
  // indices makes every sum repeatable.
  const auto parcel_at = [&](u32 arrival) {
    return parcels + (arrival < room ? u32{counters[keys + arrival]} : u32{spill[arrival]});
  };
  for (u32 arrival = threadIdx.x; arrival < own; arrival += THREADS) {
    const Parcel* parcel = parcel_at(arrival);
    const Point point = load_point(&parcel->point);
    const auto [index, key] = *(const uint2*)&parcel->index;
    u32 slot = key == 0 ? 0 : counters[key - 1];
#pragma unroll 1
    for (u32 other = slot; other < counters[key]; ++other) slot += other != arrival && parcel_at(other)->index < index;
    order[first + slot] = index;
    store_point(points + first + slot, point);
  }
}

/// Gives a copy of the sorted points their masses.
__global__ void weigh(const Grid* grid, const T* masses, Point* weighed) {
  const bool every_position_is_finite = grid->first_bad == kNone;
  assert(every_position_is_finite);
  if (global_id_x >= grid->size) return;
  Point point = load_point(grid->points() + global_id_x);
  point.mass = masses[grid->index_at(global_id_x)];
  store_point(weighed + global_id_x, point);
}
