// Sorts buckets, each by one workgroup, from one pair of arrays into the same or the other. WORK is the host's
// `Finish`.
#include "common/count.cuh"
#include "common/prefetch.cuh"
#include "sort/merge.cuh"
#include "sort/sort_tile.cuh"

enum { kTiles, kBuckets, kEasyBuckets };

struct Bucket {
  Arrays own;
  Arrays spare;
  Offset size;
  Key* indexed_keys;

  DEVICE Arrays in(bool is_spare) const {
    return {is_spare && !BY_INDEX ? +spare.keys : +own.keys, is_spare ? +spare.values : +own.values};
  }
};

/// A bucket is larger than a tile only where the sample misled, and then seldom by much.
DEVICE void sort_bucket(WordMemory& memory, const Bucket& bucket, bool from_spare, Order order, Votes& votes) {
  constexpr u32 kWayBits = 2;
  const Offset size = bucket.size;
  const u32 merges = size > kCapacity ? (bit_width(Offset((size - 1) / kCapacity)) + kWayBits - 1) / kWayBits : 0;
  for (Offset first = 0; first < size; first += kCapacity) {
    sort_tile(memory, bucket.in(from_spare) + first, bucket.in(merges % 2) + first,
              lesser<Offset>(size - first, kCapacity), order, votes);
    __syncthreads();
  }
  for (u32 done = 0; done < merges; ++done) {
    const bool in_spare = (merges - done) % 2 != 0;
    const Offset run = Offset(kCapacity) << done * kWayBits;
    Arrays from = bucket.in(in_spare);
    if (BY_INDEX) from.keys = bucket.indexed_keys;
    for (Offset place = threadIdx.x; place < size; place += kThreads) {
      merge_item<(1 << kWayBits) - 1>(from, bucket.in(!in_spare), size, run, 1 << kWayBits, place, order);
    }
    __syncthreads();
  }
}

/// `uses_spare` says that tiles go to the spare arrays, or that buckets come from there. `hard` is the number of hard
/// buckets, and then their indices; with `only_hard`, the workgroups share out those. With BY_INDEX, `spare_keys` is
/// the array that the values index.
__global__ void __launch_bounds__(THREADS, GROUPS)
    finish(Key* keys, Value* values, Key* spare_keys, Value* spare_values, u32 uses_spare, const Offset* bounds,
           u32* hard, u32 only_hard, u64 all, const Count* count, Key flip, Key mask) {
  __shared__ WordMemory memory;
  const Order order{flip, mask};
  const auto bound = [&](u32 index) -> Offset {
    return WORK == kTiles ? lesser<u64>(index * kCapacity, item_count(all, count)) : bounds[index];
  };
  const auto bucket_at = [&](u32 index) {
    const Offset begin = bound(index);
    return Bucket{Arrays{keys, values} + begin, Arrays{spare_keys, spare_values} + begin, bound(index + 1) - begin,
                  spare_keys};
  };
  Votes votes;
  if constexpr (WORK == kBuckets) {
    const u32 buckets = only_hard ? hard[0] : gridDim.x;
    for (u32 next = blockIdx.x; next < buckets; next += gridDim.x) {
      sort_bucket(memory, bucket_at(only_hard ? hard[1 + next] : +next), uses_spare, order, votes);
    }
    return;
  }

  const Bucket bucket = bucket_at(blockIdx.x);
  if (bucket.size == 0) return;
  if constexpr (WORK == kTiles) {
    sort_tile(memory, bucket.own, bucket.in(uses_spare), bucket.size, order, votes);
  } else if constexpr (WORK == kEasyBuckets) {
    const Arrays from = bucket.in(uses_spare);
    const u32 size = lesser<Offset>(bucket.size, kCapacity);
    prefetch_ahead<kCapacity>(from.keys, 0, size, all - bound(blockIdx.x));
    if (kHasValues) prefetch_ahead<kCapacity>(from.values, 0, size, all - bound(blockIdx.x));
    const bool is_done = size == bucket.size && sort_tile<true>(memory, from, bucket.own, size, order, votes);
    if (!is_done && threadIdx.x == 0) hard[1 + atomicAdd(hard, 1)] = blockIdx.x;
  }
}
