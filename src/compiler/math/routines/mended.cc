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
float sinpi(float);
double sinpi(double);
float cospi(float);
double cospi(double);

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

template <typename T>
T sine_of_half_turns(T x) {
  const T sine = sinpi(x);
  return pick(sine == 0, with_sign(sine, x), sine);
}

/// Adding zero turns -0 into 0.
template <typename T>
T cosine_of_half_turns(T x) {
  return cospi(x) + T{0};
}

/// In three products, of which only one can round: a step down stays a whole significand above the subnormals.
template <typename T>
T scale_by_power_of_two(T x, int exponent) {
  constexpr int kLeast = 1 - kBias<T>;
  const auto take_step = [&] {
    const int step = pick(exponent > kBias<T>, kBias<T>, pick(exponent < kLeast, kLeast + kFraction<T> + 1, 0));
    exponent -= step;
    x *= power_of_two<T>(step);
  };
  take_step();
  take_step();
  return x * power_of_two<T>(pick(exponent > kBias<T>, kBias<T>, pick(exponent < kLeast, kLeast, exponent)));
}

}  // namespace

extern "C" float LW_SYMBOL(ldexp, f32)(float x, int exponent) { return scale_by_power_of_two(x, exponent); }
extern "C" double LW_SYMBOL(ldexp, f64)(double x, int exponent) { return scale_by_power_of_two(x, exponent); }
LW_EXPORT(1, sinpi, sine_of_half_turns)
LW_EXPORT(1, cospi, cosine_of_half_turns)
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
