#include <lanewise/lanewise.hpp>
namespace lw = lanewise;

int main() {
  auto device = lw::Device::best();
  auto scale = device.compile(lw::cuda(R"(
    __global__ void scale(float* x, float k, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) x[i] *= k;
    })"));
  auto x = device.upload(std::vector{3.f, 1.f, 2.f});
  device.run(scale, lw::threads(3), x, 10.f, 3);
  lw::sort(x);
  return x.download() == std::vector{10.f, 20.f, 30.f} ? 0 : 1;
}
