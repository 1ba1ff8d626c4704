// What a warp, and a workgroup of THREADS threads, compute together. Every thread takes part.
constexpr u32 kThreads = THREADS;
constexpr u32 kWarps = kThreads / kWarp;

DEVICE u32 lane() { return threadIdx.x % kWarp; }
DEVICE u32 warp() { return threadIdx.x / kWarp; }

template <class T>
DEVICE T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
DEVICE T greater(T a, T b) {
  return a < b ? b : a;
}

/// A barrier for shared memory only. `__syncthreads` orders buffers too, which costs Vulkan a fence.
DEVICE void meet() { __lw::barrier(1); }

/// Atomic accesses that order nothing.
template <class T>
DEVICE T load_relaxed(const T* from) {
  return __atomic_load_n(from, 0);
}

template <class T>
DEVICE void store_relaxed(T* to, T value) {
  __atomic_store_n(to, value, 0);
}

/// Accesses to data that this kernel will not touch again, and that a GPU's cache may therefore drop first.
template <class T>
DEVICE T load_once(const T* from) {
  if constexpr (ON_GPU) return __builtin_nontemporal_load(from);
  return *from;
}

template <class T>
DEVICE void store_once(T* to, T value) {
  if constexpr (ON_GPU) return __builtin_nontemporal_store(value, to);
  *to = value;
}

// ---- A warp. `combine` is associative, and its first operand always comes from the lower lanes.

/// Lanes are counted modulo the width.
template <class T>
DEVICE T from_lane(T value, u32 source) {
  return __shfl_sync(~0u, value, source);
}

/// The same value, unknown to the optimizer. Whatever is derived from it is computed here, in small steps from one
/// register, and not kept in a register each from the start of the kernel.
DEVICE u32 afresh(u32 value) { return ON_GPU ? from_lane(value, lane()) : value; }

template <class T, class Combine>
DEVICE T warp_inclusive_scan(T value, const Combine& combine) {
  UNROLL for (u32 gap = 1; gap < kWarp; gap *= 2) {
    const T below = from_lane(value, lane() - gap);
    if (lane() >= gap) value = combine(below, value);
  }
  return value;
}

/// Only lane 0 gets the result.
template <class T, class Combine>
DEVICE T warp_reduce(T value, const Combine& combine) {
  UNROLL for (u32 gap = 1; gap < kWarp; gap *= 2) value = combine(value, from_lane(value, lane() + gap));
  return value;
}

// One instruction on most GPUs. The numbers are those of the compiler's `Reduction`.
__device__ u32 reduce_lanes(u32 value, int reduction) asm("lw.reduce.i32");
DEVICE u32 warp_sum(u32 value) { return reduce_lanes(value, 0); }
DEVICE u32 warp_min(u32 value) { return reduce_lanes(value, 4); }

DEVICE u64 warp_min(u64 value) {
  const u32 high = warp_min(u32(value >> 32));
  return u64(high) << 32 | warp_min(u32(value >> 32) == high ? u32(value) : ~0u);
}

DEVICE u64 warp_sum(u64 value) {
  return from_lane(warp_reduce(value, [](u64 a, u64 b) { return a + b; }), 0);
}

// ---- The workgroup. A barrier must separate two calls of one function.

/// The sum of the values of the threads before this one.
template <class T>
DEVICE T group_exclusive_sum(T value) {
  __shared__ T totals[kWarps];
  const T inclusive = warp_inclusive_scan(value, [](T a, T b) { return a + b; });
  if (lane() == kWarp - 1) totals[warp()] = inclusive;
  meet();
  T before = 0;
  UNROLL for (u32 first = 0; first < kWarps; first += kWarp) {
    if (first + lane() < warp()) before += totals[first + lane()];
  }
  return warp_sum(before) + inclusive - value;
}

/// Votes that cost one barrier each, and need none between them. A barrier must come before the first.
class Votes {
 public:
  DEVICE Votes() {
    if (threadIdx.x < 2) last_yes()[threadIdx.x] = 0;
  }

  DEVICE bool any(bool yes) {
    ++number_;
    if (yes) store_relaxed(&last_yes()[number_ % 2], number_);
    meet();
    return last_yes()[number_ % 2] == number_;
  }

 private:
  DEVICE static u32* last_yes() {
    __shared__ u32 numbers[2];
    return numbers;
  }

  u32 number_ = 0;
};
