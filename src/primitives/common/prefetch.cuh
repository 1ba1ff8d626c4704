// Asks the cache for items that a later workgroup will read, so that its loads are short and all equally so.
#include "common/group.cuh"

/// The workgroup fetches `size` items from `first`, as far as the array's `limit`.
template <class T>
DEVICE void prefetch(const T* array, u64 first, u32 size, u64 limit) {
  if (PREFETCH == 0 || first >= limit) return;
  const u32 bytes = lesser<u64>(size, limit - first) * sizeof(T);
  const char* const from = (const char*)(array + first);
#if PREFETCH == 1
  if (threadIdx.x == 0) {
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(u64(from) + 15 & ~15ull),
                 "r"(greater(bytes, 32u) - 16 & ~15u));
  }
#else
  constexpr u32 kStep = PREFETCH == 4 ? 32 : PREFETCH >= 5 ? 128 : 64;
  _Pragma("nounroll") for (u32 at = threadIdx.x * kStep; at < bytes; at += kThreads * kStep) {
#if PREFETCH == 2 || PREFETCH == 6
    asm volatile("prefetch.global.L2 [%0];" ::"l"(u64(from + at)));
#else
    [[maybe_unused]] const T item = *(const volatile T*)(from + at);
#endif
  }
#endif
}

/// Likewise for the items `PREFETCH_BYTES` further on.
template <class T>
DEVICE void prefetch_ahead(const T* array, u64 first, u32 size, u64 limit) {
  prefetch(array, first + PREFETCH_BYTES / sizeof(T), size, limit);
}
