// Kernels that come as near to a device's limits as plain code can.

// Independent chains hide the latency. Each round is 2 * CHAINS operations. No two threads start alike, or the compiler
// would do their work once.
template <class T>
__global__ void multiply_add(T* out, T factor, int rounds) {
  T chains[CHAINS];
#pragma unroll
  for (int i = 0; i < CHAINS; ++i) chains[i] = blockIdx.x * blockDim.x + threadIdx.x + i;
#pragma unroll 16
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < CHAINS; ++i) chains[i] = chains[i] * factor + factor;
  }
  T sum = 0;
#pragma unroll
  for (int i = 0; i < CHAINS; ++i) sum += chains[i];
  if (sum < 0) out[0] = sum;
}

// In place, because a CPU would first read what a copy is about to overwrite.
template <class T>
__global__ void negate(T* items) {
  T& item = items[blockIdx.x * blockDim.x + threadIdx.x];
  T value = item;
  for (float* part = (float*)&value; part != (float*)(&value + 1); ++part) *part = -*part;
  item = value;
}
