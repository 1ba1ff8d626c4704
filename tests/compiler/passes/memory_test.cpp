// Accesses out of range, and pointers that are hard to follow.
#include <climits>
#include <numeric>
#include <random>

#include "support/devices.hpp"

namespace lanewise::test {
namespace {

using testing::Each;
using testing::ElementsAre;

class Memory : public DeviceTest {
 protected:
  Kernel contained(const std::string& text) { return device().compile(cuda(text), {.faults = Faults::Contain}); }

  Buffer<int> iota(std::size_t count, int first = 0) {
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), first);
    return device().upload(values);
  }
};
LANEWISE_ON_EVERY_DEVICE(Memory);

TEST_P(Memory, ConstantIndicesPastAVariableReadZero) {
  auto out = device().upload({9, 9, 9, 9, 9});
  device().run(contained(R"(
    __device__ int at(const int* p, int i) { return p[i]; }
    __global__ void k(int* out) {
      int cells[4] = {1, 2, 3, 4}, alone = 6;
      static const int table[3] = {7, 8, 9};
      auto captured = [&](int i) { return cells[i]; };
      out[0] = at(cells, 5) + 1;
      out[1] = captured(4) + 2;
      out[2] = at(table, 3) + 3;
      out[3] = at(&alone, 1) + 4;
      int sum = 0;
      for (int i = 0; i <= 4; ++i) sum += cells[i];
      out[4] = sum;
    })"),
               groups(1).block(1), out);
  EXPECT_THAT(out.download(), ElementsAre(1, 2, 3, 4, 10));
}

TEST_P(Memory, AnAccessThatTheCompilerKnowsToBeOutOfRangeIsReported) {
  const auto run = [&](const std::string& line, int first) {
    auto out = iota(4, first);
    device().run(cuda(R"(__constant__ int table[4] = {1, 2, 3, 4};
      __global__ void k(int* out) { __shared__ int tile[4]; int own[4], sum = 0;
        for (int i = 0; i < 4; ++i) own[i] = tile[i] = out[i];
        )" + line + "\nout[0] = sum; }",
                      "known.cu"),
                 groups(1).block(1), out);
    return out.download()[0];
  };
  for (const char* line : {
           "for (int i = 0; i <= 4; ++i) sum += own[i];",
           "for (int i = 0; i <= 4; ++i) sum += tile[i];",
           "for (int i = 0; i <= 4; ++i) sum += table[i];",
           "for (int i = -1; i < 4; ++i) sum += out[i];",
           "sum = own[4];",
           "sum = tile[4];",
           "sum = table[4];",
           "sum = tile[blockDim.x + 3];",
           "sum = own[out[0] | 4];",
           "if (out[3] >= 4) sum = own[out[3]];",
           "int4 copy = ((const int4*)table)[1]; sum = copy.y;",
           "sum = ((const float4*)out)[-(int)blockDim.x].y;",
           "for (int i = 0; i <= 4; ++i) sum += atomicAdd(&tile[i], 1);",
           "for (int i = 0; i <= 4; ++i) sum += atomicCAS(&own[i], 1, 2);",
           "for (int i = 0; i <= 4; ++i) own[i] = i;",
       }) {
    SCOPED_TRACE(line);
    EXPECT_ERROR(run(line, 1), Fault, "known.cu:4");
  }
  const std::string sometimes = "for (int i = 0; i < 6; ++i) if (i < out[3]) sum += own[i];";
  EXPECT_EQ(run(sometimes, 1), 10);
  EXPECT_ERROR(run(sometimes, 2), Fault, "known.cu:4", "own");
}

TEST_P(Memory, ALongStructParameterIsIndexedAtRunTime) {
  struct Table {
    double halves[20];
    int words[30];
    unsigned char bytes[16];
  } table;
  std::iota(std::begin(table.halves), std::end(table.halves), 0.5);
  std::iota(std::begin(table.words), std::end(table.words), 100);
  std::iota(std::begin(table.bytes), std::end(table.bytes), 7);
  const auto run = [&](const std::string& line, int first) {
    auto out = iota(2, first);
    device().run(cuda("struct Table { double halves[20]; int words[30]; unsigned char bytes[16]; };"
                      "__global__ void k(int* out, int n, Table table) { int& i = out[threadIdx.x];" +
                      line + "}"),
                 groups(1).block(2), out, 5, table);
    return out.download();
  };
  const std::string sum = "i = table.words[i] + 1000 * table.bytes[i] + 2 * table.halves[i];";
  EXPECT_THAT(run(sum, 14), ElementsAre(21143, 22146));
  EXPECT_ERROR(run(sum, 15), Fault, "table");
  EXPECT_THAT(run("table.words[1] = n; i = table.words[i];", 0), ElementsAre(100, 5));
  EXPECT_THAT(run("table.words[i + i] = n; i = table.words[i];", 0), ElementsAre(5, 101));
}

