// The library's arithmetic, against the host's.
#include <bit>
#include <cfenv>
#include <cmath>
#include <random>

#include "compiler/cuda/fixture.hpp"

namespace lanewise::test {
namespace {

LANEWISE_CUDA_SUITE(CudaNumbers, CudaTest);

TEST_P(CudaNumbers, IntegerIntrinsics) {
  check("", R"(
    assert(__clz(hide(0)) == 32 && __clzll(hide(1)) == 63 && __ffsll(hide(1ll << 40)) == 41 && __brevll(hide(1)) == 1ull << 63);
    assert(__mul24(hide(0x7fffffff), 2) == -2 && __umul24(hide(0x1000003), 2) == 6 && __mulhi(hide(-1), 5) == -1);
    assert(__umul64hi(hide(~0ull), ~0ull) == ~0ull - 1 && __mul64hi(hide(-3ll << 40), 5ll << 40) == -15ll << 16);
    assert(__hadd(hide(INT_MAX), INT_MAX) == INT_MAX && __rhadd(hide(-3), 0) == -1 && __sad(hide(-2), 3, 1) == 6);
    assert(__funnelshift_l(hide(0x80000000), 1, 33) == 3 && __funnelshift_rc(hide(1), 2, 40) == 2);
    assert(__byte_perm(hide(0x33221100), 0x77665544, 0x0572) == 0x00557722 && __fns(hide(0b101100), 0, 2) == 3);
    assert(min(hide(-1), 1u) == 1 && max(hide(size_t(2)), size_t(1)) == 2 && min(hide(2.f), 1.0) == 1 && abs(hide(-3ll)) == 3);
    assert(__vadd4(hide(0x01ff7f80), 0x01010101) == 0x02008081 && __vaddss4(hide(0x01ff7f80), 0x010101ff) == 0x02007f80);
    assert(__vsubus2(hide(0x00010005), 0x00020003) == 2 && __vcmplts4(hide(0x80017f00), 0) == 0xff000000);
    assert(__vsadu4(hide(0x0a000105), 0x00030105) == 13 && __vavgs2(hide(0xffff0001), 0) == 0xffff0001);
    assert(__vabsss4(hide(0x80ff0105)) == 0x7f010105 && __viaddmin_s32_relu(hide(-5), 1, 3) == 0 && __vimax3_s16x2(hide(0xffff0001), 2, 0x30000) == 0x30002);
    assert(__dp4a(hide(0x01ff0203), 0x04050607, 1) == 33 && __dp2a_hi(hide(0x00020003u), 0x05040000u, 0u) == 22);)");
}

TEST_P(CudaNumbers, MathThatTheLibraryDerives) {
  check("__device__ bool near(double a, double b, double bound) { return fabs(a - b) <= bound * fabs(b); }", R"(
    int exponent, quotient;
    float whole;
    assert(frexp(hide(-12.0), &exponent) == -0.75 && exponent == 4 && modff(hide(-2.25f), &whole) == -0.25f && whole == -2);
    assert(remquof(hide(-29.f), 3, &quotient) == 1 && quotient == -2 && lroundf(hide(2.5f)) == 3 && llrint(hide(2.5)) == 2);
    assert(fpclassify(hide(0.f)) == FP_ZERO && signbit(hide(-0.0)) && isinf(hide(INFINITY)) && !isfinite(hide(NAN)));
    assert(fdimf(hide(1.f), 2) == 0 && __saturatef(hide(NAN)) == 0 && near(norm3df(hide(2e30f), 3e30f, 6e30f), 7e30, 1e-6));
    assert(near(__expf(hide(1.f)), M_E, 1e-5) && near(__powf(hide(2.f), 0.5f), M_SQRT2, 1e-5));
    assert(scalblnf(hide(3.f), 2) == 12);)");
}

// Debian's lavapipe takes many seconds to build long code in double, so each function is called in one place.
TEST_P(CudaNumbers, ErrorFunctionsAndTheirInverses) {
  const std::vector<float> in{-0.999F, -0.6F, 1e-20F, 0.05F, 0.3F, 0.9F};
  const auto got = map<float>("float* out, const float* in", "out[i] = erfinvf(in[i]);", in, in.size(), 1);
  for (std::size_t i = 0; i < in.size(); ++i) EXPECT_NEAR(std::erf(got[i]) / in[i], 1, 1e-6) << in[i];
  if (device().info().kind == DeviceKind::Vulkan && !has_warps()) return;
  check("__device__ bool near(double a, double b) { return fabs(a - b) <= 2e-15 * fabs(b); }", R"(
    assert(near(normcdfinv(hide(0.975)), 1.959963984540054) && near(erfcx(hide(10.0)), 0.05614099274382259));
    assert(fabs(erfc(erfcinv(hide(1e-200))) / 1e-200 - 1) < 1e-12 && erfinvf(hide(1.f)) == INFINITY);)");
}

TEST_P(CudaNumbers, BesselFunctionsMatchTheHosts) {
  if (on(DeviceKind::Vulkan) && !has_warps()) GTEST_SKIP() << "skipped: lavapipe takes too long to build this";
  const std::vector<double> in{1e-12, 1e-8, 0.3, 2.404, 7.5, 19.9, 20.1, 300};
  const auto got = map<double>("double* out, const double* in", R"(
    const int order = i % 4 * (i % 4);
    const double x = in[i / 4];
    out[3 * i] = jn(order, -x), out[3 * i + 1] = yn(order, x), out[3 * i + 2] = cyl_bessel_i1(x);)",
                               in, 4 * in.size(), 3);
  for (std::size_t i = 0; i < got.size(); ++i) {
    const int order = static_cast<int>(i / 3 % 4 * (i / 3 % 4));
    const double x = in[i / 12];
    const double expected = i % 3 == 0 ? jn(order, -x) : i % 3 == 1 ? yn(order, x) : std::cyl_bessel_i(1.0, x);
    EXPECT_NEAR(got[i], expected, 1e-13 * std::fabs(expected) + (x > 1 ? 1e-15 : 0))
        << i % 3 << " " << order << " " << x;
  }
}

TEST_P(CudaNumbers, RandomGeneratorsSkipAsFarAsTheyStep) {
  check(R"(
    template <class State> __device__ void compare(int count) {
      State stepped, skipped;
      curand_init(42, 2, 0, &stepped);
      for (int i = 0; i < count; ++i) curand(&stepped);
      curand_init(42, 1, count, &skipped);
      skipahead_sequence(1, &skipped);
      assert(curand(&stepped) == curand(&skipped));
    })",
        R"(
    compare<curandState>(hide(1003));
    compare<curandStatePhilox4_32_10_t>(hide(1003));
    curandStatePhilox4_32_10_t zeros;
    curand_init(hide(0), 0, 0, &zeros);
    assert(curand(&zeros) == 0x6627e8d5 && sizeof zeros == 64 && sizeof(curandState) == 48);)");
}

