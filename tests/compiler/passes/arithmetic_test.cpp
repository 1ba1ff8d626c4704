// What C++ leaves undefined in arithmetic and control flow.
#include <climits>
#include <cmath>

#include "support/devices.hpp"

namespace lanewise::test {
namespace {

using testing::ElementsAre;

LANEWISE_DEVICE_SUITE(DefinedBehaviour);

TEST_P(DefinedBehaviour, LongShiftsMoveEveryBitOut) {
  auto out = device().zeros<int>(6);
  device().run(cuda(R"(
    __device__ unsigned left(unsigned a, int n) { return a << n; }
    __device__ int right(int a, int n) { return a >> n; }
    __global__ void k(int* out, int n) {
      out[0] = left(5, 32) + 1;
      out[1] = left(5, n) + 2;
      out[2] = right(-5, 40);
      out[3] = right(-5, n);
      out[4] = 0xffffffffu >> n;
      out[5] = (1ull << n) >> 30;
    })"),
               groups(1).block(1), out, 33);
  EXPECT_THAT(out.download(), ElementsAre(1, 2, -1, -1, 0, 8));
}

TEST_P(DefinedBehaviour, SignedOverflowWraps) {
  auto out = device().zeros<int>(4);
  device().run(cuda(R"(
    __global__ void k(int* out, int most, int minus_one) {
      out[0] = most + 1 > most;
      out[1] = (most + 1) / minus_one;
      out[2] = (most + 1) % minus_one;
      int trips = 0;
      for (int i = most - 2; i > 0; ++i) ++trips;
      out[3] = trips;
    })"),
               groups(1).block(1), out, INT_MAX, -1);
  EXPECT_THAT(out.download(), ElementsAre(0, INT_MIN, 0, 3));
}

TEST_P(DefinedBehaviour, DivisionByAnInlinedZeroIsReportedOrContained) {
  const Source source = cuda(
      "__device__ int ratio(int a, int b) {\n"
      "  return a / b;\n"
      "}\n"
      "__global__ void k(int* out) { out[0] = ratio(out[0], 0); out[1] = 7; }");
  auto out = device().upload({12, 0});
  device().run(source, groups(1).block(1), out);
  EXPECT_ERROR(device().wait(), Fault, "kernel.cu:2");
  device().run(device().compile(source, {.faults = Faults::Contain}), groups(1).block(1), out);
  EXPECT_THAT(out.download(), ElementsAre(12, 7));
}

TEST_P(DefinedBehaviour, FloatsSaturateAndThenTruncate) {
  auto in = device().upload({1e20F, -1e20F, NAN, 300.7F});
  auto out = device().zeros<long long>(16);
  device().run(cuda(R"(
    __global__ void k(const float* in, long long* out) {
      const float x = in[threadIdx.x];
      out += 4 * threadIdx.x;
      out[0] = int(x);
      out[1] = unsigned(x);
      out[2] = (unsigned char)x;
      out[3] = (long long)x;
    })"),
               groups(1).block(4), in, out);
  EXPECT_THAT(out.download(), ElementsAre(INT_MAX, UINT_MAX, 255, LLONG_MAX, INT_MIN, 0, 0, LLONG_MIN, 0, 0, 0,
                                          LLONG_MIN, 300, 300, 44, 300));
}

TEST_P(DefinedBehaviour, MissingReturnsAndValuesAreZero) {
  auto out = device().upload({9, 9, 9, 9});
  device().run(cuda(R"(
    __device__ int sign(int x) { if (x > 0) return 1; }
    __global__ void k(int* out, int x) {
      int unset, cells[3];
      out[0] = sign(x);
      out[1] = unset;
      out[2] = cells[x + 2];
      out[3] = 5;
    })"),
               groups(1).block(1), out, -1);
  EXPECT_THAT(out.download(), ElementsAre(0, 0, 0, 5));
}

TEST_P(DefinedBehaviour, AFalseAssumptionRemovesNoCheck) {
  auto out = device().zeros<int>(2);
  device().run(cuda(R"(
    __global__ void k(int* out, int i) {
      __shared__ int cells[4];
      __builtin_assume(i >= 0 && i < 4);
      cells[i] = 1;
      __syncthreads();
      out[0] = cells[threadIdx.x];
    })"),
               groups(1).block(1), out, 1 << 20);
  EXPECT_ERROR(device().wait(), Fault, "out of range");
}

TEST_P(DefinedBehaviour, StrictFloatNeverFuses) {
  const Kernel kernel = device().compile(cuda("__global__ float k(float a, float b, float c) { return a * b + c; }"),
                                         {.strict_float = true});
  const float a = 1 + 0x1p-12F;
  EXPECT_EQ(device().call(kernel, a, a, -1 - 0x1p-11F).as<float>(), 0.0F);
}

// NVIDIA's Vulkan compiler has failed on this shape.
TEST_P(DefinedBehaviour, AThreeWayComparisonStepsAFloat) {
  auto out = device().zeros<double>(3);
  device().run(cuda(R"(
    __device__ int excess(int x, float y) { if (y >= 2147483648.f) return -1; return (x > (int)y) - (x < (int)y); }
    __global__ void k(double* out, const int* in) {
      const int x = in[threadIdx.x], over = excess(x, x);
      const bool negative = __float_as_uint(x) >> 31, up = over > 0 && negative, down = over < 0 && !negative;
      out[threadIdx.x] = __uint_as_float(__float_as_uint(x) + (up == down ? 0 : up == negative ? -1 : 1));
    })"),
               groups(1).block(3), out, device().upload({5, 16777219, -16777219}));
  EXPECT_THAT(out.download(), ElementsAre(5, 16777218, -16777218));
}

TEST(Inlining, RefusesWhatCannotBeFlattened) {
  EXPECT_ERROR(
      inspect(cuda(
          "__device__ int f(int n) {\n return n ? f(n - 1) * n : 1; }\n__global__ void k(int* o) { *o = f(*o); }")),
      Compile, "kernel.cu:2");
  EXPECT_ERROR(inspect(cuda("__device__ int f(int);\n__global__ void k(int* o) { *o = f(*o); }")), Compile, "f(int)");

  std::string doubling = "__device__ int f0(int x) { return x * x + 1; }\n";
  for (int i = 1; i <= 40; ++i)
    doubling += fmt::format("__device__ int f{0}(int x) {{ return f{1}(f{1}(x)); }}\n", i, i - 1);
  EXPECT_ERROR(inspect(cuda(doubling + "__global__ void k(int* o) { *o = f40(*o); }")), Compile, "instructions");
}

}  // namespace
}  // namespace lanewise::test