TEST_P(Memory, RandomIndicesOfEveryWidthStayInsideAView) {
  std::mt19937_64 random(7);
  constexpr int kSize = 37;
  for (const char* type : {"int", "unsigned", "short", "long long"}) {
    const Kernel kernel = contained(fmt::format(R"(
      __global__ void k(int* data, const long long* picks, int* seen, int shift) {{
        const {0} i = ({0})picks[threadIdx.x];
        seen[threadIdx.x] = data[({0})(i + 1)] + 1000 * (data + shift)[i];
      }})",
                                                type));
    std::vector<long long> picks{-2,      -1,      0,         kSize - 2, kSize - 1,      kSize,
                                 INT_MAX, INT_MIN, 1LL << 30, 1LL << 32, (1LL << 32) - 1};
    while (picks.size() < 64)
      picks.push_back(static_cast<long long>(random() % 60) - 10 + (random() % 4 == 0 ? 1LL << (random() % 60) : 0));
    auto seen = device().zeros<int>(picks.size());
    device().run(kernel, groups(1).block(64), iota(3 * kSize, 1 - kSize).view(kSize, kSize), device().upload(picks),
                 seen, 3);

    const auto narrow = [&](long long i) -> long long {
      return type[0] == 'i'   ? static_cast<int>(i)
             : type[0] == 'u' ? static_cast<long long>(static_cast<unsigned>(i))
             : type[0] == 's' ? static_cast<short>(i)
                              : i;
    };
    const auto at = [](long long i) { return i >= 0 && i < kSize ? static_cast<int>(i) + 1 : 0; };
    std::vector<int> expected;
    expected.reserve(picks.size());
    for (const long long pick : picks) expected.push_back(at(narrow(narrow(pick) + 1)) + 1000 * at(narrow(pick) + 3));
    EXPECT_EQ(seen.download(), expected) << type;
  }
}

TEST_P(Memory, AWildIndexThatAllThreadsShareReadsZero) {
  const Source source = cuda(R"(
    __global__ void k(const int* in, int* out, long long far, int step) {
      __shared__ int shared[4];
      int own[4] = {1, 2, 3, in[0]};
      shared[threadIdx.x] = 10;
      __syncthreads();
      int sum = far != 5 ? in[far + blockIdx.x] + in[far + 1 + blockIdx.x] : 3;
      for (int i = 0; i < in[0]; ++i) sum += in[far * i] + shared[step * i] + own[step * i];
      out[threadIdx.x] = sum;
    })");
  const Kernel kernel = device().compile(source, {.faults = Faults::Contain});
  for (const unsigned threads : {4, 1}) {
    const auto out = device().zeros<int>(threads);
    device().run(kernel, groups(1).block(threads), device().upload({3}), out, 1LL << 37, 1 << 28);
    EXPECT_THAT(out.download(), testing::Each(14));
  }
}

TEST_P(Memory, AnIndexThatWrapsIsWrittenWhereItWasChecked) {
  auto out = device().zeros<int>(4);
  device().run(contained(R"(
    __global__ void k(int* out, int i) {
      out[i] = 1;
      out[i + 0x7fffffff] = 2;
      out[i + 0x7fffffff + 2] = 3;
    })"),
               groups(1).block(1), out, INT_MIN + 2);
  EXPECT_THAT(out.download(), ElementsAre(0, 2, 0, 3));
}

TEST_P(Memory, ADroppedWriteIsNotReadBack) {
  auto data = iota(2);
  auto out = device().zeros<int>(1);
  device().run(contained("__global__ void k(int* data, int* out, int i) { data[i] = 5; *out = data[i] + 1; }"),
               groups(1).block(1), data, out, 2);
  EXPECT_EQ(out.at(0), 1);
}

