// The gamma function and its logarithm.
#include "exponential.hpp"

namespace lanewise::routines {
namespace {

/// 1 / gamma(1 + f) for |f| <= 1/2.
float inverse_gamma(float f) {
  return polynomial(f, 1.F, 0.5772157F, -0.6558781F, -0.04200367F, 0.16654044F, -0.042178392F, -0.009641606F,
                    0.007102955F, -0.0010804902F);
}

double inverse_gamma(double f) {
  return polynomial(f, 1., 0.5772156649015329, -0.6558780715202539, -0.042002635034096215, 0.16653861138229373,
                    -0.04219773455548966, -0.009621971527957504, 0.007218943245306522, -0.0011651675904749345,
                    -0.00021524165631768466, 0.0001280502695528454, -2.0134987189011693e-05, -1.2504268702229215e-06,
                    1.1335888342102895e-06, -2.0582152677595143e-07, 4.849603596131297e-09, 5.253577976047212e-09);
}

/// x times what Stirling's formula leaves of ln gamma(x), for x >= 7.5, with z = 1 / x^2.
float stirling_tail(float z) { return polynomial(z, 0.083333254F, -0.0027601642F); }

double stirling_tail(double z) {
  return polynomial(z, 0.08333333333333283, -0.002777777776981731, 0.0007936504329717601, -0.0005951676814166252,
                    0.000834998634878386, -0.0015985046458675358);
}

/// (ln gamma(2 + f) - f psi(2)) / f^2 for |f| <= 1/2.
float log_gamma_tail(float f) {
  return polynomial(f, 0.32246703F, -0.0673523F, 0.020581314F, -0.0073859217F, 0.0028811533F, -0.001186781F,
                    0.0005653221F, -0.0002528872F);
}

double log_gamma_tail(double f) {
  return polynomial(f, 0.32246703342411326, -0.0673523010531981, 0.020580808427775703, -0.007385551028672685,
                    0.0028905103313098908, -0.0011927539117954997, 0.0005096695081718064, -0.0002231547552959164,
                    9.945777384767456e-05, -4.492629558429882e-05, 2.050480617954275e-05, -9.438850943844798e-06,
                    4.388187117857776e-06, -2.0433225348927403e-06, 9.118752540208581e-07, -4.338361079010473e-07,
                    2.866262008465502e-07, -1.3098959996123447e-07);
}

/// What gamma(x + 1) = x gamma(x) gathers between x and the number nearest to `base` that is whole steps from it.
template <typename T>
Pair<T> product_of_steps(T x, T base) {
  const bool down = nearest(x) >= base;
  const int count = static_cast<int>(abs(nearest(x) - base));
  T factor = pick(down, x - 1, x);
  Pair<T> product{1, 0};
#pragma nounroll
  for (int i = 0; i < count; ++i) {
    product = product * factor;
    factor += pick(down, T{-1}, T{1});
  }
  return product;
}

template <typename T>
T gamma_by_steps(T x) {
  const bool down = nearest(x) >= 1;
  const Pair<T> product = product_of_steps(x, T{1});
  const T steps = with_sign(rounded(product), product.high);
  return pick(down, steps, T{1}) / (inverse_gamma(x - nearest(x)) * pick(down, T{1}, steps));
}

/// In pairs, since the two logarithms cancel near 1.
template <typename T>
T log_gamma_by_steps(T x) {
  constexpr Pair<T> kSlope = pair_of<T>(0x1.b0ee6072093cep-2, 0x1.6cb90701fbfabp-58);
  const T f = x - nearest(x);
  const Pair<T> near_two = ordered_sum(kSlope.high, mad(f, log_gamma_tail(f), kSlope.low)) * f;
  const Pair<T> product = product_of_steps(x, T{2});
  const T size = abs(product.high);
  const T nudge = pick(size > kSeriesLimit<T>, rough_divide(product.low, product.high), T{0});
  const Pair<T> steps = log_as_pair(size) + Pair<T>{nudge, 0};
  return rounded(near_two + steps * pick(nearest(x) >= 2, T{1}, T{-1}));
}

template <typename T>
Pair<T> log_gamma_by_stirling(T x) {
  // ln(sqrt(2 pi)) - 1/2.
  constexpr Pair<T> kConstant{0.375, static_cast<T>(0.04393853320467274178)};
  const T a = abs(x);
  const T inverse = 1 / clamp(a, T{0x1p60});
  const Pair<T> rest = ordered_sum(kConstant.high, mad(inverse, stirling_tail(inverse * inverse), kConstant.low));
  const Pair<T> leading = (log_as_pair(a) + Pair<T>{-1, 0}) * (a - T{0.5});
  if (leading.high == kInfinity<T>) return {leading.high, 0};
  if (x > 0) return leading + rest;
  // Reflection, with sin(pi f) / pi = f / (gamma(1 + f) gamma(1 - f)).
  const T f = x - nearest(x);
  return (leading + rest + log_as_pair(a * abs(f) * inverse_gamma(f) * inverse_gamma(-f))) * T{-1};
}

template <typename T>
T gamma_by_stirling(T x) {
  const Pair<T> log = log_gamma_by_stirling(pick(x > 200, T{200}, x));
  const T f = x - nearest(x);
  const T sign = pick(x > 0, T{1}, pick(nearest(nearest(x) / 2) * 2 == nearest(x), f, -f));
  return with_sign(exp_of_pair(ordered_sum(log.high, log.low)), sign);
}

template <typename T>
T lgamma(T x) {
  if (!is_finite(x)) return abs(x);
  if (x <= 0 && nearest(x) == x) return kInfinity<T>;
  return abs(x) < T{7.5} ? log_gamma_by_steps(x) : rounded(log_gamma_by_stirling(x));
}

template <typename T>
T tgamma(T x) {
  if (x != x || (x < 0 && nearest(x) == x)) return kNan<T>;
  return abs(x) < T{7.5} ? gamma_by_steps(x) : gamma_by_stirling(x);
}

}  // namespace

LW_EXPORT(1, tgamma, tgamma)
LW_EXPORT(1, lgamma, lgamma)

}  // namespace lanewise::routines
