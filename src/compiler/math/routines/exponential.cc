// Exponentials, and the functions made from them.
#include "exponential.hpp"

namespace lanewise::routines {

float fast_exp2(float x) __asm__("lw.math.fast_exp2.f32");

namespace {

template <typename T>
T exp(T x) {
  x = clamp(x, kExpLimit<T>);
  const Scale<T> scale(x, kLog2E<T>);
  const T r = mad(scale.exponent(), -kLn2<T>.low, mad(scale.exponent(), -kLn2<T>.high, x));
  return scale.apply(polynomial(r, T{1}, T{1}, exp_tail(r)));
}

/// Corrects for the rounding of the exponent, to first order. It needs a fused multiply-add.
float exp_from_exp2(float x) {
  constexpr Pair<float> kLongLn2{0x1.62e43p-1F, -0x1.05c61p-29F};
  const float exponent = x * kLog2E<float>;
  const float lost = mad(exponent, -kLongLn2.low, mad(exponent, -kLongLn2.high, x));
  const float rough = fast_exp2(exponent);
  return pick(rough > 0 && rough < kInfinity<float>, mad(rough, lost, rough), rough);
}

/// 2^r for |r| <= 1/2.
float exp2_near_zero(float r) {
  return polynomial(r, 1.F, 0.6931472F, 0.24022648F, 0.055503596F, 0.009618499F, 0.001339097F, 0.0001532931F);
}

double exp2_near_zero(double r) {
  return polynomial(r, 1., 0.6931471805599453, 0.24022650695910108, 0.05550410866482172, 0.0096181291076016,
                    0.0013333558146546535, 0.00015403530449042065, 1.5252733633666172e-05, 1.3215438833054147e-06,
                    1.0178160194036726e-07, 7.073233495221618e-09, 4.438838907131269e-10);
}

template <typename T>
T exp2(T x) {
  x = clamp(x, kExpLimit<T>);
  const Scale<T> scale(x, 1);
  return scale.apply(exp2_near_zero(x - scale.exponent()));
}

template <typename T>
T exp10(T x) {
  return exp_of_pair(pair_of<T>(0x1.26bb1bbb55516p+1, -0x1.f48ad494ea3e9p-53) * x);
}

/// 2^n e^r - 1 is 2^n (1 - 2^-n + r + ...), whose first terms add up exactly.
template <typename T>
T expm1(T x) {
  constexpr T kLeast = kSingle<T> ? -18 : -38;
  const T bounded = pick(x < kLeast, kLeast, clamp(x, kExpLimit<T>));
  const Scale<T> scale(bounded, kLog2E<T>);
  const T r_high = mad(scale.exponent(), -kLn2<T>.high, bounded);
  const T r_low = scale.exponent() * -kLn2<T>.low;
  const T r = r_high + r_low;
  const T inverse = Scale<T>(clamp(scale.exponent(), T{64}), -1).apply(1);
  const Pair<T> linear = ordered_sum(1 - inverse, r_high);
  return with_sign(scale.apply(linear.high + (linear.low + mad(r * r, exp_tail(r), r_low))), x);
}

template <typename T>
T pow(T x, T y) {
  const T base = abs(x);
  const Pair<T> log = log_as_pair(base);
  const T magnitude = exp_of_pair(Pair<T>{finish_log(base, log.high), log.low} * y);
  const T result = pick(base == 1 && y == y, T{1}, magnitude);
  const bool whole = nearest(y) == y;
  const bool odd = whole && nearest(y / 2) * 2 != y;
  const bool no_real_power = x < 0 && !whole && base != kInfinity<T>;
  return pick(y == 0 || x == 1, T{1}, pick(no_real_power, kNan<T>, pick(odd, with_sign(result, x), result)));
}

/// (tanh(x) - x) / x^3 for |x| <= 0.6, with z = x^2.
float tanh_tail(float z) { return polynomial(z, -0.333333F, 0.13331941F, -0.053785298F, 0.020800978F, -0.0059009865F); }

double tanh_tail(double z) {
  return polynomial(z, -0.3333333333333313, 0.13333333333300623, -0.05396825394976279, 0.021869488013644002,
                    -0.008863226927304483, 0.0035920386266303007, -0.0014552219791154793, 0.0005872108333924361,
                    -0.0002304438517887915, 7.936956510283649e-05, -1.7207064510519444e-05);
}

/// `growth(a)` is e^2a. Its error counts for less the larger it is.
template <typename T>
T tanh_by(T x, auto growth) {
  const T a = clamp(abs(x), T{20});
  const T near = mad(a * a * tanh_tail(a * a), a, a);
  const T far = mad(rough_divide(T{1}, growth(a) + 1), T{-2}, T{1});
  return with_sign(pick(a < static_cast<T>(0.6), near, far), x);
}

template <typename T>
T tanh(T x) {
  return tanh_by(x, [](T a) { return exp(2 * a); });
}

float tanh_from_exp2(float x) {
  return tanh_by(x, [](float a) { return fast_exp2(a * (2 * kLog2E<float>)); });
}

float erf(float x) {
  const float a = clamp(abs(x), 4.F);
  const float near = mad(polynomial(a * a, 0.12837917F, -0.37612626F, 0.11283579F, -0.026853347F, 0.005187162F,
                                    -0.0007997853F, 7.806903e-05F),
                         a, a);
  const float log2_of_erfc = polynomial(a - 1, -2.6684167F, -3.8072214F, -1.2164017F, -0.059698775F, 0.013946043F,
                                        -0.002376722F, 0.0001954792F);
  return with_sign(pick(a < 1, near, 1 - exp2(log2_of_erfc)), x);
}

}  // namespace

LW_EXPORT(1, exp, exp)
LW_EXPORT_1(exp_from_exp2, f32, float, exp_from_exp2)
LW_EXPORT(1, exp2, exp2)
LW_EXPORT(1, exp10, exp10)
LW_EXPORT(1, expm1, expm1)
LW_EXPORT(2, pow, pow)
LW_EXPORT(1, tanh, tanh)
LW_EXPORT_1(tanh_from_exp2, f32, float, tanh_from_exp2)
LW_EXPORT_1(erf, f32, float, erf)

}  // namespace lanewise::routines
