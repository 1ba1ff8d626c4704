#pragma once

#include <string>
#include <vector>

#include "support/devices.hpp"

namespace lanewise::test {

class CudaTest : public DeviceTest {
 protected:
  /// Runs `body`, which checks itself with `assert`, in one block. It has `t`, the thread's index, and `hide(x)`, which
  /// gives `x` in a way that the optimizer cannot see through, so that the device does the work.
  void check(const std::string& declarations, const std::string& body, std::uint32_t block = 1) const {
    const std::string source = declarations + R"(
      __global__ void check(int* finished, int zero) {
        const int t = threadIdx.x;
        const auto hide = [=](auto x) { return zero == 0 ? x : decltype(x)(); };
      )" + body + "\natomicAdd(finished, 1); }";
    const auto finished = device().zeros<int>(1);
    device().run(device().compile(cuda(source), {.entry = "check"}), groups(1).block(block), finished, 0);
    EXPECT_EQ(finished.download().front(), block);
  }

  /// What `body` writes to `Out* out` when thread `i` of `count` has `const In* in`.
  template <typename Out, typename In>
  std::vector<Out> map(const std::string& signature, const std::string& body, const std::vector<In>& in,
                       std::size_t count, std::size_t results_each) const {
    const std::string source = "__global__ void map(" + signature + ", int n) { const int i = global_id_x;\n" +
                               "if (i >= n) return;\n" + body + "}";
    const auto out = device().zeros<Out>(count * results_each);
    const Kernel kernel = device().compile(cuda(source), {.strict_float = true});
    device().run(kernel, threads(count), out, device().upload(in), static_cast<int>(count));
    return out.download();
  }

  /// Whether the device gives CUDA kernels their warps of 32.
  bool has_warps() const {
    try {
      device().compile(cuda("__global__ void k(int* x) { *x = __shfl_xor_sync(~0u, *x, 1); }")).prepare(Dim3{32});
      return true;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Unsupported) throw;
      return false;
    }
  }
};

class WarpTest : public CudaTest {
 protected:
  void SetUp() override {
    CudaTest::SetUp();
    if (!IsSkipped() && !has_warps()) GTEST_SKIP() << "skipped: the device has no subgroups of 32";
  }
};

}  // namespace lanewise::test

#define LANEWISE_CUDA_SUITE(Fixture, Base)          \
  class Fixture : public ::lanewise::test::Base {}; \
  LANEWISE_ON_EVERY_DEVICE(Fixture)
