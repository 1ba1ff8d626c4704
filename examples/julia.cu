// A Julia set, lit as if the distance to it were a height.

struct Complex {
  float re, im;

  __device__ Complex operator+(Complex other) const { return {re + other.re, im + other.im}; }
  __device__ Complex operator*(Complex other) const {
    return {re * other.re - im * other.im, re * other.im + im * other.re};
  }
  __device__ float norm() const { return re * re + im * im; }
};

// Red, green and blue at one point.
__device__ float3 shade(Complex z, float pitch) {
  constexpr Complex c{-0.7745f, 0.1245f};
  constexpr int limit = 600;
  Complex slope{pitch, 0.0f};
  int count = 0;
  for (; count < limit && z.norm() < 1e4f; ++count) {
    slope = slope * (z + z);
    z = z * z + c;
  }
  if (count == limit) return {0.0f, 0.0f, 0.0f};

  const float depth = log2f(count + 4.0f - log2f(log2f(z.norm())));
  const Complex outwards = z * Complex{slope.re, -slope.im};
  const float lit = 0.72f - 0.2f * (outwards.re + outwards.im) * rsqrtf(outwards.norm() + 1e-30f);
  const float glow = fminf(fmaxf(0.36f * (depth - 3.6f), 0.0f), 1.0f);
  const auto channel = [&](float phase) { return 0.03f + lit * glow * glow * (0.56f + 0.5f * cosf(1.5f * depth + phase)); };
  return {channel(1.3f), channel(2.1f), channel(3.1f)};
}

template <int Samples>
__global__ void julia(uchar4* pixels, int side) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= side || y >= side) return;

  const float pitch = 1.5f / side;
  float3 sum{0.0f, 0.0f, 0.0f};
  for (int i = 0; i < Samples * Samples; ++i) {
    const float re = x + (i % Samples + 0.5f) / Samples - 0.5f * side;
    const float im = y + (i / Samples + 0.5f) / Samples - 0.5f * side;
    const float3 colour = shade({re * pitch, im * pitch}, pitch);
    sum = {sum.x + colour.x, sum.y + colour.y, sum.z + colour.z};
  }
  const auto byte = [](float total) { return (unsigned char)(255.0f * __saturatef(total / (Samples * Samples))); };
  pixels[y * side + x] = make_uchar4(byte(sum.x), byte(sum.y), byte(sum.z), 255);
}
