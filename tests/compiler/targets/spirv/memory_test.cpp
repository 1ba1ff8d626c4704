#include <numeric>

#include "compiler/targets/spirv/harness.hpp"

namespace lanewise::test {
namespace {

using testing::Each;
using testing::ElementsAre;

LANEWISE_SPIRV_SUITE(SpirvMemory);

template <typename T>
std::vector<T> iota(std::size_t count) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), T{});
  return values;
}

TEST_P(SpirvMemory, NeighboursWriteBytesAndShorts) {
  const auto result = run(cuda(R"(
    __global__ void test(unsigned char* data) {
      __shared__ unsigned char bytes[37];
      __shared__ short shorts[37];
      const int t = threadIdx.x;
      bytes[t] = data[t] + 200;
      shorts[t] = -300 * t;
      __syncthreads();
      data[t] = bytes[36 - t] + shorts[(t + 1) % 37] / 300;
    })"),
                          {1, 37}, iota<std::uint8_t>(39));
  for (int t = 0; t < 39; ++t) EXPECT_EQ(result[t], t < 37 ? 236 - t - (t + 1) % 37 : t) << t;
}

TEST_P(SpirvMemory, OneWorkgroupArrayIsReadAtEveryWidth) {
  const auto result = run(cuda(R"(
    __global__ void test(unsigned long long* data) {
      __shared__ uint4 quads[8];
      extern __shared__ double reals[];
      const unsigned t = threadIdx.x;
      quads[t] = make_uint4(4 * t, 4 * t + 1, 4 * t + 2, 4 * t + 3);
      reals[t] = t + 0.5;
      __syncthreads();
      const uint4 quad = quads[7 - t];
      data[t] = ((unsigned long long*)quads)[t] + ((unsigned char*)quads)[4 * t] + quad.x * quad.w + 2 * reals[7 - t];
    })"),
                          {1, 8, 64}, std::vector<std::uint64_t>(8));
  for (std::uint64_t t = 0; t < 8; ++t) {
    EXPECT_EQ(result[t], ((2 * t + 1) << 32) + 3 * t + (28 - 4 * t) * (31 - 4 * t) + 15 - 2 * t);
  }
}

TEST_P(SpirvMemory, PackedFieldsCrossWords) {
  const auto result = run(cuda(R"(
    struct __attribute__((packed)) Record { char tag; int count; double weight; short code; };
    __global__ void test(Record* data) {
      __shared__ Record shared[4];
      Record own[4];
      const int t = threadIdx.x;
      for (int i = 0; i < 4; ++i) own[i] = {char(i), 0x01020304 * i, i + 0.25, short(-i)};
      shared[t] = own[t];
      __syncthreads();
      const Record other = shared[3 - t];
      data[t].count = other.tag + other.count + int(4 * other.weight) + other.code;
    })"),
                          {1, 4}, std::vector<std::uint8_t>(60, 0xee));
  for (int t = 0; t < 4; ++t) {
    const int expected = 0x01020308 * (3 - t) + 1;
    EXPECT_THAT(std::vector(&result[15 * t], &result[15 * t + 6]),
                ElementsAre(0xee, expected & 255, expected >> 8 & 255, expected >> 16 & 255, expected >> 24, 0xee));
  }
}

TEST_P(SpirvMemory, PointersChooseAmongPrivateArraysAndTables) {
  const auto result = run(cuda(R"(
    __global__ void test(int* data) {
      static const short first[] = {1, -2, 3}, second[] = {-40, 50, -60};
      const int t = threadIdx.x;
      int left[5], right[5];
      for (int i = 0; i < 5; ++i) left[i] = i, right[i] = 10 * i;
      int *from = left, *to = right;
      for (int round = 0; round < data[t]; ++round) {
        for (int *p = from, *q = to; p != from + 5; ++p, ++q) *q += *p;
        int* other = from; from = to; to = other;
      }
      data[t] = 1000 * from[t] + 100 * (from == left) + (t % 2 ? first : second)[t % 3];
    })"),
                          {1, 4}, iota<int>(4));
  EXPECT_THAT(result, ElementsAre(60, 10998, 24040, 69001));
}