TEST_P(CudaNumbers, RoundedOperationsNeverFuse) {
  check("",
        "const float x = hide(1 + 0x1p-12f); assert(__fmul_rn(x, x) - (1 + 0x1p-11f) == 0 && __fadd_rn(x * x, -1 - "
        "0x1p-11f) == 0);");
}

/// Random floats of every size but the subnormal ones, which some Vulkan drivers flush. Neighbours are close in size.
std::vector<float> random_floats(std::size_t count, int lowest_exponent, int highest_exponent) {
  std::mt19937 random(7);
  std::vector<float> values;
  for (int exponent = 0; values.size() < count;) {
    if (values.size() % 3 == 0) exponent = std::uniform_int_distribution(lowest_exponent, highest_exponent)(random);
    // Few digits make exact results and ties.
    const int digits = random() % 2 == 0 ? 24 : 2 + static_cast<int>(random() % 11);
    const auto fraction = static_cast<float>(random() >> (32 - digits) | 1U << (digits - 1));
    values.push_back(
        std::ldexp(random() % 2 == 0 ? fraction : -fraction, exponent - digits - static_cast<int>(random() % 3)));
  }
  return values;
}

TEST_P(CudaNumbers, DirectedRoundingMatchesTheHosts) {
  constexpr std::size_t kCount = 600;
  constexpr std::size_t kResults = 9;
  const std::vector<float> in = random_floats(3 * kCount, -30, 70);
  for (const auto& [suffix, mode] :
       {std::pair{"rn", FE_TONEAREST}, {"rz", FE_TOWARDZERO}, {"ru", FE_UPWARD}, {"rd", FE_DOWNWARD}}) {
    const std::vector<double> got = map<double>("double* out, const float* in",
                                                fmt::format(R"(
      const float x = in[3 * i], y = in[3 * i + 1], z = in[3 * i + 2];
      const double results[] = {{__fadd_{0}(x, y), __fmul_{0}(x, y), __fdiv_{0}(x, y), __fsqrt_{0}(fabsf(x)), __fmaf_{0}(x, y, z),
          __ddiv_{0}(x, y), __double2float_{0}((double)x * y), __int2float_{0}(__float_as_int(x)), (double)__float2int_{0}(fmodf(x, 1e6f))}};
      for (int k = 0; k < 9; ++k) out[9 * i + k] = results[k];)",
                                                            suffix),
                                                in, kCount, kResults);
    std::vector<double> expected;
    std::fesetround(mode);
    for (std::size_t i = 0; i < kCount; ++i) {
      const volatile float x = in[3 * i], y = in[3 * i + 1], z = in[3 * i + 2];
      expected.insert(expected.end(), {x + y, x * y, x / y, std::sqrt(std::fabs(x)), std::fma(x, y, z),
                                       static_cast<double>(x) / y, static_cast<float>(static_cast<double>(x) * y),
                                       static_cast<float>(std::bit_cast<int>(+x)), std::nearbyint(std::fmod(x, 1e6F))});
    }
    std::fesetround(FE_TONEAREST);
    const std::size_t at = std::ranges::mismatch(got, expected).in1 - got.begin();
    ASSERT_EQ(at, got.size()) << fmt::format("{} result {}: {:a}, not {:a}", suffix, at % kResults, got[at],
                                             expected[at]);
  }
}

