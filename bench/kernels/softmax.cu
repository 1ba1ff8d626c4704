// A block takes a row: its maximum, then the sum of exponentials, then the shares.
__global__ void softmax(const float* scores, float* shares, unsigned width) {
  __shared__ float partial[256];
  unsigned t = threadIdx.x;
  unsigned row = blockIdx.x * width;

  float most = -INFINITY;
  for (unsigned i = t; i < width; i += blockDim.x) most = fmaxf(most, scores[row + i]);
  partial[t] = most;
  __syncthreads();
  for (unsigned stride = blockDim.x / 2; stride > 0; stride >>= 1) {
    if (t < stride) partial[t] = fmaxf(partial[t], partial[t + stride]);
    __syncthreads();
  }
  most = partial[0];
  __syncthreads();

  float sum = 0.0f;
  for (unsigned i = t; i < width; i += blockDim.x) sum += expf(scores[row + i] - most);
  partial[t] = sum;
  __syncthreads();
  for (unsigned stride = blockDim.x / 2; stride > 0; stride >>= 1) {
    if (t < stride) partial[t] += partial[t + stride];
    __syncthreads();
  }
  sum = partial[0];

  for (unsigned i = t; i < width; i += blockDim.x) shares[row + i] = expf(scores[row + i] - most) / sum;
}
