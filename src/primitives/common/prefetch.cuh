// Asks the cache for items that a later workgroup will read, so that its loads are short, and all equally so. Only CUDA
// has the instruction; loads that nothing uses cost more than they save.
#include "common/group.cuh"

/// The workgroup fetches `size` items, of at most `kMost`, that lie PREFETCH_BYTES past `first` and before `limit`.
template <u32 kMost, class T>
DEVICE void prefetch_ahead(const T* array, u64 first, u32 size, u64 limit) {
#if PREFETCH_BYTES != 0
  constexpr u32 kLine = 128 / sizeof(T);
  first += PREFETCH_BYTES / sizeof(T);
  UNROLL for (u32 round = 0; round * kThreads * kLine < kMost; ++round) {
    const u32 place = (round * kThreads + threadIdx.x) * kLine;
    if (place < size && first + place < limit) asm volatile("prefetch.global.L2 [%0];" ::"l"(array + first + place));
  }
#endif
}
