// The CUDA runtime, used as its samples use it: one stream, and cudaMemcpy with ordinary host memory.
#include "jobs.hpp"

namespace {

__global__ void count(unsigned* counter) { *counter += 1; }

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

class Cuda final : public bench::Contender {
 public:
  explicit Cuda(const std::string& /*device*/) {
    check(cudaMalloc(&counter_, sizeof *counter_));
    check(cudaMemset(counter_, 0, sizeof *counter_));
    check(cudaMalloc(&large_, kLargeBytes));
  }

  void launch(std::uint32_t times) override {
    for (; times != 0; --times) count<<<1, 1>>>(counter_);
  }

  std::uint32_t read_counter() override {
    std::uint32_t value = 0;
    check(cudaMemcpy(&value, counter_, sizeof value, cudaMemcpyDeviceToHost));
    return value;
  }

  void upload(const bench::Words& from) override {
    check(cudaMemcpy(large_, from.data(), kLargeBytes, cudaMemcpyHostToDevice));
    check(cudaDeviceSynchronize());
  }

  void download(bench::Words& to) override {
    check(cudaMemcpy(to.data(), large_, kLargeBytes, cudaMemcpyDeviceToHost));
  }

 private:
  static constexpr std::size_t kLargeBytes = bench::kTransferWords * sizeof(std::uint32_t);

  unsigned* counter_ = nullptr;
  void* large_ = nullptr;
};

}  // namespace

int main(int argc, char** argv) { return bench::serve<Cuda>(argc, argv); }
