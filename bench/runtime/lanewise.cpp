#include "lanewise/lanewise.hpp"

#include "jobs.hpp"

namespace {

namespace lw = lanewise;

class Lanewise final : public bench::Contender {
 public:
  explicit Lanewise(const std::string& device) : device_(lw::Device::open(device)) {}

  void launch(std::uint32_t times) override {
    for (; times != 0; --times) device_.run(count(), one_thread_, counter_);
  }

  void replay() override {
    if (chain_.size() == 0) {
      for (std::uint32_t index = 0; index < bench::kChain; ++index) chain_.run(count(), one_thread_, counter_);
    }
    chain_.submit();
  }

  std::uint32_t read_counter() override { return counter_.at(0); }

  void upload(const bench::Words& from) override {
    if (large_.empty()) large_ = device_.zeros<std::uint32_t>(from.size());
    large_.write(from);
    device_.wait();
  }

  void download(bench::Words& to) override { large_.read(to); }

  std::uint32_t compile_and_run(std::uint32_t salt) override {
    const lw::Source source = lw::cuda(
        "__global__ void multiples(unsigned* x) { unsigned i = blockIdx.x * blockDim.x + threadIdx.x; x[i] = i * " +
        std::to_string(salt) + "u; }");
    device_.run(source, lw::threads(bench::kCompiledThreads), multiples_);
    return multiples_.at(bench::kCompiledThreads - 1);
  }

 private:
  /// Compiled on first use, so that a job that times the first compilation finds the compiler unloaded.
  const lw::Kernel& count() {
    if (!count_) count_ = device_.compile(lw::cuda("__global__ void count(unsigned* counter) { *counter += 1; }"));
    return *count_;
  }

  const lw::Device device_;
  const lw::Grid one_thread_ = lw::groups(1).block(1);
  const lw::Buffer<std::uint32_t> counter_ = device_.zeros<std::uint32_t>(1);
  const lw::Buffer<std::uint32_t> multiples_ = device_.zeros<std::uint32_t>(bench::kCompiledThreads);
  lw::Buffer<std::uint32_t> large_;
  lw::Batch chain_ = device_.batch();
  std::optional<lw::Kernel> count_;
};

}  // namespace

int main(int argc, char** argv) { return bench::serve<Lanewise>(argc, argv); }
