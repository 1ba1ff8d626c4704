// Where a thread is, and how it meets the others of its block.
extern const __device__ uint3 threadIdx asm("lw.cuda.threadIdx");
extern const __device__ uint3 blockIdx asm("lw.cuda.blockIdx");
extern const __device__ dim3 blockDim asm("lw.cuda.blockDim");
extern const __device__ dim3 gridDim asm("lw.cuda.gridDim");
extern const __device__ int global_id_x asm("lw.cuda.global_id_x");
extern const __device__ int local_id_x asm("lw.cuda.local_id_x");
constexpr int warpSize = 32;
constexpr int C10_WARP_SIZE = 32;

namespace __lw {

__device__ unsigned thread_in_block() asm("lw.local_index");
__device__ void barrier(int memories) asm("lw.barrier");
__device__ void print(const char* format, ...) asm("lw.print");

LW_FN unsigned threads_in_block() { return blockDim.x * blockDim.y * blockDim.z; }

}  // namespace __lw

LW_FN void __syncthreads() { __lw::barrier(3); }

// The count only ever grows, so no thread has to reset it, and any may have returned.
LW_FN int __syncthreads_count(int predicate) {
  __shared__ unsigned __lw_zeroed_count;
  const unsigned before = __lw_zeroed_count;
  __syncthreads();
  if (predicate) __atomic_fetch_add(&__lw_zeroed_count, 1, 0);
  __syncthreads();
  return __lw_zeroed_count - before;
}
LW_FN int __syncthreads_and(int predicate) { return __syncthreads_count(!predicate) == 0; }
LW_FN int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }

__device__ void __threadfence_block() asm("lw.cuda.block_fence");
LW_FN void __threadfence() { __atomic_thread_fence(5); }
LW_FN void __threadfence_system() { __threadfence(); }

// It may sleep for any time from none to twice that asked.
LW_FN void __nanosleep(unsigned) {}

[[noreturn]] LW_FN void __trap() {
  __lw::fail(4, nullptr);
  __builtin_unreachable();
}
[[noreturn]] LW_FN void __brkpt() { __trap(); }
[[noreturn]] LW_FN void abort() { __trap(); }

template <class... Values>
LW_FN int printf(const char* format, Values... values) {
  __lw::print(format, +values...);
  return sizeof...(Values);
}