TEST_P(Memory, AMisalignedVectorIsReportedAndTheDeviceWorksOn) {
  const Kernel kernel = device().compile(cuda(R"(
    __global__ void k(int* data, int at) { int4 v = *reinterpret_cast<int4*>(data + at); data[0] = v.x + v.w; })"));
  auto data = iota(16);
  device().run(kernel, groups(1).block(1), data, 1);
  EXPECT_ERROR(device().wait(), Fault, "misaligned");
  device().run(kernel, groups(1).block(1), data.view(1), 3);
  EXPECT_EQ(data.at(1), 11);
}

TEST_P(Memory, TheFirstCauseIsReportedWithItsLineAndName) {
  device().run(cuda("__global__ void k(int* out, const int* counts) {\n"
                    "  int count = counts[threadIdx.x];\n"
                    "  out[threadIdx.x] = 12 / count;\n"
                    "}"),
               groups(1).block(3), iota(3), iota(2, 1));
  EXPECT_ERROR(device().wait(), Fault, "kernel.cu:2");
}

TEST_P(Memory, WgslCanReportToo) {
  const Kernel kernel =
      device().compile(wgsl("@group(0) @binding(0) var<storage, read_write> data: array<i32>;\n"
                            "@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {\n"
                            "  data[i] = 1;\n"
                            "}"),
                       {.faults = Faults::Report});
  device().run(kernel, groups(1), iota(3));
  EXPECT_ERROR(device().wait(), Fault, "kernel.wgsl:3");
}

TEST_P(Memory, APointerMayLeadToAnyMemory) {
  auto data = iota(4, 100);
  auto out = device().zeros<int>(4);
  device().run(cuda(R"(
    __global__ void k(int* data, int* out) {
      __shared__ int shared[4];
      static const int table[4] = {30, 31, 32, 33};
      const int t = threadIdx.x;
      int own[4] = {10, 11, 12, 13};
      shared[t] = 20 + t;
      __syncthreads();
      const int* places[4] = {own, shared + 4, table, data};
      out[t] = places[t][t == 1 ? -1 : t];
    })"),
               groups(1).block(4), data, out);
  EXPECT_THAT(out.download(), ElementsAre(10, 23, 32, 103));
}

TEST_P(Memory, APointerChosenWithinAVariableSeesItsStores) {
  auto data = device().upload({3, 5});
  device().run(contained(R"(
    struct Pair { int a, b; };
    __device__ int& larger(Pair& pair) { return pair.a > pair.b ? pair.a : pair.b; }
    __global__ void k(int* data) {
      Pair pair{data[0], data[1]};
      larger(pair) += 100;
      data[0] = pair.a;
      data[1] = pair.b;
    })"),
               groups(1).block(1), data);
  EXPECT_THAT(data.download(), ElementsAre(3, 105));
}

TEST_P(Memory, StoredPointersAreCheckedAgainstTheirOwnBuffer) {
  auto a = iota(3, 10);
  auto b = iota(5, 20);
  auto rows = device().upload<std::uint64_t>({a.address(), b.address() + 4, 0});
  const Kernel kernel = device().compile(cuda("__global__ void k(int** rows, int i) { rows[threadIdx.x][i] += 100; }"));
  EXPECT_TRUE(kernel.interface().loads_pointers);
  device().run(kernel, groups(1).block(2), rows, 2);
  EXPECT_THAT(a.download(), ElementsAre(10, 11, 112));
  EXPECT_THAT(b.download(), ElementsAre(20, 21, 22, 123, 24));
  device().run(kernel, groups(1).block(2), rows, 3);
  EXPECT_ERROR(device().wait(), Fault, "out of range");
  device().run(kernel, groups(1).block(3), rows, 0);
  EXPECT_ERROR(device().wait(), Fault, "out of range");
}

TEST_P(Memory, AnAddressRoundedAsAnIntegerKeepsItsVariable) {
  auto out = device().zeros<int>(2);
  const Kernel kernel = device().compile(cuda(R"(
    __global__ void k(int* out, int skip) {
      __shared__ char arena[64];
      int* cells = (int*)(((size_t)(arena + skip) + 15) & ~size_t(15));
      cells[threadIdx.x] = (char*)cells - arena + threadIdx.x;
      __syncthreads();
      out[threadIdx.x] = cells[1 - threadIdx.x];
    })"));
  EXPECT_FALSE(kernel.interface().loads_pointers);
  device().run(kernel, groups(1).block(2), out, 3);
  EXPECT_THAT(out.download(), ElementsAre(17, 16));
}

TEST_P(Memory, CopiesAreCheckedPieceByPiece) {
  auto data = iota(300);
  device().run(contained(R"(
    struct Long { int cells[200]; };
    __global__ void k(int* data, int bytes) {
      Long copy = *(Long*)data;
      ((Long*)data)[1] = copy;
      __builtin_memmove(data + 1, data, bytes);
    })"),
               groups(1).block(1), data, 12);
  const std::vector<int> got = data.download();
  EXPECT_THAT(std::vector(got.begin(), got.begin() + 5), ElementsAre(0, 0, 1, 2, 4));
  EXPECT_EQ(got[299], 99);
}

TEST_P(Memory, OverlappingArgumentsAreRightEvenWithRestrict) {
  const Kernel kernel = device().compile(cuda(R"(
    __global__ void k(int* __restrict__ sum, const int* __restrict__ terms, int n) {
      for (int i = 0; i < n; ++i) *sum += terms[i];
    })"));
  auto terms = iota(4, 1);
  auto apart = iota(1, 3);
  device().run(kernel, groups(1).block(1), apart, terms, 4);
  device().run(kernel, groups(1).block(1), terms.view(2, 1), terms, 4);
  EXPECT_EQ(apart.at(0), 13);
  EXPECT_EQ(terms.at(2), 16);
}

TEST_P(Memory, AWarpThatSumsThroughVolatileMemoryIsRightOrRefused) {
  const auto data = iota(64);
  const auto sum = [&] {
    device().run(cuda(R"(
      __global__ void k(int* data) {
        __shared__ volatile int cells[64];
        const int t = threadIdx.x;
        cells[t] = data[t];
        __syncthreads();
        for (int gap = 32; gap > 0 && t < 32; gap /= 2) cells[t] = cells[t] + cells[t + gap];
        if (t == 0) data[0] = cells[0];
      })"),
                 groups(1).block(64), data);
  };
  if (device().info().subgroup_size < 32) {
    EXPECT_ERROR(sum(), Unsupported, "warp operations");
    return;
  }
  sum();
  EXPECT_EQ(data.download()[0], 63 * 64 / 2);
}

TEST_P(Memory, NothingIsForwardedAcrossABarrier) {
  auto cell = iota(1);
  auto out = device().zeros<int>(64);
  device().run(cuda(R"(
    __global__ void k(int* __restrict__ cell, int* __restrict__ out) {
      const int before = *cell;
      __syncthreads();
      if (threadIdx.x == 40) *cell = 5;
      __syncthreads();
      out[threadIdx.x] = *cell - before;
    })"),
               groups(1).block(64), cell, out);
  EXPECT_THAT(out.download(), Each(5));
}

TEST_P(Memory, WorkgroupMemoryThatIsOnlyPartlyWrittenStartsAtZero) {
  for (const int size : {64, 65, 1000}) {
    auto out = device().zeros<int>(50);
    device().run(wgsl(fmt::format(R"(
      @group(0) @binding(0) var<storage, read_write> out: array<i32>;
      var<workgroup> cells: array<i32, {0}>;
      @compute @workgroup_size(8, 8) fn main(@builtin(local_invocation_index) i: u32, @builtin(workgroup_id) g: vec3u) {{
        cells[i] = 1;
        workgroupBarrier();
        if i == 0 {{
          for (var j = 0; j < {0}; j++) {{ out[g.x] += cells[j]; cells[j] = 9; }}
        }}
      }})",
                                  size)),
                 groups(50), out);
    EXPECT_THAT(out.download(), Each(64)) << size;
  }
}

TEST_P(Memory, WorkgroupMemoryMayFillTheDevice) {
  const auto count =
      static_cast<int>(std::min<std::uint64_t>(device().info().limits.max_workgroup_bytes, 128 << 10) / 8);
  auto out = device().zeros<int>(2);
  device().run(cuda(fmt::format(R"(
    __global__ void k(int* out) {{
      __shared__ int fixed[{0}];
      extern __shared__ int dynamic[];
      for (int i = threadIdx.x; i < {0}; i += 64) fixed[i] = i, dynamic[i / 2] = -1;
      __syncthreads();
      if (threadIdx.x < 2) out[threadIdx.x] = fixed[threadIdx.x * ({0} - 1)] + dynamic[threadIdx.x];
    }})",
                                count)),
               groups(1).block(64).shared(2 * count), out);
  EXPECT_THAT(out.download(), ElementsAre(-1, count - 2));
}

TEST(Interface, SaysWhatTheCodeReadsAndWrites) {
  const KernelInterface interface = inspect(cuda(R"(
    __global__ void k(int* from, int* to, int* both, int* unused) { *to = *from + atomicAdd(both, 1); })"));
  std::string uses;
  for (const Parameter& parameter : interface.parameters)
    uses += fmt::format("{}{} ", parameter.read ? "r" : "-", parameter.written ? "w" : "-");
  EXPECT_EQ(uses, "r- -w rw -- ");
}

}  // namespace
}  // namespace lanewise::test
