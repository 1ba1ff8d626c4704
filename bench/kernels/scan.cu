// The running sums of each block's part, in Hillis and Steele's steps.
__global__ void scan(const unsigned* values, unsigned* sums, unsigned n) {
  __shared__ unsigned running[256];
  unsigned t = threadIdx.x;
  unsigned i = blockIdx.x * blockDim.x + t;
  running[t] = i < n ? values[i] : 0;
  __syncthreads();
  for (unsigned offset = 1; offset < blockDim.x; offset <<= 1) {
    unsigned before = t >= offset ? running[t - offset] : 0;
    __syncthreads();
    running[t] += before;
    __syncthreads();
  }
  if (i < n) sums[i] = running[t];
}
