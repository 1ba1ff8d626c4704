// <cstdint>, <cmath>, <cstdlib>, <cstring>, <limits> and <bit>
namespace std {

enum class byte : unsigned char {};

#define LW_IMPORT(first, second) \
  using ::first;                 \
  using ::second;
LW_IMPORT(int8_t, uint8_t);
LW_IMPORT(int16_t, uint16_t);
LW_IMPORT(int32_t, uint32_t);
LW_IMPORT(int64_t, uint64_t);
LW_IMPORT(intptr_t, uintptr_t);
LW_IMPORT(intmax_t, uintmax_t);
LW_IMPORT(int_least8_t, uint_least8_t);
LW_IMPORT(int_least16_t, uint_least16_t);
LW_IMPORT(int_least32_t, uint_least32_t);
LW_IMPORT(int_least64_t, uint_least64_t);
LW_IMPORT(int_fast8_t, uint_fast8_t);
LW_IMPORT(int_fast16_t, uint_fast16_t);
LW_IMPORT(int_fast32_t, uint_fast32_t);
LW_IMPORT(int_fast64_t, uint_fast64_t);
LW_IMPORT(sin, sinf);
LW_IMPORT(cos, cosf);
LW_IMPORT(tan, tanf);
LW_IMPORT(asin, asinf);
LW_IMPORT(acos, acosf);
LW_IMPORT(atan, atanf);
LW_IMPORT(atan2, atan2f);
LW_IMPORT(sinh, sinhf);
LW_IMPORT(cosh, coshf);
LW_IMPORT(tanh, tanhf);
LW_IMPORT(asinh, asinhf);
LW_IMPORT(acosh, acoshf);
LW_IMPORT(atanh, atanhf);
LW_IMPORT(exp, expf);
LW_IMPORT(exp2, exp2f);
LW_IMPORT(expm1, expm1f);
LW_IMPORT(log, logf);
LW_IMPORT(log2, log2f);
LW_IMPORT(log10, log10f);
LW_IMPORT(log1p, log1pf);
LW_IMPORT(logb, logbf);
LW_IMPORT(ilogb, ilogbf);
LW_IMPORT(ldexp, ldexpf);
LW_IMPORT(scalbn, scalbnf);
LW_IMPORT(frexp, frexpf);
LW_IMPORT(modf, modff);
LW_IMPORT(pow, powf);
LW_IMPORT(cbrt, cbrtf);
LW_IMPORT(sqrt, sqrtf);
LW_IMPORT(hypot, hypotf);
LW_IMPORT(erf, erff);
LW_IMPORT(erfc, erfcf);
LW_IMPORT(tgamma, tgammaf);
LW_IMPORT(lgamma, lgammaf);
LW_IMPORT(remainder, remainderf);
LW_IMPORT(remquo, remquof);
LW_IMPORT(nextafter, nextafterf);
LW_IMPORT(fabs, fabsf);
LW_IMPORT(floor, floorf);
LW_IMPORT(ceil, ceilf);
LW_IMPORT(trunc, truncf);
LW_IMPORT(round, roundf);
LW_IMPORT(rint, rintf);
LW_IMPORT(nearbyint, nearbyintf);
LW_IMPORT(lrint, lrintf);
LW_IMPORT(lround, lroundf);
LW_IMPORT(llrint, llrintf);
LW_IMPORT(llround, llroundf);
LW_IMPORT(copysign, copysignf);
LW_IMPORT(fmin, fminf);
LW_IMPORT(fmax, fmaxf);
LW_IMPORT(fmod, fmodf);
LW_IMPORT(fdim, fdimf);
LW_IMPORT(fma, fmaf);
using ::abort;
using ::abs;
using ::fpclassify;
using ::isfinite;
using ::isinf;
using ::isnan;
using ::isnormal;
using ::labs;
using ::llabs;
using ::memcmp;
using ::memcpy;
using ::memmove;
using ::memset;
using ::printf;
using ::signbit;
using ::strlen;

template <class T>
struct numeric_limits {
  static constexpr bool is_specialized = __is_integral(T), is_integer = is_specialized, is_exact = is_specialized;
  static constexpr bool is_signed = is_signed_v<T>, has_infinity = false, has_quiet_NaN = false, is_iec559 = false;
  static constexpr int digits = __is_same(T, bool) ? 1 : 8 * sizeof(T) - is_signed, digits10 = digits * 3 / 10,
                       radix = 2;

