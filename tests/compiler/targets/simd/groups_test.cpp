// How invocations take turns: barriers, subgroups, and loops that wait.
#include "compiler/targets/simd/fixture.hpp"

namespace lanewise::test {
namespace {

class Groups : public CpuTest {
 protected:
  /// Runs `body` with `t` as the thread's index and `out` as a word for each thread.
  Words run(const std::string& body, Word block, Word count = 1) {
    const auto out = device().zeros<Word>(block * count);
    const std::string text = fmt::format(R"(__global__ void kernel(unsigned* __restrict__ out, unsigned three) {{
      unsigned t = threadIdx.x;
      out += blockIdx.x * blockDim.x;
      __shared__ unsigned tile[1024];
      {}
    }})",
                                         body);
    device().run(device().compile(cuda(text)), groups(count).block(block), out, 3U);
    return out.download();
  }
};

TEST_F(Groups, MemoryIsNotForwardedAcrossABarrier) {
  EXPECT_EQ(run("out[t] = t; __syncthreads(); if (t == 0) for (int i = 0; i < 100; ++i) out[i] = 7; __syncthreads();"
                "out[t] += 1;",
                100),
            Words(100, 8));
}

TEST_F(Groups, BarriersStandInBranchesAndInLoopsWithSeveralExits) {
  const Words got = run(R"(unsigned value = t;
    for (unsigned round = 0;; ++round) {
      if (round == blockIdx.x + three) break;
      if (round % 2 == 0) {
        tile[t] = value;
        __syncthreads();
        value = tile[(t + 1) % 70];
        __syncthreads();
        if (round == 4) break;
      } else {
        value += 100;
      }
    }
    out[t] = value;)",
                        70, 4);
  const Word turns[] = {2, 2, 3, 3};
  const Word added[] = {100, 200, 200, 200};
  EXPECT_EQ(got, table(280, [&](Word i) { return (i % 70 + turns[i / 70]) % 70 + added[i / 70]; }));
}

TEST_F(Groups, IdleGangsAreSkippedWhateverTheBound) {
  const Words got = run(R"(tile[t] = 0;
    __syncthreads();
    if (t < three * 11) tile[t] += 1;
    __syncthreads();
    if (t <= three + 61) tile[t] += 2;
    if (t == 200) tile[t] += 4;
    __syncthreads();
    if (int(t) < -int(three)) tile[t] += 8;
    __syncthreads();
    if (t <= 2 - three) tile[t] += 16;
    __syncthreads();
    if (t >= 130) {} else tile[t] += 32;
    __syncthreads();
    out[t] = tile[t];)",
                        250);
  EXPECT_EQ(got,
            table(250, [](Word t) { return Word((t < 33) + 2 * (t <= 64) + 4 * (t == 200) + 16 + 32 * (t < 130)); }));
}

TEST_F(Groups, ThreadsAtDifferentBarriersDoNotHang) {
  EXPECT_EQ(
      run("if (t % 3 == 0) { __syncthreads(); out[t] = 1; } else { out[t] = 2; __syncthreads(); __syncthreads(); }",
          50),
      table(50, [](Word t) { return t % 3 == 0 ? 1U : 2U; }));
}

TEST_F(Groups, ValuesOfEverySizeOutliveABarrier) {
  const Words got = run(R"(out[t] = t * three;
    __syncthreads();
    bool flag = out[t] % 2;
    char small = out[t];
    double wide = out[t] + 0.5;
    unsigned own[9];
    for (int i = 0; i < 9; ++i) own[i] = t + i;
    __syncthreads();
    out[t] = 0;
    __syncthreads();
    out[t] = flag + (unsigned char)small + unsigned(wide * 2) + own[t % 9];)",
                        90);
  EXPECT_EQ(got, table(90, [](Word t) { return 3 * t % 2 + 3 * t % 256 + 6 * t + 1 + t + t % 9; }));
}

