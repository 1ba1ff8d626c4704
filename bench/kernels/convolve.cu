// A 5 by 5 filter that repeats the image's edges.
__global__ void convolve(const float* image, const float* weights, float* result, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float sum = 0.0f;
  for (int dy = -2; dy <= 2; ++dy) {
    for (int dx = -2; dx <= 2; ++dx) {
      int from_x = min(max(x + dx, 0), width - 1);
      int from_y = min(max(y + dy, 0), height - 1);
      sum += weights[(dy + 2) * 5 + dx + 2] * image[from_y * width + from_x];
    }
  }
  result[y * width + x] = sum;
}