struct Format {
  std::string name;
  int digits;
  int lowest_exponent;
  double largest;
  bool saturates;

  double round(double x) const {
    const int step = std::max(std::ilogb(x == 0 ? 1 : x), lowest_exponent) - digits + 1;
    const double rounded = std::ldexp(std::nearbyint(std::ldexp(x, -step)), step);
    return std::fabs(rounded) <= largest ? rounded : std::copysign(saturates ? largest : INFINITY, x);
  }
};

TEST_P(CudaNumbers, NarrowFloatsRoundOnce) {
  constexpr std::size_t kCount = 2000;
  const std::vector<float> in = random_floats(3 * kCount, -4, 17);
  for (const Format& format :
       {Format{"half", 11, -14, 65504, false}, Format{"__nv_bfloat16", 8, -126, 0x1.fep127, false},
        Format{"__nv_fp8_e4m3", 4, -6, 448, true}, Format{"__nv_fp8_e5m2", 3, -14, 57344, true}}) {
    const std::string arithmetic =
        "const H a = in[3 * i] / 64, b = in[3 * i + 1] / 64, c = in[3 * i + 2] / 64;\n"
        "out[5 * i + 2] = a + b; out[5 * i + 3] = __hdiv(a, 3); out[5 * i + 4] = __hfma(a, b, c);";
    const std::vector<float> got = map<float>("float* out, const float* in", "using H = " + format.name + R"(;
      out[5 * i] = (float)H(in[3 * i]);
      out[5 * i + 1] = (float)H(in[3 * i] * (1 + 0x1p-40));)" + (format.saturates ? "" : arithmetic),
                                              in, kCount, 5);
    for (std::size_t i = 0; i < kCount; ++i) {
      const double x = in[3 * i], a = format.round(x / 64), b = format.round(in[3 * i + 1] / 64),
                   c = format.round(in[3 * i + 2] / 64);
      const double exact[] = {x, x * (1 + 0x1p-40), a + b, a / 3, a * b + c};
      for (std::size_t k = 0; k < (format.saturates ? 2 : 5); ++k) {
        if (on(DeviceKind::Vulkan) && std::fabs(exact[k]) < 0x1p-14) continue;
        ASSERT_EQ(got[5 * i + k], format.round(exact[k])) << format.name << " result " << k << " of " << x;
      }
    }
  }
}

TEST_P(CudaNumbers, NarrowPairsAndConversions) {
  check("", R"(
    const half2 a = __floats2half2_rn(hide(1.5f), -2), b = __half2half2(hide(4));
    assert(__hbeq2(a * b + a, make_half2(7.5f, -10)) && __high2float(__habs2(a)) == 2 && __hlt2_mask(a, -a) == 0xffff0000);
    assert(__half_as_ushort(__float2half_rd(hide(-1.0001f))) == 0xbc01 && __float2half_rz(hide(1e9f)) == half(65504));
    assert(__half2short_rn(half(hide(60000))) == 32767 && __half2int_ru(a.x) == 2 && hsqrt(b.x) == half(2));
    assert(__hisnan(__hmax_nan(a.x, half(hide(NAN)))) && __hmax(a.x, half(hide(NAN))) == a.x && __hisinf(-half(hide(1e9))) == -1);
    const float2 wide = __bfloat1622float2(__hsub2(__float2bfloat162_rn(hide(257.f)), __nv_bfloat162(1, 2)));
    assert(wide.x == 255 && wide.y == 254 && __bfloat16_as_ushort(__int2bfloat16_ru(hide(257))) == 0x4381);
    __shared__ volatile half cell;
    cell = a.x;
    const half copy = cell;
    assert(copy == a.x && (float)cell == 1.5f);
    const float4 bytes = float4(__nv_fp8x4_e4m3(make_float4(hide(1.f), -2, 1000, 0.26f)));
    assert(bytes.y == -2 && bytes.z == 448 && bytes.w == 0.25f && __hcmadd(a, a, b) == half2(2.25f, -2));
    const cuComplex z = cuCdivf(make_cuComplex(hide(-5), 10), make_cuComplex(1, 2));
    assert(fabsf(cuCabsf(z) - 5) < 1e-5f && fabsf(cuCrealf(z) - 3) < 1e-5f);)");
}

}  // namespace
}  // namespace lanewise::test
