// Small kernels that many tests of the runtime share.
#pragma once

#include <cstdint>
#include <map>
#include <numeric>
#include <vector>

#include "support/devices.hpp"

namespace lanewise::test {

using Words = std::vector<std::uint32_t>;
using Floats = std::vector<float>;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// `result[i] = source[i] * step.times + step.plus`
inline constexpr const char* kAffine = R"(
  struct Step { times: u32, plus: u32 }
  @group(0) @binding(0) var<storage, read> source: array<u32>;
  @group(0) @binding(1) var<storage, read_write> result: array<u32>;
  var<immediate> step: Step;
  @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    if (id.x < arrayLength(&result)) { result[id.x] = source[id.x] * step.times + step.plus; }
  })";

struct Step {
  std::uint32_t times;
  std::uint32_t plus;
};

/// `x[i] += amount`
inline constexpr const char* kAdd = R"(
  __global__ void add(unsigned* x, unsigned amount, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] += amount;
  })";

/// `x[index] = 1`, which faults on line 2 if the index is out of range.
inline constexpr const char* kPoke = "__global__ void poke(unsigned* x, unsigned long long index) {\n x[index] = 1; }";

inline Words counting(std::size_t size, std::uint32_t first = 0) {
  Words words(size);
  std::iota(words.begin(), words.end(), first);
  return words;
}

class RuntimeTest : public DeviceTest {
 protected:
  const Kernel& affine() const { return shared(wgsl(kAffine)); }
  const Kernel& add() const { return shared(cuda(kAdd)); }
  const Kernel& poke() const { return shared(cuda(kPoke, "poke.cu")); }

  /// Some tests take lavapipe for a GPU.
  bool has_real_gpu() const { return device().info().is_gpu && !device().info().driver.starts_with("llvmpipe"); }

  Buffer<std::uint32_t> zeros(std::size_t size) const { return device().zeros<std::uint32_t>(size); }
  Buffer<std::uint32_t> upload(const Words& words) const { return device().upload(words); }
  Ticket add_to(const Buffer<std::uint32_t>& x, std::uint32_t amount) const {
    return device().run(add(), threads(x.size()), x, amount, x.size());
  }

 private:
  /// Lavapipe takes longer to load a kernel than most tests take.
  const Kernel& shared(const Source& source) const {
    static auto& kernels = *new std::map<std::string, Kernel>;
    const std::string key = GetParam() + source.text;
    if (!kernels.contains(key)) kernels[key] = device().compile(source);
    return kernels[key];
  }
};

}  // namespace lanewise::test

/// As `LANEWISE_DEVICE_SUITE`, with the kernels above.
#define LANEWISE_RUNTIME_SUITE(Fixture)                    \
  class Fixture : public ::lanewise::test::RuntimeTest {}; \
  LANEWISE_ON_EVERY_DEVICE(Fixture)
