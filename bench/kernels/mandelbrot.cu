__global__ void mandelbrot(unsigned* counts, unsigned side, unsigned limit, float left, float top, float pitch) {
  unsigned column = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column >= side || row >= side) return;
  float cx = left + pitch * column;
  float cy = top + pitch * row;
  float x = 0.0f;
  float y = 0.0f;
  unsigned count = 0;
  while (count < limit && x * x + y * y <= 4.0f) {
    float next = x * x - y * y + cx;
    y = 2.0f * x * y + cy;
    x = next;
    ++count;
  }
  counts[row * side + column] = count;
}
