#include "compiler/targets/spirv/harness.hpp"

namespace lanewise::test {
namespace {

using testing::Each;

LANEWISE_SPIRV_SUITE(SpirvFlow);

TEST_P(SpirvFlow, ThreadsReturnBeforeAUniformLoopOfBarriers) {
  const auto result = run(cuda(R"(
    __global__ void test(int* data, int zero) {
      __shared__ int ring[96];
      const int t = threadIdx.x, n = blockIdx.x * 35;
      if (t >= n) return;
      int value = t;
      // The workgroup in which all have returned would take four billion trips.
      for (unsigned round = 0; round != n - 1 + zero; ++round) {
        ring[t] = value;
        __syncthreads();
        value = ring[(t + 1) % n];
        __syncthreads();
      }
      data[96 * blockIdx.x + t] = value;
    })"),
                          {3, 96}, std::vector<int>(288, -1));
  for (int i = 0; i < 288; ++i) {
    const int n = i / 96 * 35;
    EXPECT_EQ(result[i], i % 96 < n ? (i % 96 + n - 1) % n : -1) << i;
  }
}

TEST_P(SpirvFlow, ThreadsLeaveALoopOfBarriersOneByOne) {
  const auto result = run(cuda(R"(
    __global__ void test(int* data) {
      __shared__ int present[70];
      const int t = threadIdx.x;
      present[t] = 0;
      int seen = 0;
      for (int round = 0; round <= t; ++round) {
        __syncthreads();
        atomicAdd(&present[round], 1);
        __syncthreads();
        seen += present[round];
      }
      data[t] = seen;
    })"),
                          {1, 70}, std::vector<int>(70));
  for (int t = 0; t < 70; ++t) EXPECT_EQ(result[t], (t + 1) * 70 - t * (t + 1) / 2) << t;
}

TEST_P(SpirvFlow, AThreadThatReturnsFinishesBeforeTheOthersPassTheBarrier) {
  const auto result = run(cuda(R"(__global__ void k(unsigned* data) {
      __shared__ unsigned last;
      for (unsigned round = 0; round < data[4]; ++round) {
        if (threadIdx.x == round) { last = 10 + round; return; }
        __syncthreads();
        data[threadIdx.x] += last;
        __syncthreads();
      }
    })"),
                          {1, 4}, std::vector<std::uint32_t>{0, 0, 0, 0, 3});
  EXPECT_THAT(result, testing::ElementsAre(0, 10, 21, 33, 3));
}

TEST_P(SpirvFlow, ALongLoopIsRightOrReported) {
  const auto result = run(wgsl(R"(
    @group(0) @binding(0) var<storage, read_write> data: array<u32>;
    @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) t: u32) {
      var x = 1u;
      for (var i = 0u; i < data[t]; i++) { x = (x ^ (x >> 7)) * 31 + i; }
      data[t] = x;
    })"),
                          {1, 2}, std::vector<std::uint32_t>{3, 600001});
  if (const std::optional<FaultSite> fault = take_fault()) {
    EXPECT_TRUE(target().has(Feature::LimitedLoops));
    EXPECT_EQ(fault->kind, FaultKind::LoopLimit);
    EXPECT_EQ(fault->location.line, 5);
    return;
  }
  std::uint32_t x = 1;
  for (std::uint32_t i = 0; i < 600001; ++i) x = (x ^ x >> 7) * 31 + i;
  EXPECT_EQ(result[1], x);
}

TEST_P(SpirvFlow, SubgroupOperationsStayInsideTheLoopThatTheyLeave) {
  const auto result = run(wgsl(R"(
    diagnostic(off, subgroup_uniformity);
    @group(0) @binding(0) var<storage, read_write> data: array<u32>;
    @compute @workgroup_size(128)
    fn main(@builtin(local_invocation_index) t: u32, @builtin(subgroup_invocation_id) lane: u32) {
      for (var round = 0u; ; round++) {
        if lane % 4 == round {
          data[t] = u32(subgroupAdd(1.0) + f32(subgroupAdd(f64(2))) + f32(subgroupMax(f16(round)))) - round +
                    u32(subgroupExclusiveAdd(u64(1) << 32) >> 32) - lane / 4;
          break;
        }
      }
    })"),
                          {1, 128}, std::vector<std::uint32_t>(128));
  EXPECT_THAT(result, Each(3 * target().subgroup_size / 4));
}

}  // namespace
}  // namespace lanewise::test
