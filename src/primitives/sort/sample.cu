// A level's first step: each workgroup sorts a sample of one segment, and plans from it how the segment is cut.
// Without `has_bounds` there is one segment, of all the items.
#include "common/count.cuh"
#include "sort/level.cuh"
#include "sort/sort_tile.cuh"

DEVICE u32 mix(u32 bits) {
  bits = (bits ^ bits >> 16) * 0x7feb352du;
  bits = (bits ^ bits >> 15) * 0x846ca68bu;
  return bits ^ bits >> 16;
}

/// One key from a random place in each of `size` equal stretches.
DEVICE void draw_sample(const Key* segment, Offset segment_size, Key* sample, u32 size, u32 seed) {
  const u32 stretch = segment_size / size;
  const Share share(size);
  Key keys[kItems];
  share.each([&](u32 item) {
    const u32 place = share.place_of(item);
    keys[item] = segment[u64(place) * stretch + __umulhi(mix(seed + place), stretch)];
  });
  share.store(keys, sample);
}

DEVICE void list_chunks(Plan& plan, Shape shape, Chunk* chunks) {
  const Offset chunk_size = shape.tile_size * shape.tiles_per_chunk;
  const Offset first = Offset(plan.begin) / chunk_size;
  plan.first_chunk = first + blockIdx.x;
  plan.chunks = Offset(plan.end) / chunk_size - first + 1;
  const u32 owned = blockIdx.x == shape.segments - 1 ? shape.chunks - plan.first_chunk : plan.chunks;
  for (u32 i = threadIdx.x; i < owned; i += kThreads) {
    const u64 begin = lesser(greater(u64(first + i) * chunk_size, plan.begin), plan.end);
    const u64 end = lesser(u64(first + i + 1) * chunk_size, plan.end);
    chunks[plan.first_chunk + i] = {begin, u32(end - begin), blockIdx.x};
  }
}

DEVICE void number_buckets(Plan& plan, Shape shape) {
  plan.first_bucket = Offset(plan.begin) / shape.bucket_size + blockIdx.x;
  const u32 end = Offset(plan.end) / shape.bucket_size + blockIdx.x + 1;
  plan.end_bucket = blockIdx.x == shape.segments - 1 ? shape.buckets : end;
  const Offset size = plan.end - plan.begin;
  plan.fanout = size == 0 ? 1 : lesser<Offset>((size - 1) / shape.bucket_size + 1, shape.max_fanout);
}

DEVICE void fit_ranges(Plan& plan, Key low, Key high) {
  plan.low = low;
  plan.high = high;
  plan.shift = greater(bit_width(Key(high - low)), 32u) - 32;
  plan.scale = lesser<u64>((u64(plan.fanout) << 32) / (u64(plan.distance(high)) + 1), ~0u);
}

/// `samples` has `sample_room` keys for each segment. `least_spread` has 32 bits of fraction.
__global__ void __launch_bounds__(THREADS)
    sample(const Key* keys, Key* samples, u32 sample_room, const Offset* bounds, u32 has_bounds, u64 all,
           const Count* count, Key flip, Key mask, Shape shape, u64 least_spread, u32 seed, Plan* plans, Chunk* chunks,
           Key* splitters, Offset* totals) {
  __shared__ WordMemory memory;
  const Order order{flip, mask};
  Plan plan = {};
  plan.begin = has_bounds ? bounds[blockIdx.x] : 0;
  plan.end = has_bounds ? bounds[blockIdx.x + 1] : item_count(all, count);
  list_chunks(plan, shape, chunks);
  number_buckets(plan, shape);
  const u64 row = u64(blockIdx.x) * shape.max_fanout;
  for (u32 bucket = threadIdx.x; bucket < plan.fanout; bucket += kThreads) totals[row + bucket] = 0;

  if (plan.fanout > 1) {
    const Offset segment_size = plan.end - plan.begin;
    const u32 size = lesser<u64>(lesser(plan.fanout * shape.samples_per_bucket, sample_room), segment_size);
    Key* const sorted = samples + u64(blockIdx.x) * sample_room;
    Votes votes;
    draw_sample(keys + plan.begin, segment_size, sorted, size, mix(seed + blockIdx.x));
    sort_tile(memory, {sorted, nullptr}, {sorted, nullptr}, size, order, votes);
    __syncthreads();

    const auto quantile = [&](u32 i) { return order(sorted[lesser(i * size / plan.fanout, size - 1)]); };
    fit_ranges(plan, quantile(0), quantile(plan.fanout));
    bool is_uneven = false;
    for (u32 bucket = threadIdx.x; bucket + 1 < plan.fanout; bucket += kThreads) {
      const Key before = quantile(bucket);
      const Key own = quantile(bucket + 1);
      const Key next = quantile(bucket + 2);
      is_uneven |= u64(plan.distance(next) - plan.distance(before)) * plan.scale < least_spread;
      // A key that fills several buckets is parted from the keys below it, and gets those buckets to itself.
      const bool starts_repeat = own == next && own != 0 && (bucket == 0 || own != before);
      splitters[row + bucket] = own - starts_repeat;
    }
    if (votes.any(is_uneven)) plan.depth = bit_width(plan.fanout - 1);
  }
  if (threadIdx.x == 0) plans[blockIdx.x] = plan;
}
