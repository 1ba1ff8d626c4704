// The hyperbolic sine and cosine, and the inverse functions.
#include "exponential.hpp"

namespace lanewise::routines {
namespace {

/// (e^a + sign e^-a) / 2. Halving inside the exponent keeps the last results from overflowing.
template <typename T>
T mean_of_exponentials(T a, T sign) {
  const T half = exp_of_pair(Pair<T>{clamp(a, kExpLimit<T>), 0} + Pair<T>{-kLn2<T>.high, -kLn2<T>.low});
  return half + rough_divide(sign * T{0.25}, clamp(half, T{0x1p60}));
}

/// (sinh(x) - x) / x^3 for |x| <= 1, with z = x^2.
float sinh_tail(float z) { return polynomial(z, 0.16666667F, 0.008333311F, 0.00019842635F, 2.7839214e-06F); }

double sinh_tail(double z) {
  return polynomial(z, 0.16666666666666669, 0.008333333333332915, 0.00019841269841589236, 2.755731910849293e-06,
                    2.5052130673240977e-08, 1.6056687389648461e-10, 7.775678982803063e-13);
}

template <typename T>
T sinh(T x) {
  const T a = abs(x);
  return with_sign(pick(a < 1, mad(a * a * sinh_tail(a * a), a, a), mean_of_exponentials(a, T{-1})), x);
}

template <typename T>
T cosh(T x) {
  return pick(abs(x) < kSeriesLimit<T>, T{1}, mean_of_exponentials(abs(x), T{1}));
}

/// ln(a + sqrt(a^2 + offset)). For a huge `a` that is ln(2 a), and the square might overflow.
template <typename T>
T log_of_area(T a, T offset) {
  const bool huge = a > 1 / kSeriesLimit<T>;
  const Pair<T> square = exact_product(a, a) + Pair<T>{offset, 0};
  const Pair<T> sum = root_of(ordered_sum(square.high, square.low)) + Pair<T>{a, 0};
  return log_of(Pair<T>{pick(huge, a, sum.high), pick(huge, T{0}, sum.low)}, pick(huge, T{1}, T{0}));
}

template <typename T>
T asinh(T x) {
  return pick(abs(x) < kSeriesLimit<T>, x, with_sign(log_of_area(abs(x), T{1}), x));
}

template <typename T>
T acosh(T x) {
  return pick(x >= 1, log_of_area(x, T{-1}), kNan<T>);
}

template <typename T>
T atanh(T x) {
  const T a = abs(x);
  const T inside = log_of(ordered_sum(T{1}, a) / ordered_sum(T{1}, -a)) * T{0.5};
  return with_sign(pick(a < 1, pick(a < kSeriesLimit<T>, a, inside), pick(a == 1, kInfinity<T>, kNan<T>)), x);
}

}  // namespace

LW_EXPORT(1, sinh, sinh)
LW_EXPORT(1, cosh, cosh)
LW_EXPORT(1, asinh, asinh)
LW_EXPORT(1, acosh, acosh)
LW_EXPORT(1, atanh, atanh)

}  // namespace lanewise::routines
