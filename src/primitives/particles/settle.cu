// A workgroup gathers one bin from all the tiles, and sorts it by bucket and then by index, which makes every sum
// repeatable. A point is known by its *source*: its place among those that were dealt.
#include "particles/bins.cuh"

constexpr u32 kAtOnce = 2;

/// The bin's runs in THREADS tiles at a time.
class Runs {
 public:
  /// A bin with a bad tile has no points.
  DEVICE Runs(const u32* table, u32 tiles) : table_(table), tiles_(tiles) {
    if (threadIdx.x == 0) totals() = {0, 0, kNone};
    meet();
    u32 before = 0;
    for (u32 tile = threadIdx.x; tile < tiles; tile += THREADS) {
      const uint2 run = run_in(tile);
      if (run.x >= kBad) atomicMin(&totals().first_bad, run.x - kBad);
      before += run.x;
    }
    before = warp_sum(before);
    if (lane() == 0) atomicAdd(&totals().before, before);
    meet();
  }

  DEVICE u32 first_bad() const { return totals().first_bad; }
  /// The points in lower bins.
  DEVICE u32 before() const { return first_bad() == kNone ? totals().before : 0; }

  /// Calls `visit(number, source)` for each point, and gives their number.
  template <class Visit>
  DEVICE u32 for_each(Visit visit) const {
    u32 all = 0;
    for (u32 first = 0; first < tiles_ && first_bad() == kNone; first += THREADS) {
      list(first + threadIdx.x);
      const u32 count = totals().listed;
      u32 i = threadIdx.x;
#pragma unroll 1
      for (; ON_GPU && i + (kAtOnce - 1) * THREADS < count; i += kAtOnce * THREADS) {
        u32 sources[kAtOnce];
        UNROLL for (u32 j = 0; j < kAtOnce; ++j) sources[j] = source_of(i + j * THREADS);
        UNROLL for (u32 j = 0; j < kAtOnce; ++j) visit(all + i + j * THREADS, sources[j]);
      }
#pragma unroll 1
      for (; i < count; i += THREADS) visit(all + i, source_of(i));
      all += count;
      meet();
    }
    return all;
  }

 private:
  struct Totals {
    u32 before;
    u32 listed;
    u32 first_bad;
  };

  /// For each listed run: how many listed points come before it, and what leads from that number to its source.
  struct List {
    u32 starts[THREADS];
    u32 shifts[THREADS];
  };

  static DEVICE Totals& totals() {
    __shared__ Totals shared;
    return shared;
  }
  static DEVICE List& listed() {
    __shared__ List shared;
    return shared;
  }

  DEVICE uint2 run_in(u32 tile) const {
    const u32* entry = table_ + row_of(tile, gridDim.x) + blockIdx.x;
    return {entry[0], entry[1]};
  }

  DEVICE void list(u32 tile) const {
    const uint2 run = tile < tiles_ ? run_in(tile) : uint2{0, 0};
    const u32 start = group_exclusive_sum(run.y - run.x);
    listed().starts[threadIdx.x] = start;
    listed().shifts[threadIdx.x] = tile * TILE + run.x - start;
    if (threadIdx.x == THREADS - 1) totals().listed = start + run.y - run.x;
    meet();
  }

  static DEVICE u32 source_of(u32 i) {
    u32 run = 0;
    UNROLL for (u32 step = THREADS / 2; step != 0; step /= 2) run += listed().starts[run + step] <= i ? step : 0;
    return listed().shifts[run] + i;
  }

  const u32* table_;
  u32 tiles_;
};

/// Workgroup memory holds the buckets' counters, and then `room` arrivals. A bin with more keeps the rest in `spill`.
__global__ __launch_bounds__(THREADS, RESIDENT) void settle(const u32* table, const Point* dealt, const u32* tags,
                                                            u32* spill, Grid* head, u32* starts, u32* order,
                                                            Point* points, u32 tiles, u32 bin_bits, u32 room) {
  const u32 keys = 1 << bin_bits;
  clear_counters(keys);
  const Runs runs(table, tiles);
  const u32 first = runs.before();
  spill += first;
  order += first;
  starts += blockIdx.x * keys;

  // `order` keeps the sources until it is written.
  const u32 own = runs.for_each([&](u32 number, u32 source) {
    order[number] = source;
    atomicAdd(&counters[key_in(tags[source])], 1);
  });
  if (blockIdx.x + 1 == gridDim.x && threadIdx.x == 0) starts[keys] = first + own;
  scan_counters(keys, starts, first, ~0u);
  __syncthreads();
#pragma unroll kAtOnce
  for (u32 number = threadIdx.x; number < own; number += THREADS) {
    const u32 source = order[number];
    const u32 arrival = atomicAdd(&counters[key_in(tags[source])], 1);
    if (arrival < room) counters[keys + arrival] = source;
    if (arrival >= room) spill[arrival] = source;
  }
  __syncthreads();

  // The atomics filled each bucket in any order, and left its counter at its end.
  const auto source_at = [&](u32 arrival) {
    return arrival < room ? u32{counters[keys + arrival]} : u32{spill[arrival]};
  };
  for (u32 arrival = threadIdx.x; arrival < own; arrival += THREADS) {
    const u32 source = source_at(arrival);
    const Point point = load_point(dealt + source);
    const u32 tag = tags[source];
    const u32 key = key_in(tag);
    u32 slot = key == 0 ? 0 : counters[key - 1];
#pragma unroll 1
    for (u32 at = slot; at < counters[key]; ++at) {
      const u32 other = source_at(at);
      slot += other != source && (other ^ source) < TILE ? tags[other] < tag : other < source;
    }
    order[slot] = source - source % TILE + place_in(tag);
    store_point(points + first + slot, point);
  }

  const bool every_position_is_finite = runs.first_bad() == kNone;
  if (every_position_is_finite || global_id_x != 0) return;
  head->size = 0;
  head->first_bad = runs.first_bad();
  if (RECORDED) assert(every_position_is_finite);
}
