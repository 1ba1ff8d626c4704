// One round of a small sort, whose tiles are sorted first and then merged.
#include "common/count.cuh"
#include "sort/merge.cuh"

__global__ void __launch_bounds__(THREADS) merge(Key* keys, Value* values, Key* keys_out, Value* values_out, u64 all,
                                                 const Count* count, u32 run, u32 ways, Key flip, Key mask) {
  const Offset size = item_count(all, count);
  const Offset place = blockIdx.x * kThreads + threadIdx.x;
  if (place < size) merge_item<6>({keys, values}, {keys_out, values_out}, size, run, ways, place, {flip, mask});
}
