// A level's first step: each workgroup draws a sample of one segment, and plans from it how the segment is cut.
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
DEVICE void draw_sample(const Key* segment, Offset segment_size, Order order, u32 size, u32 seed,
                        Key (&numbers)[kItems]) {
  const u32 stretch = segment_size / size;
  const Share share(size);
  EACH_ITEM numbers[item] = 0;
  share.each([&](u32 item) {
    const u32 place = share.place_of(item);
    numbers[item] = segment[u64(place) * stretch + __umulhi(mix(seed + place), stretch)];
  });
  EACH_ITEM numbers[item] = order(numbers[item]);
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

/// Whether one of the plan's ranges seems to hold over `room` times its share. Two neighbours together are judged more
/// strictly, since chance moves their count less. The bins must be clear.
DEVICE bool overfills_ranges(WordMemory& memory, const Plan& plan, const Key (&numbers)[kItems], u32 size, f32 room,
                             Votes& votes) {
  static_assert(kBins > kMaxFanout);
  Share(size).each([&](u32 item) { atomicAdd(&memory.bins[plan.range_of(numbers[item])], 1); });
  meet();
  const f32 most = room * size / plan.fanout;
  bool overfills = false;
  for (u32 bucket = threadIdx.x; bucket < plan.fanout; bucket += kThreads) {
    overfills |= memory.bins[bucket] > 1.25f * most || memory.bins[bucket] + memory.bins[bucket + 1] > 2 * most;
  }
  return votes.any(overfills);
}

/// Narrow numbers are merge sorted where they are, which takes the same time however they crowd.
DEVICE const u32* sort_sample(WordMemory& memory, const u32 (&numbers)[kItems], u32 size, u32*, Votes& votes) {
  const Share share(size);
  share.store(numbers, memory.words);
  if (threadIdx.x < kItems) memory.words[size + threadIdx.x] = kPadding;
  meet();
  settle_windows(memory.words, size, 1, votes);
  merge_windows(memory.words, size);
  return memory.words;
}

DEVICE const u64* sort_sample(WordMemory& memory, const u64 (&numbers)[kItems], u32 size, u64* room, Votes& votes) {
  const Arrays sample{(Key*)room, nullptr};
  Share(size).store(numbers, room);
  sort_tile(memory, sample, sample, size, {0, ~Key(0), true}, votes);
  __syncthreads();
  return room;
}

DEVICE void write_splitters(const Key* sorted, u32 size, u32 fanout, Key* splitters) {
  const auto quantile = [&](u32 i) { return sorted[lesser(i * size / fanout, size - 1)]; };
  for (u32 bucket = threadIdx.x; bucket + 1 < fanout; bucket += kThreads) {
    const Key own = quantile(bucket + 1);
    // A key that fills several buckets is parted from the keys below it, and gets those buckets to itself.
    const bool starts_repeat = own == quantile(bucket + 2) && own != 0 && (bucket == 0 || own != quantile(bucket));
    splitters[bucket] = own - starts_repeat;
  }
}

/// `samples` has `sample_room` keys for each segment. A bucket may come out `room` times as large as planned.
__global__ void __launch_bounds__(THREADS)
    sample(const Key* keys, Key* samples, u32 sample_room, const Offset* bounds, u32 has_bounds, u64 all,
           const Count* count, Key flip, Key mask, Shape shape, f32 room, u32 seed, Plan* plans, Chunk* chunks,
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
    Votes votes;
    Key numbers[kItems];
    draw_sample(keys + plan.begin, segment_size, order, size, mix(seed + blockIdx.x), numbers);
    clear_bins(memory);
    const KeyRange range = range_of(numbers, size);
    fit_ranges(plan, range.low, range.high);
    if (overfills_ranges(memory, plan, numbers, size, room, votes)) {
      plan.depth = bit_width(plan.fanout - 1);
      const Key* sorted = sort_sample(memory, numbers, size, samples + u64(blockIdx.x) * sample_room, votes);
      write_splitters(sorted, size, plan.fanout, splitters + row);
    }
  }
  if (threadIdx.x == 0) plans[blockIdx.x] = plan;
}
