// libclc's tgamma is exp(lgamma(x)), which loses up to ten bits.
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

/// By gamma(x + 1) = x gamma(x). Each factor is exact.
template <typename T>
T gamma_by_steps(T x) {
  const T n = nearest(x);
  const bool down = n >= 1;
  const int count = static_cast<int>(pick(down, n - 1, 1 - n));
  T factor = pick(down, x - 1, x);
  Pair<T> product{1, 0};
#pragma nounroll
  for (int i = 0; i < count; ++i) {
    product = product * factor;
    factor += pick(down, T{-1}, T{1});
  }
  const T steps = with_sign(product.high + product.low, product.high);
  return pick(down, steps, T{1}) / (inverse_gamma(x - n) * pick(down, T{1}, steps));
}

template <typename T>
T gamma_by_stirling(T x) {
  constexpr Pair<T> kLogSqrtTwoPi{0.875, static_cast<T>(0.04393853320467274178)};
  const T a = clamp(abs(x), T{200});
  const T inverse = 1 / a;
  const Pair<T> rest =
      ordered_sum(kLogSqrtTwoPi.high, mad(inverse, stirling_tail(inverse * inverse), kLogSqrtTwoPi.low));
  Pair<T> log = log_as_pair(a) * (a - T{0.5}) + Pair<T>{-a, 0} + rest;
  T sign = 1;
  if (x < 0) {
    // Reflection, with sin(pi f) / pi = f / (gamma(1 + f) gamma(1 - f)).
    const T f = x - nearest(x);
    log = (log + log_as_pair(a * abs(f) * inverse_gamma(f) * inverse_gamma(-f))) * T{-1};
    sign = pick(nearest(nearest(x) / 2) * 2 == nearest(x), f, -f);
  }
  return with_sign(exp_of_pair(ordered_sum(log.high, log.low)), sign);
}

template <typename T>
T tgamma(T x) {
  if (x != x || (x < 0 && nearest(x) == x)) return kNan<T>;
  return abs(x) < T{7.5} ? gamma_by_steps(x) : gamma_by_stirling(x);
}

}  // namespace

LW_EXPORT(1, tgamma, tgamma)

}  // namespace lanewise::routines
