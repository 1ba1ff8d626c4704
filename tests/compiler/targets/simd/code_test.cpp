// What LLVM's back ends and the linker need help with.
#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cmath>
#include <future>

#include "compiler/targets/simd/fixture.hpp"

namespace lanewise::test {
namespace {

using Code = CpuTest;

TEST_F(Code, HalfFunctionsNeedNoLibrary) {
  const auto values = device().upload(table(32, [](Word t) { return static_cast<float>(t) - 10.5F; }));
  device().run(device().compile(wgsl(R"(
    @group(0) @binding(0) var<storage, read_write> values: array<f32>;
    @compute @workgroup_size(32) fn main(@builtin(local_invocation_index) t: u32) {
      let x = f16(values[t]);
      values[t] = f32(max(floor(x), f16(values[12])) + subgroupMin(x));
    })")),
               groups(1), values);
  EXPECT_EQ(values.download(), table(32, [](Word t) { return std::max(static_cast<float>(t) - 11, 1.5F) - 10.5F; }));
}

TEST_F(Code, SinesAreRightWithOrWithoutAFusedMultiply) {
  const auto angles = table(64, [](Word t) { return 1000.25 * t * t; });
  const auto values = device().upload(angles);
  device().run(device().compile(cuda(R"(__global__ void sines(double* x) {
    x[threadIdx.x] = sin(x[threadIdx.x]) + 4 * double(sinf(x[threadIdx.x]));
  })")),
               groups(1).block(64), values);
  const std::vector<double> got = values.download();
  for (Word t = 0; t < 64; ++t) EXPECT_NEAR(got[t], 5 * std::sin(angles[t]), 1e-6) << t;
}

TEST_F(Code, LanesThatAreOffDoNotTrapInADivision) {
  const auto values = device().upload(table(40, [](Word t) { return t % 3 * (std::int64_t{1} << 33); }));
  device().run(device().compile(cuda(R"(__global__ void divide(long long* x) {
    long long own = x[threadIdx.x];
    if (own != 0) x[threadIdx.x] = (1ll << 40) / own + 12 / int(threadIdx.x % 3) + __umul64hi(own, own);
  })")),
               groups(1).block(40), values);
  EXPECT_EQ(values.download(),
            table(40, [](Word t) { return std::array<std::int64_t, 3>{0, 128 + 12 + 4, 64 + 6 + 16}[t % 3]; }));
}

TEST_F(Code, ASharedDivisorGivesExactQuotients) {
  const Kernel kernel = device().compile(cuda(R"(__global__ void divide(const unsigned* in, uint2* out, unsigned by) {
    unsigned t = threadIdx.x;
    out[t] = make_uint2(in[t] / by, int(in[t]) % int(by));
  })"));
  for (const Word by : {1U, 3U, 7U, 49U, 641U, 65537U, 0x7fffffffU, 0x80000000U, 0xfffffffdU}) {
    // Each side of the multiples that are nearest to zero, and to either end of both ranges.
    const Words in = table(120, [&](Word t) {
      const Word ends[] = {0, ~0U / by * by, INT32_MAX / by * by, -(INT32_MAX / by * by)};
      return ends[t % 4] + (t / 4 % 10 - 5) * by + t / 40 - 1;
    });
    const auto out = device().zeros<Word>(240);
    device().run(kernel, groups(1).block(120), device().upload(in), out, by);
    EXPECT_EQ(out.download(), table(240,
                                    [&](Word i) {
                                      return i % 2 == 0 ? in[i / 2] / by
                                                        : Word(static_cast<int>(in[i / 2]) % static_cast<int>(by));
                                    }))
        << by;
  }
}

TEST_F(Code, ALengthIsComparedExactlyWithoutItsRoot) {
  const Kernel kernel =
      device().compile(cuda(R"(__global__ void compare(const float* in, unsigned* out, float bound, int n) {
    for (int i = threadIdx.x; i < n; i += 32) {
      float root = sqrtf(fabsf(in[i]));
      out[i] = (root < bound) + 2 * (root <= bound) + 4 * (bound < root) + 8 * !(root < bound * 1.5f);
    }
  })"));
  const auto out = device().zeros<Word>(16);
  std::vector<float> bounds{0, -1, NAN, INFINITY, 1, 0x1p64F, 0x1.fffffep63F, 1e30F, 1e-21F, 3e-23F, 1e-30F};
  for (Word step = 0; step < 200; ++step) bounds.push_back(1.38F + 0.0031F * static_cast<float>(step));
  for (const float bound : bounds) {
    auto in = table(13, [&](Word i) { return std::bit_cast<float>(std::bit_cast<Word>(bound * bound) + i - 6); });
    in.insert(in.end(), {0, NAN, INFINITY});
    device().run(kernel, groups(1).block(32), device().upload(in), out, bound, 16);
    ASSERT_EQ(out.download(), table(16,
                                    [&](Word i) {
                                      const float root = std::sqrt(std::abs(in[i]));
                                      return Word((root < bound) + 2 * (root <= bound) + 4 * (bound < root) +
                                                  8 * !(root < bound * 1.5F));
                                    }))
        << bound;
  }
}

TEST_F(Code, FunctionsOfArgumentsAreWorkedOutForEachLaunch) {
  const Kernel kernel = device().compile(cuda(R"(__global__ void wave(float* out, float time) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < 3; ++k) {
      sum += sinf(time + k) * i;
      __syncthreads();
    }
    out[i] = i % 2 && cos(double(time)) > 0 ? sum : expf(time);
  })"));
  const auto out = device().zeros<float>(400);
  for (const float time : {0.5F, 2.F, -1.F}) {
    device().run(kernel, groups(10).block(40), out, time);
    const float slope = std::sin(time) + std::sin(time + 1) + std::sin(time + 2);
    EXPECT_THAT(out.download(), testing::Pointwise(testing::FloatNear(1e-3F), table(400, [&](Word i) {
                                                     return i % 2 != 0 && std::cos(time) > 0
                                                                ? slope * static_cast<float>(i)
                                                                : std::exp(time);
                                                   })));
  }
}

TEST_F(Code, ASumInMemoryIsDroppedOnlyWhereItIsOutOfRange) {
  const auto sums = device().upload(Words(21, 1));
  device().run(device().compile(cuda(R"(__global__ void add(unsigned* sums, unsigned n) {
    for (unsigned k = 0; k < n; ++k) sums[threadIdx.x] += k * k;
  })"),
                                {.faults = Faults::Contain}),
               groups(1).block(64), sums.view(0, 20), 4U);
  EXPECT_EQ(sums.download(), table(21, [](Word t) { return t < 20 ? 15U : 1U; }));
}

TEST_F(Code, NothingIsTouchedBeyondABuffer) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::shared_ptr<void> pages(mmap(nullptr, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                                    [=](void* start) { munmap(start, 3 * page); });
  const Word count = page / sizeof(Word);
  Word* middle = static_cast<Word*>(pages.get()) + count;
  ASSERT_EQ(mprotect(middle, page, PROT_READ | PROT_WRITE), 0);
  std::fill_n(middle, count, 1);
  const Word invocations = count + 64;
  const auto out = device().zeros<Word>(invocations);
  device().run(device().compile(cuda(R"(__global__ void read(const unsigned* in, unsigned* out, int pitch) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i - 5] + in[3 * i + 1] + in[pitch * i - 2] + in[pitch * i - 1] + in[pitch * i];
  })"),
                                {.faults = Faults::Contain}),
               groups(invocations / 64).block(64), device().wrap(middle, count, pages), out, 1);
  EXPECT_EQ(out.download(), table(invocations, [&](Word i) {
              return Word((i - 5 < count) + (3 * i + 1 < count) + (i - 2 < count) + (i - 1 < count) + (i < count));
            }));
}

