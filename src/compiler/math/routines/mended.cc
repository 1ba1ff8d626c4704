// libclc's functions, with the cases mended in which they differ from C's.
#include "exponential.hpp"

// These have the mangled names of OpenCL's overloads.
double asin(double);
double atan(double);
double sinh(double);
double asinh(double);
double atanh(double);
double erf(double);
double expm1(double);
double log1p(double);
float erfc(float);
float lgamma(float);
double lgamma(double);

namespace lanewise::routines {

float natural_log(float x) __asm__("lw.math.log.f32");

namespace {

/// For a function that loses the sign of zero.
template <double (*kFunction)(double)>
double keep_sign(double x) {
  return with_sign(kFunction(x), x);
}

/// libclc gives zero for a subnormal result. The asymptotic series has all the bits that those hold.
float erfc_with_subnormals(float x) {
  if (!(x > 9.19F && x < 11)) [[likely]]
    return erfc(x);
  const float z = 1 / (x * x);
  const Pair<float> log_factor{natural_log(polynomial(z, 1.F, -0.5F, 0.75F, -1.875F) * 0.56418958F / x), 0};
  return exp_of_pair(exact_product(x, -x) + log_factor);
}

template <typename T>
T log_gamma(T x) {
  // The reflection formula squares its argument, which underflows.
  constexpr T kTiny = power_of_two<T>(-kFraction<T> - 2);
  return pick(abs(x) == kInfinity<T>, kInfinity<T>, lgamma(pick(abs(x) < kTiny, abs(x), x)));
}

}  // namespace

LW_EXPORT_1(asin, f64, double, keep_sign<asin>)
LW_EXPORT_1(atan, f64, double, keep_sign<atan>)
LW_EXPORT_1(sinh, f64, double, keep_sign<sinh>)
LW_EXPORT_1(asinh, f64, double, keep_sign<asinh>)
LW_EXPORT_1(atanh, f64, double, keep_sign<atanh>)
LW_EXPORT_1(erf, f64, double, keep_sign<erf>)
LW_EXPORT_1(expm1, f64, double, keep_sign<expm1>)
LW_EXPORT_1(log1p, f64, double, keep_sign<log1p>)
LW_EXPORT_1(erfc, f32, float, erfc_with_subnormals)
LW_EXPORT(1, lgamma, log_gamma)

}  // namespace lanewise::routines
