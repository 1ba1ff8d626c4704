// Code that rests on what a launch tells the compiler must act as the plain code does.
#include <climits>
#include <numeric>
#include <random>

#include "core/range_proof.hpp"
#include "support/devices.hpp"

namespace lanewise::test {
namespace {

using testing::ElementsAre;

TEST(Reciprocals, DivideExactly) {
  std::mt19937 random(1);
  for (int round = 0; round < 20000; ++round) {
    const std::uint32_t power = 1U << random() % 32;
    const std::uint32_t divisor =
        std::clamp<std::uint32_t>(round % 2 == 0 ? power + random() % 3 - 1 : random() % power, 1, INT32_MAX);
    const Reciprocal reciprocal = Reciprocal::of(divisor);
    const std::uint32_t last = UINT32_MAX / divisor * divisor;
    for (const std::uint64_t n : {0U, divisor - 1, divisor, last - 1, last, UINT32_MAX, std::uint32_t(random())})
      ASSERT_EQ((n + (n * reciprocal.multiplier >> 32)) >> reciprocal.shift, n / divisor) << n << " / " << divisor;
  }
}

LANEWISE_DEVICE_SUITE(LaunchTime);

TEST_P(LaunchTime, DivisionsFollowTheirArgumentsFromLaunchToLaunch) {
  const Kernel kernel = device().compile(cuda(R"(
    __global__ void k(const int* values, long long* out, int d, long long wide) {
      const int t = threadIdx.x, x = values[t];
      const long long results[] = {x / d, x % d, unsigned(x) / d, unsigned(x) % (d + 1u), t * 999 / d, t * 999 % d,
                                   t * 999LL / wide, x % wide};
      for (int i = 0; i < 8; ++i) out[8 * t + i] = results[i];
    })"));
  const std::vector<int> values{0, 1, -1, 7, -7, 1000003, -1000003, INT_MAX, INT_MIN};
  const auto out = device().zeros<std::int64_t>(8 * values.size());
  for (const int d : {7, 1, 64, 1000, INT_MAX, -3, INT_MIN, 3}) {
    const std::int64_t wide = d == 1000 ? (1LL << 32) + 5 : d;
    device().run(kernel, groups(1).block(values.size()), device().upload(values), out, d, wide);
    std::vector<std::int64_t> expected;
    for (int t = 0; const int x : values) {
      const auto bits = static_cast<unsigned>(x);
      expected.insert(expected.end(),
                      {x / d, x % d, bits / d, bits % (d + 1U), t * 999 / d, t * 999 % d, t * 999LL / wide, x % wide});
      ++t;
    }
    EXPECT_EQ(out.download(), expected) << "d = " << d;
  }
  EXPECT_ERROR(device().run(kernel, groups(1).block(2), device().upload(values), out, 0, 1).wait(), Fault, "by zero");
}

TEST_P(LaunchTime, AUniformDividesAsWgslSays) {
  const Kernel kernel = device().compile(wgsl(R"(
    @group(0) @binding(0) var<storage, read_write> out: array<u32>;
    @group(0) @binding(1) var<uniform> size: vec2u;
    @compute @workgroup_size(1) fn main() { out[1] = out[0] / (size.x * size.y); out[2] = out[0] % size.y; })"));
  const auto out = device().upload({100U, 0U, 0U});
  const auto run = [&](const Argument& size) {
    device().run(kernel, groups(1), out, size);
    return out.download();
  };
  EXPECT_THAT(run(std::array{2U, 3U}), ElementsAre(100, 16, 1));
  EXPECT_THAT(run(std::array{1U, 7U}), ElementsAre(100, 14, 2));
  EXPECT_THAT(run(std::array{5U, 0U}), ElementsAre(100, 100, 0));
  EXPECT_THAT(run(device().upload({3U, 11U})), ElementsAre(100, 3, 1));
}

TEST_P(LaunchTime, AnIndexIntoAMovedPointerNeverWrapsIntoRange) {
  const Source source = cuda(R"(
    struct Cell { int a, b, c; };
    __global__ void k(const Cell* cells, const int* picks, int* out, long long first) {
      const Cell* row = cells + first;
      const int t = threadIdx.x;
      out[2 * t] = row[picks[t]].b;
      out[2 * t + 1] = row[unsigned(picks[t])].c;
    })");
  const Kernel kernel = device().compile(source, {.faults = Faults::Contain});
  const auto cells = device().upload({0, 1, 2, 10, 11, 12, 20, 21, 22}).as({});
  const auto picks = device().upload({-2, -1, 0, 1, 2, INT_MAX, INT_MIN});
  const auto out = device().zeros<int>(14);
  const auto run = [&](const AnyBuffer& table, std::int64_t first) {
    device().run(kernel, groups(1).block(7), table, picks, out, first);
    return out.download();
  };
  EXPECT_THAT(run(cells, 1), ElementsAre(0, 0, 1, 0, 11, 12, 21, 22, 0, 0, 0, 0, 0, 0));
  EXPECT_THAT(run(cells, 1LL << 31), ElementsAre(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0));
  EXPECT_THAT(run(cells, INT_MIN), ElementsAre(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2));
  EXPECT_THAT(run(cells, 1LL << 32), testing::Each(0));
  EXPECT_ERROR(device().run(source, groups(1).block(2), cells, picks, out, 1).wait(), Fault, "kernel.cu:6");
}

TEST_P(LaunchTime, AGridStrideLoopGoesRoundOnlyWhenTheGridIsTooSmall) {
  const Kernel kernel = device().compile(cuda(R"(
    __global__ void k(int* data, int n) {
      int trips = 0;
      for (int i = global_id_x; i < n; i += blockDim.x * gridDim.x) data[i] = ++trips;
    })"));
  const auto data = device().zeros<int>(6);
  device().run(kernel, groups(2).block(2), data, 4);
  EXPECT_THAT(data.download(), ElementsAre(1, 1, 1, 1, 0, 0));
  device().run(kernel, groups(2).block(2), data, 5);
  EXPECT_THAT(data.download(), ElementsAre(1, 1, 1, 1, 2, 0));
}

TEST_P(LaunchTime, RowsWhosePitchIsAQuotientNeedNotStayAligned) {
  const Kernel kernel = device().compile(cuda(R"(
    __global__ void k(const int* data, int* sums, int size, int rows) {
      const int* row = data + threadIdx.x * (size / rows);
      sums[threadIdx.x] = row[0] + row[1] + row[2] + row[3];
    })"));
  const auto data = device().upload({1, 2, 3, 4, 5, 6, 7, 8, 9, 10});
  const auto sums = device().zeros<int>(2);
  device().run(kernel, groups(1).block(2), data, sums, 8, 2);
  EXPECT_THAT(sums.download(), ElementsAre(10, 26));
  device().run(kernel, groups(1).block(2), data, sums, 10, 2);
  EXPECT_THAT(sums.download(), ElementsAre(10, 30));
}

TEST_P(LaunchTime, AStencilsTapsStayWhereTheyAreAtItsEdges) {
  const Kernel kernel = device().compile(cuda(R"(
    __global__ void k(const short* in, int* out, int width, int height) {
      const int x = threadIdx.x, y = threadIdx.y;
      int sum = 0;
      for (int dy = -1; dy <= 1; ++dy) {
        for (int dx = 2; dx >= -2; --dx) {
          if (x + dx < 0 || x + dx >= width || y + dy < 0 || y + dy >= height) continue;
          sum = sum * 3 + in[(y + dy) * width + x + dx];
        }
      }
      out[y * width + x] = sum;
    })"));
  constexpr int kWidth = 7;
  constexpr int kHeight = 3;
  std::vector<std::int16_t> in(kWidth * kHeight);
  std::iota(in.begin(), in.end(), 1);
  std::vector<int> expected(in.size());
  for (int at = 0; at < kWidth * kHeight; ++at) {
    for (int y = std::max(at / kWidth - 1, 0); y <= std::min(at / kWidth + 1, kHeight - 1); ++y) {
      for (int x = std::min(at % kWidth + 2, kWidth - 1); x >= std::max(at % kWidth - 2, 0); --x)
        expected[at] = expected[at] * 3 + in[y * kWidth + x];
    }
  }
  const auto out = device().zeros<int>(in.size());
  device().run(kernel, groups(1).block(kWidth, kHeight), device().upload(in), out, kWidth, kHeight);
  EXPECT_EQ(out.download(), expected);
}

TEST_P(LaunchTime, AFaultInALoopOutlivesLaterTripsAndYieldsToAnEarlierLine) {
  const Kernel kernel = device().compile(cuda(R"(__global__ void k(const int* next, int* out, int start, int trips) {
      int at = next[start];
      #pragma unroll 1
      for (int i = 0; i < trips; ++i) at = next[at];
      *out = at;
    })"));
  const auto next = device().upload({1, 2, 9});
  const auto out = device().zeros<int>(1);
  device().run(kernel, groups(1).block(1), next, out, 0, 2).wait();
  EXPECT_ERROR(device().run(kernel, groups(1).block(1), next, out, 0, 5).wait(), Fault, "kernel.cu:4");
  EXPECT_ERROR(device().run(kernel, groups(1).block(1), next, out, 7, 5).wait(), Fault, "kernel.cu:2");
}

/// The counter's type and the test, as a kernel spells them and as a function here.
template <typename T>
void expect_same_trips(const Device& device, const char* type, const char* test, auto goes_on) {
  const Kernel kernel = device.compile(cuda(fmt::format(R"(
    __global__ void k(const unsigned* table, unsigned* out, {0} first, {0} step, {0} bound) {{
      unsigned hash = 0;
      {0} i = first + threadIdx.x;
      #pragma unroll 4
      for (; i {1} bound; i += step) hash = hash * 31 + table[i & 3] + i;
      out[threadIdx.x] = hash ^ i;
    }})",
                                                        type, test)));
  const std::array table{5U, 6U, 7U, 8U};
  const auto out = device.zeros<unsigned>(16);
  constexpr T kLeast = std::numeric_limits<T>::min();
  constexpr T kMost = std::numeric_limits<T>::max();
  for (const auto& [first, step, bound] : std::vector<std::array<T, 3>>{
           {0, 3, 40}, {0, 1, 9}, {kLeast, 7, kLeast + 10}, {kMost - 90, 9, kMost - 20}, {0, kMost / 3, kMost / 2}}) {
    device.run(kernel, groups(1).block(16), device.upload(table), out, first, step, bound);
    std::vector<unsigned> expected;
    for (T thread = 0; thread < 16; ++thread) {
      unsigned hash = 0;
      T i = first + thread;
      for (; goes_on(i, bound); i += step) hash = hash * 31 + table[i & 3] + static_cast<unsigned>(i);
      expected.push_back(hash ^ static_cast<unsigned>(i));
    }
    EXPECT_EQ(out.download(), expected) << type << ": " << first << " by " << step << " to " << bound;
  }
}

TEST_P(LaunchTime, ALoopWhoseStepIsAnArgumentMakesTheSameTripsUnrolled) {
  expect_same_trips<int>(device(), "int", "<", std::less());
  expect_same_trips<unsigned>(device(), "unsigned", "<=", std::less_equal());
  expect_same_trips<std::int64_t>(device(), "long long", "<", std::less());
}

}  // namespace
}  // namespace lanewise::test