TEST_F(Code, AnIndexThatWrapsRoundWithinAGangIsChecked) {
  const auto out = device().zeros<Word>(64);
  device().run(device().compile(wgsl(R"(
    @group(0) @binding(0) var<storage, read> start: array<u32>;
    @group(0) @binding(1) var<storage, read_write> out: array<u32>;
    @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) t: u32) { out[start[0] + t] = t; })")),
               groups(1), device().upload(Words{0xfffffffb}), out);
  EXPECT_EQ(out.download(), table(64, [](Word i) { return i < 59 ? i + 5 : 0; }));
}

TEST_F(Code, ArmCodeLinksWithNoLibrary) {
  const Source source = cuda(R"(__global__ void mix(double* x, long long* n, float* sum) {
    __shared__ float tile[64];
    tile[threadIdx.x % 64] = sin(x[threadIdx.x]) + n[threadIdx.x] / n[0];
    __syncthreads();
    atomicAdd(sum, __shfl_xor_sync(~0u, tile[n[threadIdx.x]], 1));
  })");
  constexpr std::size_t kMachineOffset = 18;
  constexpr unsigned char kAarch64 = 183;
  const std::string code = Package::compile(source, {"cpu:aarch64"}).code("cpu:aarch64");
  EXPECT_EQ(static_cast<unsigned char>(code.at(kMachineOffset)), kAarch64);
}

TEST_F(Code, AKernelThatNeverEndsCompiles) {
  const Source source = wgsl("@compute @workgroup_size(1) fn main() { var i: i32; for (; i < 4;) {} }");
  EXPECT_THAT(Package::compile(source, {"cpu"}).code("cpu"), testing::StartsWith("\177ELF"));
}

TEST_F(Code, ManyThreadsLinkAndLoadAtOnce) {
  const auto run = [&](Word number) {
    const auto out = device().zeros<Word>(1);
    const std::string text = fmt::format(
        "@group(0) @binding(0) var<storage, read_write> out: u32;"
        "@compute @workgroup_size(1) fn main() {{ out = {}u; }}",
        number);
    device().run(device().compile(wgsl(text)), groups(1), out);
    return out.download()[0];
  };
  auto results = table(8, [&](Word number) { return std::async(std::launch::async, run, number); });
  for (Word number = 0; number < results.size(); ++number) EXPECT_EQ(results[number].get(), number);
}

}  // namespace
}  // namespace lanewise::test
