// What the driver does across workgroups: strips, blocks of any size, and tallies.
#include <cmath>

#include "compiler/targets/simd/fixture.hpp"

namespace lanewise::test {
namespace {

using Strips = CpuTest;
using AnyBlock = CpuTest;
using Tallies = CpuTest;

TEST_F(Strips, EachInvocationRunsOnce) {
  const Kernel kernel = device().compile(cuda(R"(__global__ void mark(unsigned* out, unsigned width, unsigned height) {
    unsigned x = threadIdx.x + blockDim.x * blockIdx.x;
    unsigned y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z * blockDim.z + threadIdx.z;
    out[(z * height + y) * width + x] += 1 + threadIdx.y + 10 * threadIdx.z;
  })"));
  for (const Dim3 block : {Dim3(1), Dim3(7), Dim3(8, 8), Dim3(4, 3, 2), Dim3(48, 2)}) {
    // The larger grids are shared among threads, in parts that start anywhere.
    for (const Dim3 grid : {Dim3(1), Dim3(3, 2, 2), Dim3(1501, 3), Dim3(1, 301)}) {
      const Word width = grid.x * block.x;
      const Word height = grid.y * block.y;
      const auto out = device().zeros<Word>(grid.volume() * block.volume());
      device().run(kernel, groups(grid.x, grid.y, grid.z).block(block.x, block.y, block.z), out, width, height);
      EXPECT_TRUE(
          out.download() ==
          table(out.size(), [&](Word i) { return 1 + i / width % block.y + 10 * (i / width / height % block.z); }))
          << "blocks of " << block.volume() << " in a grid of " << grid.volume();
    }
  }
}

TEST_F(Strips, AFaultNamesItsOwnWorkgroupAndThread) {
  const auto out = device().zeros<Word>(10);
  device().run(device().compile(cuda(R"(__global__ void stray(unsigned* out) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x == 43 && y == 13) out[x] = 1;
  })")),
               groups(7, 2).block(8, 8), out);
  EXPECT_ERROR(device().wait(), Fault, "kernel.cu:3", "workgroup (5, 1, 0)", "thread (3, 5, 0)");
}

TEST_F(AnyBlock, APrecompiledKernelTakesEveryShape) {
  const Kernel kernel = device().load(Package::compile(cuda(R"(__global__ void turn(unsigned* out) {
    __shared__ unsigned tile[1024];
    unsigned t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    unsigned own = out[t], count = blockDim.x * blockDim.y * blockDim.z;
    tile[t] = own;
    __syncthreads();
    if (threadIdx.x < 3) tile[t] += 1000;
    __syncthreads();
    out[t] = tile[count - 1 - t] + 2 * own;
  })"),
                                                       {"cpu"}));
  for (const Dim3 block : {Dim3(1), Dim3(1, 1024), Dim3(100), Dim3(16, 16), Dim3(21, 3, 5)}) {
    const Word count = block.volume();
    const auto out = device().upload(table(count, [](Word t) { return t; }));
    device().run(kernel, groups(1).block(block.x, block.y, block.z), out);
    EXPECT_EQ(out.download(),
              table(count, [&](Word t) { return count - 1 + t + ((count - 1 - t) % block.x < 3 ? 1000 : 0); }));
  }
  device().run(kernel, groups(1).block(5, 3, 2), device().zeros<Word>(29));
  EXPECT_ERROR(device().wait(), Fault, "thread (4, 2, 1)");
}

TEST_F(Tallies, SmallAndLargeBuffersGetEveryUpdate) {
  const Kernel kernel =
      device().compile(cuda(R"(__global__ void count(unsigned* sums, int* least, float* halves, unsigned bins) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(sums + i % bins, 3);
    atomicSub(sums + i % bins, 1);
    atomicMin(least + i % bins, -int(i / bins));
    atomicAdd(halves, 0.5f);
  })"));
  for (const Word bins : {1, 5, 1024, 16384, 16385, 32768}) {
    const auto sums = device().upload(Words(bins, 10));
    const auto least = device().zeros<int>(bins);
    const auto halves = device().upload(std::vector{1.F, -0.F});
    device().run(kernel, groups(bins).block(64), sums, least, halves, bins);
    EXPECT_TRUE(sums.download() == Words(bins, 138)) << bins;
    EXPECT_TRUE(least.download() == std::vector<int>(bins, -63)) << bins;
    EXPECT_EQ(halves.download()[0], 1 + 32 * static_cast<float>(bins));
    EXPECT_TRUE(std::signbit(halves.download()[1]));
  }
}

TEST_F(Tallies, AnUpdateShowsAtOnceThroughAnotherArgument) {
  const Kernel kernel =
      device().compile(cuda(R"(__global__ void count(unsigned* sum, const unsigned* same, unsigned* seen) {
    atomicAdd(sum, 1);
    __syncthreads();
    seen[threadIdx.x] = *same;
  })"));
  const auto sum = device().zeros<Word>(1);
  const auto seen = device().zeros<Word>(40);
  device().run(kernel, groups(1).block(40), sum, sum, seen);
  EXPECT_EQ(seen.download(), Words(40, 40));
}

TEST_F(Tallies, AnUpdateOutOfRangeIsReportedAndDropped) {
  const auto bins = device().zeros<Word>(8);
  device().run(device().compile(cuda("__global__ void count(unsigned* bins) { atomicAdd(bins + threadIdx.x, 1); }")),
               groups(1).block(6), bins.view(0, 5));
  EXPECT_ERROR(device().wait(), Fault, "thread (5, 0, 0)");
  EXPECT_EQ(bins.download(), (Words{1, 1, 1, 1, 1, 0, 0, 0}));
}

}  // namespace
}  // namespace lanewise::test
