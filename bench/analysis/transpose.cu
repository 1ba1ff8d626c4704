// Slow on purpose: its tile has bank conflicts, its stores are uncoalesced, and its branch diverges.
__global__ void transpose(const float* from, float* to, int side) {
  __shared__ float tile[32][32];
  const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
  tile[threadIdx.x][threadIdx.y] = from[y * side + x];
  __syncthreads();
  float value = tile[threadIdx.y][threadIdx.x];
  if (x % 4 == 0) {
    for (int i = 0; i < side; i += 64) value = value * value + 0.25f;
  }
  to[x * side + y] = value;
}
