// The complementary error function, and the error function of doubles, which is made from it.
#include "exponential.hpp"

namespace lanewise::routines {
namespace {

/// (1 + 2a) e^(a^2) erfc(a) - 1, in a variable that maps all of a's range into [-1, 1).
float erfc_shape(float a) {
  return polynomial(mad(rough_divide(a, a + 2), 2.F, -1.F), 0.2769784F, -0.092763826F, -0.1660314F, 0.16405343F,
                    -0.05420565F, -0.008053337F, 0.008638059F, 0.0013075916F, -0.0012380407F, -0.00040246235F);
}

double erfc_shape(double a) {
  return polynomial(mad(a / (a + 4), 2., -1.), 0.2329951186255525, -0.13962111684056305, 0.015379652102623148,
                    0.06809705425475425, -0.10103906603648527, 0.09373283499624875, -0.06633036580873522,
                    0.03716751557083076, -0.016197734088323323, 0.005031969683430398, -0.000757773169822954,
                    -0.00019925511772792015, 0.00015062164993272277, -2.440451452644595e-05, -1.1223595283952808e-05,
                    5.720868983445354e-06, 3.0013285342487205e-07, -8.392612942950584e-07, 6.290725451523868e-08,
                    1.1852744548530164e-07, -7.012400113302505e-09, -1.4731668692445589e-08, -2.2712528184947564e-09);
}

template <typename T>
T erfc(T x) {
  constexpr T kVanished = kSingle<T> ? 10.1 : 27.3;
  const T a = clamp(abs(x), kVanished);
  const Pair<T> factor = ordered_sum(T{1}, erfc_shape(a)) / exact_sum(T{1}, 2 * a);
  const T tail = exp_of_pair(exact_product(a, -a)) * rounded(factor);
  return pick(x < 0, 2 - tail, pick(x == 0, T{1}, tail));
}

double erf(double x) {
  if (!(abs(x) < 1)) return with_sign(1 - erfc(abs(x)), x);
  return mad(polynomial(x * x, 0.1283791670955126, -0.3761263890318375, 0.11283791670954885, -0.026866170645077868,
                        0.0052239776248283855, -0.000854832698142361, 0.00012055331132905418, -1.4925595771373768e-05,
                        1.6461008470353863e-06, -1.6350396193771465e-07, 1.4660328815736827e-08,
                        -1.1374957060156999e-09, 5.960688994957615e-11),
             x, x);
}

}  // namespace

LW_EXPORT(1, erfc, erfc)
LW_EXPORT_1(erf, f64, double, erf)

}  // namespace lanewise::routines
