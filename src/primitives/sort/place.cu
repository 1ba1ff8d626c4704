// A level's third step: turns each chunk's counts into the places where its keys go, and writes the buckets' bounds.
// A workgroup takes `columns` of the buckets of one segment, and its threads share out the chunks.
#include "sort/level.cuh"

/// Where a bucket starts. The buckets that belong to one repeated key share its items evenly.
DEVICE Offset bound_of(u32 bucket, const Plan& plan, const Key* splitters, const Offset* starts) {
  if (bucket >= plan.fanout) return plan.end;
  if (plan.depth == 0 || bucket == 0 || bucket == plan.fanout - 1 || splitters[bucket] != splitters[bucket - 1]) {
    return starts[bucket];
  }
  const Key key = splitters[bucket];
  const auto count_below = [&](bool or_equal) {
    u32 count = 0;
    for (u32 step = kMaxFanout / 2; step != 0; step /= 2) {
      if (count + step >= plan.fanout) continue;
      const Key other = splitters[count + step - 1];
      if (other < key || (or_equal && other == key)) count += step;
    }
    return count;
  };
  const u32 first = count_below(false);
  if (key != (first == 0 ? 0 : splitters[first - 1] + 1)) return starts[bucket];
  return starts[first] + (starts[first + 1] - starts[first]) / (count_below(true) - first) * (bucket - first);
}

__global__ void __launch_bounds__(THREADS) place(Shape shape, u32 columns, const Plan* plans, const Key* splitters,
                                                 const Offset* totals, Offset* chunk_offsets, Offset* bounds) {
  __shared__ Offset starts[kMaxFanout];
  __shared__ Offset sums[kThreads];
  const u32 segment = blockIdx.x;
  const Plan plan = plans[segment];
  if (blockIdx.y * columns >= plan.fanout) return;
  const u64 row = u64(segment) * shape.max_fanout;
  const Offset total = threadIdx.x < plan.fanout ? totals[row + threadIdx.x] : 0;

  const u32 bucket = blockIdx.y * columns + threadIdx.x % columns;
  const u32 share = (plan.chunks * columns + kThreads - 1) / kThreads;
  const u32 first = lesser(threadIdx.x / columns * share, plan.chunks);
  const u32 own = bucket < plan.fanout ? lesser(share, plan.chunks - first) : 0;
  Offset* const column = chunk_offsets + u64(plan.first_chunk + first) * shape.max_fanout + bucket;
  constexpr u32 kAtOnce = 8;
  const auto load = [&](u32 from, Offset(&counts)[kAtOnce]) {
    UNROLL for (u32 i = 0; i < kAtOnce; ++i) counts[i] = from + i < own ? column[u64(from + i) * shape.max_fanout] : 0;
  };
  Offset counts[kAtOnce];
  Offset sum = 0;
  for (u32 from = 0; from < own; from += kAtOnce) {
    load(from, counts);
    UNROLL for (const Offset count : counts) sum += count;
  }
  sums[threadIdx.x] = sum;
  starts[threadIdx.x] = plan.begin + group_exclusive_sum(total);
  meet();

  Offset next = starts[bucket];
  for (u32 other = threadIdx.x % columns; other < threadIdx.x; other += columns) next += sums[other];
  for (u32 from = 0; from < own; from += kAtOnce) {
    load(from, counts);
    UNROLL for (u32 i = 0; i < kAtOnce; ++i) {
      if (from + i < own) column[u64(from + i) * shape.max_fanout] = next;
      next += counts[i];
    }
  }

  if (blockIdx.y != 0) return;
  const u32 owned = plan.end_bucket - plan.first_bucket + (segment == shape.segments - 1);
  for (u32 i = threadIdx.x; i < owned; i += kThreads) {
    bounds[plan.first_bucket + i] = bound_of(i, plan, splitters + row, starts);
  }
}
