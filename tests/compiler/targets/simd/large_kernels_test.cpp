// Kernels so large that the compiler leaves out some of its passes, and cuts their blocks.
#include "compiler/targets/simd/fixture.hpp"

namespace lanewise::test {
namespace {

using LargeKernels = CpuTest;

constexpr Word kThreads = 96;

/// Runs `body` on each thread's `x`, which starts as its index `t`.
Words run_body(const Device& device, const std::string& body) {
  const auto out = device.zeros<Word>(kThreads);
  device.run(device.compile(cuda(fmt::format(R"(__global__ void large(unsigned* out) {{
    __shared__ unsigned passed[{}];
    unsigned t = threadIdx.x, x = t;
    {}
    out[t] = x;
  }})",
                                             kThreads, body))),
             groups(1).block(kThreads), out);
  return out.download();
}

TEST_F(LargeKernels, OneLongBlock) {
  std::string body;
  Words expected = table(kThreads, [](Word t) { return t; });
  for (Word step = 0; step < 2100; ++step) {
    body += fmt::format("x = (x ^ x >> {}) + {}u;\n", step % 13 + 1, 7919 * step + 3);
    for (Word& x : expected) x = (x ^ x >> (step % 13 + 1)) + 7919 * step + 3;
  }
  EXPECT_EQ(run_body(device(), body), expected);
}

TEST_F(LargeKernels, HundredsOfBarriersAndBranches) {
  std::string body;
  Words expected = table(kThreads, [](Word t) { return t; });
  for (Word step = 0; step < 220; ++step) {
    body +=
        fmt::format("passed[t] = x; __syncthreads(); if (x % 3) x += passed[t ^ {}]; __syncthreads();\n", step % 32);
    expected =
        table(kThreads, [&](Word t) { return expected[t] + (expected[t] % 3 != 0 ? expected[t ^ step % 32] : 0); });
  }
  EXPECT_EQ(run_body(device(), body), expected);
}

}  // namespace
}  // namespace lanewise::test
