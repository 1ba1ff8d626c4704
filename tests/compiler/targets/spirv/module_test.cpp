// What can be told from a module without running it, also for devices that are not present.
#include <fmt/core.h>

#include "compiler/targets/spirv/harness.hpp"

namespace lanewise::test {
namespace {

using testing::HasSubstr;
using testing::Not;

Source kernel(const std::string& body) {
  return cuda(
      "__global__ void test(float* out, const float* in, int n) { __shared__ float tile[64]; int t = threadIdx.x;\n" +
      body + "\n}");
}

std::string code_of(const std::string& body, const CompileOptions& options = {.faults = Faults::Unchecked}) {
  return disassemble(compile_to_spirv(kernel(body), full_target(), {Dim3{64, 1, 1}, true}, options));
}

constexpr const char* kTiles = R"(
  float sum = 0;
  for (int k = 0; k < n; ++k) { tile[t] = in[64 * k + t]; __syncthreads(); sum += tile[63 - t]; __syncthreads(); }
)";

TEST(SpirvModule, ReturnsThatNoBarrierMissesCostNothing) {
  const std::string code =
      code_of(fmt::format("if (blockIdx.x > n) return; {} if (t > n) return; out[t] = sum;", kTiles));
  EXPECT_EQ(count_of(code, "OpControlBarrier"), 2);
  EXPECT_LE(count_of(code, "OpSelectionMerge"), 3);
}

TEST(SpirvModule, AUniformLoopAfterAReturnNeedsNoVoteOfItsOwn) {
  const std::string code = code_of(fmt::format("if (t > n) return; {} out[t] = sum;", kTiles));
  EXPECT_EQ(count_of(code.substr(code.find("OpLoopMerge")), "OpControlBarrier"), 2);
}

TEST(SpirvModule, BarriersOrderBuffersOnlyWhereThatMatters) {
  EXPECT_THAT(code_of(fmt::format("{} out[t] += sum;", kTiles)), Not(HasSubstr("NonPrivatePointer")));
  EXPECT_THAT(code_of("out[t] = 1; __syncthreads(); out[64 + t] = out[63 - t];"), HasSubstr("NonPrivatePointer"));
}

TEST(SpirvModule, OnlyTheCompilerFuses) {
  const std::string body = "out[t] = in[t] * in[n] + 3;";
  EXPECT_THAT(code_of(body), HasSubstr(" Fma "));
  const std::string strict = code_of(body, {.faults = Faults::Unchecked, .strict_float = true});
  EXPECT_THAT(strict, Not(HasSubstr(" Fma ")));
  EXPECT_EQ(count_of(strict, "NoContraction"), 2);
}

TEST(SpirvModule, WarpOperationsNeedSubgroupsOf32Or64) {
  const Source shuffling = kernel("out[t] = __shfl_xor_sync(~0u, in[t], 1) + __ballot_sync(~0u, t < n);");
  EXPECT_EQ(compile_to_spirv(shuffling, full_target(32)).subgroup_size, 32);
  EXPECT_EQ(compile_to_spirv(shuffling, full_target(64)).subgroup_size, 64);
  Target flexible = full_target(16);
  flexible.max_subgroup_size = 64;
  EXPECT_EQ(compile_to_spirv(shuffling, flexible).subgroup_size, 32);
  EXPECT_ERROR(compile_to_spirv(shuffling, full_target(8)), Unsupported, "kernel.cu:2", "32 or 64");
  EXPECT_EQ(compile_to_spirv(kernel("out[t] = t / warpSize;"), full_target(8)).subgroup_size, 0);
}

TEST(SpirvModule, WhatTheDeviceLacksIsRefusedAtItsLine) {
  const auto compile = [](const std::string& body) { return compile_to_spirv(kernel(body), {TargetKind::Spirv}); };
  EXPECT_ERROR(compile("out[t] = in[t] * 0.1;"), Unsupported, "kernel.cu:2", "64-bit floats");
  EXPECT_ERROR(compile("out[t] = __float2half(in[t]) * __float2half(3);"), Unsupported, "kernel.cu:2", "16-bit floats");
  EXPECT_ERROR(compile("atomicAdd((unsigned long long*)out, 1);"), Unsupported, "kernel.cu:2", "64-bit atomics");
  EXPECT_ERROR(compile("out[t] = __ballot_sync(~0u, t);"), Unsupported, "kernel.cu:2", "ballots");
  EXPECT_ERROR(compile(R"(asm("mov.u32 %0, %%laneid;" : "=r"(t)); out[t] = 1;)"), Unsupported, "kernel.cu:2",
               "inline PTX");
  EXPECT_FALSE(compile("out[t] = sinf(in[t]) + powf(in[t], in[n]);").code.empty());
}

}  // namespace
}  // namespace lanewise::test
