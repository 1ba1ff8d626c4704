// For the CPU, whose own code then moves the items: one bit for each item, set where the predicate holds.
#include "common/count.cuh"

/// A workgroup is one warp of 32, and fills WORDS words.
__global__ void mark(const Item* in, u32* marks, u64 size, const Count* count, Predicate predicate) {
  const u64 items = item_count(size, count);
  const u64 first = u64(blockIdx.x) * WORDS;
  for (u64 word = first; word < first + WORDS; ++word) {
    const u64 index = 32 * word + threadIdx.x;
    const u32 votes = __ballot_sync(~0u, index < items && predicate(in[index], i64(index)));
    if (threadIdx.x == 0) marks[word] = votes;
  }
}