TEST_F(Groups, ABallotOnTheWayOutOfALoopSeesOnlyWhoLeaves) {
  const auto out = device().zeros<Word>(32);
  device().run(device().compile(wgsl(R"(
    @group(0) @binding(0) var<storage, read_write> out: array<u32>;
    @compute @workgroup_size(32) fn main(@builtin(local_invocation_index) t: u32) {
      for (var round = 0u; ; round++) {
        if round == t % 4u { out[t] = subgroupBallot(true).x; break; }
      }
    })")),
               groups(1), out);
  EXPECT_EQ(out.download(), table(32, [](Word t) { return 0x11111111U << t % 4; }));
}

TEST_F(Groups, AWarpMovesInStepThroughVolatileMemory) {
  const Words got = run(R"(tile[t] = t;
    __syncthreads();
    volatile unsigned* sums = tile;
    if (t < 32) for (unsigned step = 32; step > 0; step /= 2) sums[t] += sums[t + step];
    if (t == 0) out[0] = sums[0];)",
                        64);
  EXPECT_EQ(got[0], 64U * 63 / 2);
}

TEST_F(Groups, AThreadCanWaitForALaterOne) {
  const Words got = run(R"(if (t == 0) tile[0] = 99;
    __syncthreads();
    while (atomicAdd(tile, 0) != t) {}
    out[t] = t + 1;
    atomicExch(tile, t - 1);)",
                        100);
  EXPECT_EQ(got, table(100, [](Word t) { return t + 1; }));
}

TEST_F(Groups, ALockIsHandedOnWithinAWarp) {
  const Words got = run(R"(if (t < 2) tile[t] = 0;
    __syncthreads();
    while (atomicCAS(tile, 0, 1) != 0) {}
    ((volatile unsigned*)tile)[1] += t;
    atomicExch(tile, 0);
    __syncthreads();
    out[t] = tile[1];)",
                        70);
  EXPECT_EQ(got, Words(70, 70 * 69 / 2));
}

TEST_F(Groups, WhatIsSavedOnceIsRightForThoseWhoWaitedLonger) {
  const Words got = run(R"(if (t == 0) tile[0] = 69, tile[1] = three;
    unsigned sum = 0;
    for (unsigned round = 0, next = 0; round < three; ++round) {
      __syncthreads();
      unsigned ticket = tile[1] + next, warp = __shfl_sync(~0u, t, 0), way = 1;
      if (round == 1 && t < 70) {
        while (atomicAdd(tile, 0) != t) way = 2;
        atomicExch(tile, t - 1);
        way = (way + 1) / 2 + 4;
      }
      __syncthreads();
      sum += ticket * way + warp;
      next = tile[1] * (round + 1);
    }
    out[t] = sum;)",
                        96);
  EXPECT_EQ(got, table(96, [](Word t) { return 3 + 6 * (t < 70 ? 5 : 1) + 9 + 3 * (t & ~31U); }));
}

TEST_F(Groups, AWarpMeetsAgainAfterEachOfManyWaits) {
  const Words got = run(R"(if (t == 0) tile[0] = 0;
    __syncthreads();
    unsigned sum = 0;
    _Pragma("unroll") for (unsigned round = 0; round < 34; ++round) {
      while (atomicAdd(tile, 0) != 32 * round + (t * 5 + round) % 32) {}
      atomicAdd(tile, 1);
      sum += __popc(__ballot_sync(~0u, true));
      sum += __shfl_xor_sync(~0u, t, 1);
    }
    out[t] = sum;)",
                        32);
  EXPECT_EQ(got, table(32, [](Word t) { return 34 * (32 + (t ^ 1)); }));
}

TEST_F(Groups, ThreadsThatPassABarrierDifferentlyOftenKeepTheirOwnCounts) {
  const Words got = run(R"(unsigned count = three;
    for (;; count *= 3) {
      __syncthreads();
      if (count > t) break;
    }
    __syncthreads();
    out[t] = count;)",
                        50);
  EXPECT_EQ(got, table(50, [](Word t) { return t < 3 ? 3U : t < 9 ? 9U : t < 27 ? 27U : 81U; }));
}

}  // namespace
}  // namespace lanewise::test
