// A block of 256 threads makes 64 by 64 outputs, and each thread keeps 4 by 4 of them in registers.
constexpr int SIDE = 64;
constexpr int DEPTH = 16;
constexpr int EACH = 4;

__global__ void matmul_registers(const float* a, const float* b, float* c, int n) {
  __shared__ float a_tile[SIDE * DEPTH];
  __shared__ float b_tile[DEPTH * SIDE];
  int t = threadIdx.x;
  int top = blockIdx.y * SIDE;
  int left = blockIdx.x * SIDE;
  int row = t / (SIDE / EACH) * EACH;
  int column = t % (SIDE / EACH) * EACH;
  float sums[EACH][EACH] = {{0.0f}};
  for (int start = 0; start < n; start += DEPTH) {
    for (int step = 0; step < SIDE * DEPTH; step += 256) {
      int i = step + t;
      a_tile[i] = a[(top + i / DEPTH) * n + start + i % DEPTH];
      b_tile[i] = b[(start + i / SIDE) * n + left + i % SIDE];
    }
    __syncthreads();
    for (int k = 0; k < DEPTH; ++k) {
      float from_a[EACH];
      float from_b[EACH];
      for (int i = 0; i < EACH; ++i) {
        from_a[i] = a_tile[(row + i) * DEPTH + k];
        from_b[i] = b_tile[k * SIDE + column + i];
      }
      for (int i = 0; i < EACH; ++i) {
        for (int j = 0; j < EACH; ++j) sums[i][j] += from_a[i] * from_b[j];
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < EACH; ++i) {
    for (int j = 0; j < EACH; ++j) c[(top + row + i) * n + left + column + j] = sums[i][j];
  }
}
