#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>

#include "compiler/targets/spirv/harness.hpp"

namespace lanewise::test {
namespace {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using u128 = unsigned __int128;
using i128 = __int128;

/// An expression of `a` and `b`, as CUDA text and as the host computes it.
template <typename T>
struct Case {
  const char* text;
  u64 (*expected)(T a, T b);
};

#define CASE_AS(text, ...) \
  {text, []([[maybe_unused]] auto a, [[maybe_unused]] auto b) { return static_cast<u64>(__VA_ARGS__); }}
#define CASE(...) CASE_AS(#__VA_ARGS__, __VA_ARGS__)

class SpirvArithmetic : public SpirvTest {
 protected:
  /// Tries each case on each pair of `values`.
  template <typename T>
  void check(const char* type, const std::vector<T>& values, const std::vector<Case<T>>& cases,
             const CompileOptions& options = {}) {
    const std::size_t row = 2 + cases.size();
    std::string text = fmt::format(R"(
      using u8 = unsigned char; using u16 = unsigned short; using u32 = unsigned; using u64 = unsigned long long;
      using i8 = signed char; using i16 = short; using i32 = int; using i64 = long long;
      using u128 = unsigned __int128; using i128 = __int128;
      __global__ void test(u64* data) {{
        data += {1} * (blockIdx.x * blockDim.x + threadIdx.x);
        const {0} a = *({0}*)&data[0], b = *({0}*)&data[1];
    )",
                                   type, row);
    for (std::size_t i = 0; i < cases.size(); ++i) text += fmt::format("data[{}] = {};\n", 2 + i, cases[i].text);

    const auto count = static_cast<u32>(values.size());
    std::vector<u64> data(count * count * row);
    for (u32 i = 0; i < count * count; ++i) {
      std::memcpy(&data[i * row], &values[i / count], sizeof(T));
      std::memcpy(&data[i * row + 1], &values[i % count], sizeof(T));
    }
    data = run(cuda(text + "}"), {count, count}, data, options);
    for (std::size_t c = 0; c < cases.size(); ++c) {
      for (u32 i = 0; i < count * count; ++i) {
        const T a = values[i / count];
        const T b = values[i % count];
        if (data[i * row + 2 + c] == cases[c].expected(a, b)) continue;
        ADD_FAILURE() << cases[c].text << " of " << a << " and " << b << " is " << data[i * row + 2 + c] << ", not "
                      << cases[c].expected(a, b);
        break;
      }
    }
  }

  void check_integers(const std::vector<Case<u64>>& cases) {
    std::vector<u64> values{0,      1,          2,          7,          0x7f,       0x80,  0xff,
                            0x8000, 0x7fffffff, 0x80000000, 1ULL << 32, 1ULL << 63, ~0ULL, ~6ULL};
    std::mt19937_64 random(1);
    while (values.size() < 24) values.push_back(random() >> values.size() % 3 * 13);
    check("u64", values, cases);
  }
};

INSTANTIATE_TEST_SUITE_P(, SpirvArithmetic, testing::Values("native"), [](const auto& test) { return test.param; });

TEST_P(SpirvArithmetic, NarrowIntegersWrapAndExtend) {
  check_integers({
      CASE(u8(u8(a) + u8(b))),
      CASE(i8(i8(a) * i8(b))),
      CASE(i16(i16(a) >> (b & 15))),
      CASE(u16(u16(a) << (b & 15))),
      CASE(i8(a) < i8(b)),
      CASE(u16(a) < u16(b)),
      CASE(u8(u8(a) / u8(b | 1))),
      CASE(i16(i16(a) / i16((b & 0xfff0) | 2))),
      CASE(i8(a) < i8(b) ? i8(a) : i8(b)),
      CASE(u8(i8(a) < 0 ? -i8(a) : i8(a))),
      CASE((a & 1) != (b & 1)),
      CASE(-i64(a < b)),
      CASE(u32(float(i8(a)) + 200)),
  });
}

TEST_P(SpirvArithmetic, RemaindersKeepTheDividendsSign) {
  check_integers({CASE(i32(a) % i32((b & ~1) | 2)), CASE(i64(a) % i64((b & ~1) | 2)), CASE(i32(a) % 7),
                  CASE(i32(a) % -8), CASE(i64(a) / i64((b & ~1) | 2)), CASE(a % (b | 1))});
}

TEST_P(SpirvArithmetic, IntegersOfOver64Bits) {
  check_integers({
      CASE(u128(a) * b >> 64),
      CASE(i128(i64(a)) * i64(b) >> 64),
      CASE((u128(a) << 64 | b) >> (b & 127)),
      CASE(i128(u128(a) << 64 | b) >> (b & 127)),
      CASE((u128(a) << (b & 127)) >> 64),
      CASE((u128(a) * a + u128(b) * b) >> 60),
      CASE((u128(a) * a - u128(b) * b) >> 40),
      CASE(i128(u128(a) << 64 | b) < i128(i64(b)) * 3),
      CASE(u128(a) * b % (b ^ a ^ 12345)),
      CASE((u128(a) << 50) / (u128(b) * 5 + 1)),
  });
}

TEST_P(SpirvArithmetic, IdiomsThatTheOptimizerTurnsIntoIntrinsics) {
  check_integers({
      CASE(a << (b & 63) | a >> (-b & 63)),
      CASE(u32(a) >> (b & 31) | u32(a) << (-b & 31)),
      CASE(a << 13 | b >> 51),
      CASE(a > b ? a - b : 0),
      CASE(a + b < a ? ~0ULL : a + b),
      CASE((a > b) - (a < b)),
      CASE((i32(a) > i32(b)) - (i32(a) < i32(b))),
      CASE(__builtin_bswap64(a)),
      CASE(__builtin_bswap16(a)),
      CASE(__builtin_popcountll(a)),
      CASE(a == 0 ? 64 : __builtin_clzll(a)),
      CASE(a == 0 ? 64 : __builtin_ctzll(a)),
      CASE(__builtin_popcount(u8(a))),
      CASE(u16(a) == 0 ? 16 : __builtin_ctz(u16(a))),
      CASE([=] {
        u64 r;
        return __builtin_mul_overflow(a, b, &r);
      }()),
  });
  check_integers({
      CASE([=] {
        i64 r;
        return __builtin_mul_overflow(i64(a), i64(b), &r);
      }()),
      CASE([=] {
        i32 r;
        return __builtin_add_overflow(i32(a), i32(b), &r);
      }()),
      CASE([=] {
        i16 r;
        return __builtin_sub_overflow(i16(a), i16(b), &r);
      }()),
      CASE([=] {
        i32 r = i16(a) + i16(b);
        return i16(r > 32767 ? 32767 : r < -32768 ? -32768 : r);
      }()),
      CASE([=] {
        i32 r = i8(a) - i8(b);
        return i8(r > 127 ? 127 : r < -128 ? -128 : r);
      }()),
      CASE([=] {
        u32 sum = 0;
        for (u32 i = 0; i < u8(a); ++i) sum += i * i;
        return sum;
      }()),
      CASE([=] {
        u64 sum = 0;
        for (u64 i = 0; i < u8(a); ++i) sum += i * b;
        return sum;
      }()),
      CASE_AS("__brevll(a)",
              [=] {
                u64 r = 0;
                for (int i = 0; i < 64; ++i) r |= (a >> i & 1) << (63 - i);
                return r;
              }()),
  });
}

template <typename Whole>
Whole saturate(float x) {
  if (std::isnan(x)) return 0;
  using Limits = std::numeric_limits<Whole>;
  return x >= std::ldexp(1.0, Limits::digits) ? Limits::max()
         : x <= Limits::min()                 ? Limits::min()
                                              : static_cast<Whole>(x);
}

u32 bits(float x) { return std::bit_cast<u32>(x); }

const std::vector<float> kFloats{0.F,   -0.F,   0.5F,      -0.49999997F, 1.F,          -1.5F, 2.5F,
                                 7.F,   49.F,   8388609.F, 1e8F,         2147483648.F, -3e9F, 5e9F,
                                 1e19F, -1e30F, INFINITY,  -INFINITY,    NAN};

TEST_P(SpirvArithmetic, FloatsSaturateAndKeepTheirSpecialValues) {
  check<float>("float", kFloats,
               {
                   CASE_AS("i32(a)", saturate<i32>(a)),
                   CASE_AS("u32(a)", saturate<u32>(a)),
                   CASE_AS("a != a ? 0 : i64(a)", saturate<i64>(a)),
                   CASE_AS("a != a ? 0 : u64(a)", saturate<u64>(a)),
                   CASE(a < b),
                   CASE(!(a < b)),
                   CASE(!(a >= b)),
                   CASE(a != b),
                   CASE(a == b),
                   CASE(a < b || a > b),
                   CASE(__builtin_isunordered(a, b)),
                   CASE(!__builtin_isfinite(a)),
                   CASE(!__builtin_isnormal(a)),
                   CASE(a - a == 0),
                   CASE(a * 0 == 0),
                   CASE((a + b) - b == a),
                   CASE(fminf(a, b) == a),
                   CASE(fmaxf(a, b) == b),
                   CASE_AS("a != a ? 0 : __float_as_uint(a + 0.f)", std::isnan(a) ? 0 : bits(a + 0.F)),
                   CASE_AS("a != a ? 0 : __float_as_uint(roundf(a))", std::isnan(a) ? 0 : bits(std::round(a))),
                   CASE_AS("__float_as_uint(copysignf(2, a))", bits(std::copysign(2.F, a))),
               });
}

TEST_P(SpirvArithmetic, ExactQuotientsAndRootsAreExact) {
  std::vector<float> values;
  for (int i = 1; i < 200; i += 3) values.push_back(static_cast<float>(i));
  check<float>("float", values, {CASE(a * b / b == a), CASE(sqrtf(a * a) == a)});
  check<float>("float", kFloats,
               {CASE(a / b == 0 && b * b > 1e20F && a * a < 100), CASE(a / b > 3e38F), CASE(a / b != a / b),
                CASE(sqrtf(a) > 2)});
}

TEST_P(SpirvArithmetic, StrictFloatGivesTheHostsBits) {
  std::mt19937 random(2);
  std::vector<float> values(40);
  for (float& value : values) value = std::uniform_real_distribution(0.1F, 9.F)(random);
  check<float>(
      "float", values,
      {CASE_AS("__float_as_uint(a * b - 7)",
               [=] {
                 const volatile float product = a * b;
                 return bits(product - 7);
               }()),
       CASE_AS("__float_as_uint(a / b)", bits(a / b)), CASE_AS("__float_as_uint(sqrtf(a))", bits(std::sqrt(a)))},
      {.strict_float = true});
}

}  // namespace
}  // namespace lanewise::test