TEST_P(SpirvMemory, AtomicsOfEveryKindCountEachInvocation) {
  const auto result = run(cuda(R"(
    struct Totals { unsigned long long wide; double real; float single; unsigned wrapped; unsigned short low, high; int most; };
    __device__ void add(Totals& to) {
      atomicAdd(&to.wide, 1ULL << 31);
      atomicAdd(&to.real, 0.5);
      atomicAdd(&to.single, 2.f);
      atomicInc(&to.wrapped, 9);
      atomicMax(&to.most, int(threadIdx.x) - 5);
      unsigned short* half = threadIdx.x % 4 ? &to.low : &to.high;
      for (unsigned short seen = 0, old; (old = atomicCAS(half, seen, (unsigned short)(seen + 1))) != seen;) seen = old;
    }
    __device__ void show(long long* out, const Totals& of) {
      out[0] = of.wide >> 31, out[1] = of.real, out[2] = of.single, out[3] = of.wrapped;
      out[4] = 100 * of.low + of.high, out[5] = of.most;
    }
    __global__ void test(long long* data) {
      __shared__ Totals shared;
      Totals own[2] = {};
      if (threadIdx.x == 0) shared = {};
      __syncthreads();
      add(shared);
      add(*(Totals*)&data[18]);
      add(own[threadIdx.x % 2]);
      __syncthreads();
      if (threadIdx.x != 7) return;
      show(data, shared);
      show(data + 6, *(Totals*)&data[18]);
      show(data + 12, own[data[22] + 1]);
    })"),
                          {1, 44}, std::vector<std::int64_t>(23));
  EXPECT_THAT(std::vector(&result[0], &result[18]),
              ElementsAre(44, 22, 88, 4, 3311, 38, 44, 22, 88, 4, 3311, 38, 1, 0, 2, 1, 100, 2));
}

TEST_P(SpirvMemory, WorkgroupsPublishBehindAFence) {
  const auto result = run(cuda(R"(
    __global__ void test(int* data) {
      data[2 + blockIdx.x] = blockIdx.x;
      __threadfence();
      if (atomicAdd(&data[1], 1) != gridDim.x - 1) return;
      __threadfence();
      for (int i = 0; i < gridDim.x; ++i) data[0] += i % 2 ? data[2 + i] : ((volatile int*)data)[2 + i];
    })"),
                          {100, 1}, std::vector<int>(102));
  EXPECT_EQ(result[0], 4950);
}

TEST_P(SpirvMemory, ABarrierOrdersBufferAccessesToo) {
  const auto result = run(cuda(R"(
    __global__ void test(int* data) {
      for (int round = 0; round < 128; ++round) {
        const int next = data[(threadIdx.x + 1) % 128];
        __syncthreads();
        data[threadIdx.x] = next + 1;
        __syncthreads();
      }
      data[threadIdx.x] -= threadIdx.x;
    })"),
                          {1, 128}, iota<int>(128));
  EXPECT_THAT(result, Each(128));
}

TEST_P(SpirvMemory, VectorsAndHalvesKeepTheirLayout) {
  const auto result = run(wgsl(R"(
    struct Data { wide: vec4f, three: vec3u, last: u32, halves: vec4h, pair: vec2h, single: f16, kept: f16 }
    @group(0) @binding(0) var<storage, read_write> data: Data;
    var<workgroup> shared_halves: array<vec3h, 2>;
    @compute @workgroup_size(1) fn main(@builtin(local_invocation_index) t: u32) {
      shared_halves[t] = vec3h(1, 2, 3);
      workgroupBarrier();
      data.wide = bitcast<vec4f>(bitcast<vec4u>(data.wide).wzyx + 8);
      data.three = data.three.yzx * 2;
      data.halves = vec4h(shared_halves[data.last - 7], shared_halves[1].z);
      data.pair = bitcast<vec2h>(0x40003c00u + t).yx;
      data.single = -2;
    })"),
                          {}, iota<std::uint32_t>(12));
  EXPECT_THAT(result, ElementsAre(11, 10, 9, 8, 10, 12, 8, 7, 0x40003c00, 0x4200, 0x3c004000, 0xc000));
}

TEST_P(SpirvMemory, AFaultIsReportedAndContained) {
  const auto result = run(cuda(R"(
    __global__ void test(char* data) {
      data[threadIdx.x] = 1;
    })"),
                          {1, 8}, std::vector<char>(5));
  EXPECT_THAT(result, Each(1));
  EXPECT_EQ(take_fault().value().location.line, 3);
}

}  // namespace
}  // namespace lanewise::test
