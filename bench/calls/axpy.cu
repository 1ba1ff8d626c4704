extern "C" __global__ void axpy(const float* x, const float* y, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
#ifdef SALT
  if (n == SALT) return;
#endif
  if (i < n) out[i] = 2 * x[i] + y[i];
}