  static constexpr T max() {
    if constexpr (is_integer) return ~0ull >> (64 - digits);
    return T();
  }
  static constexpr T min() {
    if constexpr (is_signed) return -max() - 1;
    return T();
  }
  static constexpr T lowest() { return min(); }
  static constexpr bool is_bounded = is_specialized, is_modulo = is_integer && !is_signed;
  static constexpr T epsilon() { return T(); }
  static constexpr T infinity() { return T(); }
  static constexpr T quiet_NaN() { return T(); }
  static constexpr T denorm_min() { return T(); }
};
template <class T>
struct numeric_limits<const T> : numeric_limits<T> {};

#define LW_LIMITS(name, T, bits, exponent, largest, smallest, step, tiniest)                                         \
  template <>                                                                                                        \
  struct name<T> {                                                                                                   \
    static constexpr bool is_specialized = true, is_integer = false, is_exact = false, is_signed = true;             \
    static constexpr bool has_infinity = true, has_quiet_NaN = true, is_iec559 = true;                               \
    static constexpr int digits = bits, digits10 = (bits - 1) * 3 / 10, max_digits10 = 2 + bits * 3 / 10, radix = 2; \
    static constexpr int max_exponent = exponent, min_exponent = 3 - exponent;                                       \
    static constexpr T max() { return largest; }                                                                     \
    static constexpr T min() { return smallest; }                                                                    \
    static constexpr T lowest() { return -largest; }                                                                 \
    static constexpr T epsilon() { return step; }                                                                    \
    static constexpr T infinity() { return __builtin_inf(); }                                                        \
    static constexpr T quiet_NaN() { return __builtin_nan(""); }                                                     \
    static constexpr T signaling_NaN() {                                                                             \
      return sizeof(T) == 4 ? __lw::bits_as<T>(__lw::word_of<sizeof(T)>(0x7fa00000))                                 \
                            : __lw::bits_as<T>(__lw::word_of<sizeof(T)>(0x7ff4ull << 48));                           \
    }                                                                                                                \
    static constexpr T round_error() { return 0.5; }                                                                 \
    static constexpr bool is_bounded = true, is_modulo = false, has_signaling_NaN = true;                            \
    static constexpr int max_exponent10 = exponent * 30103 / 100000, min_exponent10 = 1 - max_exponent10;            \
    static constexpr T denorm_min() { return tiniest; }                                                              \
  };
LW_LIMITS(numeric_limits, float, 24, 128, 0x1.fffffep127f, 0x1p-126f, 0x1p-23f, 0x1p-149f);
LW_LIMITS(numeric_limits, double, 53, 1024, 0x1.fffffffffffffp1023, 0x1p-1022, 0x1p-52, 0x1p-1074);

template <class To, class From>
constexpr To bit_cast(const From& from) {
  return __builtin_bit_cast(To, from);
}

#define LW_BITS(name, Result, ...) \
  template <class T>               \
  constexpr Result name(T x) {     \
    return __VA_ARGS__;            \
  }
LW_BITS(popcount, int, __builtin_popcountg(x));
LW_BITS(countl_zero, int, __builtin_clzg(x, 8 * (int)sizeof(T)));
LW_BITS(countr_zero, int, __builtin_ctzg(x, 8 * (int)sizeof(T)));
LW_BITS(bit_width, int, 8 * sizeof(T) - countl_zero(x));
LW_BITS(has_single_bit, bool, popcount(x) == 1);
LW_BITS(bit_ceil, auto, T(x <= 1 ? 1 : T(1) << bit_width(T(x - 1))));
LW_BITS(bit_floor, auto, T(x == 0 ? 0 : T(1) << (bit_width(x) - 1)));

template <class T>
constexpr T rotl(T x, int count) {
  constexpr unsigned last = 8 * sizeof(T) - 1;
  return x << (count & last) | x >> (-count & last);
}
template <class T>
constexpr T rotr(T x, int count) {
  return rotl(x, -count);
}

template <class A, class B>
constexpr common_type_t<A, B> gcd(A a, B b) {
  common_type_t<A, B> x = a < 0 ? -a : a, y = b < 0 ? -b : b;
  while (y != 0) x = __lw::replaced(y, x % y);
  return x;
}
template <class A, class B>
constexpr common_type_t<A, B> lcm(A a, B b) {
  return a == 0 || b == 0 ? 0 : (a < 0 ? -a : a) / gcd(a, b) * (b < 0 ? -b : b);
}

namespace numbers {
#define LW_NUMBER(name, name_v, value) \
  template <class T>                   \
  constexpr T name_v = value;          \
  constexpr double name = value;
LW_NUMBER(pi, pi_v, 3.141592653589793);
LW_NUMBER(inv_pi, inv_pi_v, 0.3183098861837907);
LW_NUMBER(e, e_v, 2.718281828459045);
LW_NUMBER(ln2, ln2_v, 0.6931471805599453);
LW_NUMBER(log2e, log2e_v, 1.4426950408889634);
LW_NUMBER(sqrt2, sqrt2_v, 1.4142135623730951);
}  // namespace numbers

}  // namespace std
