// The math library. Each function has C's two names, and C++'s overloads for floats and for mixed arguments.

// As in <cmath>, any other mix of numbers is computed in double.
#define LW_PROMOTE1(name)    \
  template <__lw::integer T> \
  LW_FN auto name(T x) {     \
    return name((double)x);  \
  }
#define LW_PROMOTE2(name)                   \
  template <__lw::number A, __lw::number B> \
  LW_FN auto name(A x, B y) {               \
    return name((double)x, (double)y);      \
  }

// The functions of the kernel form's math.def.
#define LW_FORM(name, name_f32, Result, parameters)                               \
  __device__ Result(double) name parameters(double) asm("lw.math." #name ".f64"); \
  __device__ Result(float) name parameters(float) asm("lw.math." #name ".f32");   \
  __device__ Result(float) name_f32 parameters(float) asm("lw.math." #name ".f32");
#define LW_SAME(T) T
#define LW_INT(T) int
#define LW_ONE(T) (T)
#define LW_TWO(T) (T, T)
#define LW_SCALE(T) (T, int)
#define LW_FORM1(name, name_f32) LW_FORM(name, name_f32, LW_SAME, LW_ONE) LW_PROMOTE1(name)
#define LW_FORM2(name, name_f32) LW_FORM(name, name_f32, LW_SAME, LW_TWO) LW_PROMOTE2(name)
LW_FORM1(sin, sinf);
LW_FORM1(cos, cosf);
LW_FORM1(tan, tanf);
LW_FORM1(sinpi, sinpif);
LW_FORM1(cospi, cospif);
LW_FORM1(asin, asinf);
LW_FORM1(acos, acosf);
LW_FORM1(atan, atanf);
LW_FORM1(sinh, sinhf);
LW_FORM1(cosh, coshf);
LW_FORM1(tanh, tanhf);
LW_FORM1(asinh, asinhf);
LW_FORM1(acosh, acoshf);
LW_FORM1(atanh, atanhf);
LW_FORM1(exp, expf);
LW_FORM1(exp2, exp2f);
LW_FORM1(exp10, exp10f);
LW_FORM1(expm1, expm1f);
LW_FORM1(log, logf);
LW_FORM1(log2, log2f);
LW_FORM1(log10, log10f);
LW_FORM1(log1p, log1pf);
LW_FORM1(logb, logbf);
LW_FORM1(cbrt, cbrtf);
LW_FORM1(rsqrt, rsqrtf);
LW_FORM1(erf, erff);
LW_FORM1(erfc, erfcf);
LW_FORM1(tgamma, tgammaf);
LW_FORM1(lgamma, lgammaf);
LW_FORM2(atan2, atan2f);
LW_FORM2(pow, powf);
LW_FORM2(hypot, hypotf);
LW_FORM2(remainder, remainderf);
LW_FORM2(nextafter, nextafterf);
#define LW_FORM_EXPONENT(name, name_f32) LW_FORM(name, name_f32, LW_INT, LW_ONE)
#define LW_FORM_SCALE(name, name_f32) LW_FORM(name, name_f32, LW_SAME, LW_SCALE)
LW_FORM_EXPONENT(ilogb, ilogbf);
LW_FORM_SCALE(ldexp, ldexpf);
template <__lw::integer T>
LW_FN double ldexp(T x, int n) {
  return ldexp((double)x, n);
}
// nvcc keeps this one in float.
LW_FN float pow(float x, int y) { return powf(x, y); }

// The functions that are written here, once for both precisions. In the body, T is the one at hand.
#define LW_AT(name, Type, Result, parameters, ...) \
  LW_FN Result name parameters(Type) {             \
    using T [[maybe_unused]] = Type;               \
    __VA_ARGS__;                                   \
  }
#define LW_BOTH(name, name_f32, Result, parameters, ...)       \
  LW_AT(name, double, Result(double), parameters, __VA_ARGS__) \
  LW_AT(name, float, Result(float), parameters, __VA_ARGS__)   \
  LW_AT(name_f32, float, Result(float), parameters, __VA_ARGS__)
#define LW_X(T) (T x)
#define LW_XY(T) (T x, T y)
#define LW_XYZ(T) (T x, T y, T z)
#define LW_XYZW(T) (T x, T y, T z, T w)
#define LW_MATH1(name, name_f32, ...) LW_BOTH(name, name_f32, LW_SAME, LW_X, return __VA_ARGS__) LW_PROMOTE1(name)
#define LW_MATH2(name, name_f32, ...) LW_BOTH(name, name_f32, LW_SAME, LW_XY, return __VA_ARGS__) LW_PROMOTE2(name)
#define LW_MATH3(name, name_f32, ...) LW_BOTH(name, name_f32, LW_SAME, LW_XYZ, return __VA_ARGS__)
#define LW_MATH4(name, name_f32, ...) LW_BOTH(name, name_f32, LW_SAME, LW_XYZW, return __VA_ARGS__)

LW_MATH1(fabs, fabsf, __builtin_elementwise_abs(x));
LW_MATH1(floor, floorf, __builtin_elementwise_floor(x));
LW_MATH1(ceil, ceilf, __builtin_elementwise_ceil(x));
LW_MATH1(trunc, truncf, __builtin_elementwise_trunc(x));
LW_MATH1(round, roundf, __builtin_elementwise_round(x));
LW_MATH1(rint, rintf, __builtin_elementwise_roundeven(x));
LW_MATH1(nearbyint, nearbyintf, rint(x));
LW_MATH1(sqrt, sqrtf, __builtin_elementwise_sqrt(x));
LW_MATH2(copysign, copysignf, __builtin_elementwise_copysign(x, y));
LW_MATH2(fmin, fminf, __builtin_elementwise_minnum(x, y));
LW_MATH2(fmax, fmaxf, __builtin_elementwise_maxnum(x, y));
LW_MATH2(fmod, fmodf, __builtin_elementwise_fmod(x, y));
LW_MATH2(fdim, fdimf, x <= y ? 0 : x - y);
LW_MATH3(fma, fmaf, __builtin_elementwise_fma(x, y, z));
template <__lw::number A, __lw::number B, __lw::number C>
LW_FN double fma(A x, B y, C z) {
  return fma((double)x, (double)y, (double)z);
}

LW_MATH1(rcbrt, rcbrtf, 1 / cbrt(x));
LW_MATH2(rhypot, rhypotf, 1 / hypot(x, y));
LW_MATH3(norm3d, norm3df, hypot(hypot(x, y), z));
LW_MATH3(rnorm3d, rnorm3df, 1 / norm3d(x, y, z));
LW_MATH4(norm4d, norm4df, hypot(hypot(x, y), hypot(z, w)));
LW_MATH4(rnorm4d, rnorm4df, 1 / norm4d(x, y, z, w));

LW_FN float abs(float x) { return fabsf(x); }
LW_FN double abs(double x) { return fabs(x); }
#define LW_PICK_REALS(name, ...)                                      \
  LW_FN float name(float a, float b) { return __VA_ARGS__(a, b); }    \
  LW_FN double name(double a, double b) { return __VA_ARGS__(a, b); } \
  LW_FN double name(float a, double b) { return name((double)a, b); } \
  LW_FN double name(double a, float b) { return name(a, (double)b); }
LW_PICK_REALS(min, ::fmin);
LW_PICK_REALS(max, ::fmax);

#define LW_LONG(T) long
#define LW_LONG_LONG(T) long long
#define LW_TO_LONG(name, name_f32, ...) LW_BOTH(name, name_f32, LW_LONG, LW_X, return __VA_ARGS__)
#define LW_TO_LONG_LONG(name, name_f32, ...) LW_BOTH(name, name_f32, LW_LONG_LONG, LW_X, return __VA_ARGS__)
LW_TO_LONG(lrint, lrintf, rint(x));
LW_TO_LONG(lround, lroundf, round(x));
LW_TO_LONG_LONG(llrint, llrintf, rint(x));
LW_TO_LONG_LONG(llround, llroundf, round(x));

#define LW_BOOL(T) bool
#define LW_TEST(name, name_f32, ...) LW_BOTH(name, name_f32, LW_BOOL, LW_X, return __VA_ARGS__) LW_PROMOTE1(name)
LW_TEST(isnan, __isnanf, x != x);
LW_TEST(isinf, __isinff, fabs(x) == (T)__builtin_inf());
LW_TEST(isfinite, __finitef, fabs(x) < (T)__builtin_inf());
LW_TEST(signbit, __signbitf, __lw::bits_as<__lw::word_of<sizeof(T)>>(x) >> (8 * sizeof(T) - 1));
LW_TEST(isnormal, __isnormalf, isfinite(x) && fabs(x) >= (T)(sizeof(T) == 4 ? 0x1p-126 : 0x1p-1022));
LW_FN int __isnan(double x) { return isnan(x); }
LW_FN int __isinf(double x) { return isinf(x); }
LW_FN int __finite(double x) { return isfinite(x); }
LW_FN int __signbit(double x) { return signbit(x); }
template <__lw::number T>
LW_FN int fpclassify(T x) {
  return isnan(x) ? 0 : isinf(x) ? 1 : x == 0 ? 2 : isnormal(x) ? 4 : 3;
}
#define LW_ORDER(name, ...)                 \
  template <__lw::number A, __lw::number B> \
  LW_FN bool name(A x, B y) {               \
    return __VA_ARGS__;                     \
  }
LW_ORDER(isless, (x < y));
LW_ORDER(islessequal, x <= y);
LW_ORDER(isgreater, x > y);
LW_ORDER(isgreaterequal, x >= y);
LW_ORDER(isunordered, x != x || y != y);

#define LW_VOID(T) void
#define LW_X_AND_TWO_RESULTS(T) (T x, T * first, T * second)
#define LW_PAIR(name, name_f32, a, b) LW_BOTH(name, name_f32, LW_VOID, LW_X_AND_TWO_RESULTS, *first = a; *second = b)
LW_PAIR(sincos, sincosf, sin(x), cos(x));
LW_PAIR(sincospi, sincospif, sinpi(x), cospi(x));

namespace __lw {

template <class T>
LW_FN T fraction(T x, int* exponent) {
  *exponent = x == 0 || !isfinite(x) ? 0 : ilogb(x) + 1;
  return ldexp(x, -*exponent);
}

template <class T>
LW_FN T part_after_point(T x, T* whole) {
  *whole = trunc(x);
  return copysign(isinf(x) ? T(0) : x - *whole, x);
}

template <class T>
LW_FN T remainder_and_quotient(T x, T y, int* quotient) {
  const T near = fmod(fabs(x), 8 * fabs(y));
  const int low_bits = (int)rint((near - remainder(near, y)) / fabs(y)) & 7;
  *quotient = signbit(x) == signbit(y) ? low_bits : -low_bits;
  return remainder(x, y);
}

template <class T>
LW_FN T length(int count, const T* values) {
  T sum = 0;
  for (int i = 0; i < count; ++i) sum = hypot(sum, values[i]);
  return sum;
}

// A continued fraction, where the product would overflow or lose digits.
LW_FN double scaled_erfc(double x) {
  if (x < 8) return exp(x * x) * (1 + fma(x, x, -(x * x))) * erfc(x);
  double tail = x;
#pragma unroll 1
  for (int n = 20; n > 0; --n) tail = x + 0.5 * n / tail;
  return 0.5641895835477563 / tail;
}

// The y >= 0 with erf(y) = x and erfc(y) = rest, whichever is the more exact, by Halley's method from Winitzki's guess.
template <class T>
LW_FN T inverse_erf(T x, T rest) {
  if (!(rest > 0)) return rest == 0 ? __builtin_inff() : __builtin_nanf("");
  constexpr T slope = 0.886226925452758;
  const T logarithm = log(rest * (2 - rest)), middle = T(4.330746750799873) + logarithm / 2;
  T y = x < T(0.1) ? slope * x : sqrt(sqrt(middle * middle - logarithm / T(0.147)) - middle);
#pragma unroll 1
  for (int i = 0; i < sizeof(T) / 4 + 2; ++i) {
    const T growth = exp(y * y / 2);
    const T step = slope * ((x < T(0.5) ? erf(y) - x : rest - erfc(y)) * growth) * growth;
    y -= step / (1 + y * step);
  }
  return y;
}

}  // namespace __lw

#define LW_FORWARD(name, name_f32, target, parameters, ...) \
  LW_BOTH(name, name_f32, LW_SAME, parameters, return target(__VA_ARGS__))
#define LW_X_AND_N(T) (T x, int n)
#define LW_X_AND_EXPONENT(T) (T x, int* exponent)
#define LW_X_AND_WHOLE(T) (T x, T * whole)
#define LW_XY_AND_QUOTIENT(T) (T x, T y, int* quotient)
#define LW_COUNT_AND_VALUES(T) (int count, const T* values)
LW_FORWARD(scalbn, scalbnf, ::ldexp, LW_X_AND_N, x, n);
#define LW_X_AND_LONG_N(T) (T x, long n)
LW_FORWARD(scalbln, scalblnf, ::ldexp, LW_X_AND_LONG_N, x, (int)max(min(n, 9999L), -9999L));
LW_FORWARD(frexp, frexpf, __lw::fraction, LW_X_AND_EXPONENT, x, exponent);
LW_FORWARD(modf, modff, __lw::part_after_point, LW_X_AND_WHOLE, x, whole);
LW_FORWARD(remquo, remquof, __lw::remainder_and_quotient, LW_XY_AND_QUOTIENT, x, y, quotient);
LW_FORWARD(norm, normf, __lw::length, LW_COUNT_AND_VALUES, count, values);
LW_FORWARD(rnorm, rnormf, 1 / __lw::length, LW_COUNT_AND_VALUES, count, values);

LW_MATH1(erfcx, erfcxf, __lw::scaled_erfc(x));
LW_MATH1(erfinv, erfinvf, copysign(__lw::inverse_erf(fabs(x), 1 - fabs(x)), x));
LW_MATH1(erfcinv, erfcinvf, copysign(__lw::inverse_erf(fabs(1 - x), x < 1 ? x : 2 - x), 1 - x));
LW_MATH1(normcdf, normcdff, erfc(x * -0.7071067811865476) / 2);
LW_MATH1(normcdfinv, normcdfinvf, T(-1.4142135623730951) * erfcinv(2 * x));
LW_FN double nan(const char*) { return __builtin_nan(""); }
LW_FN float nanf(const char*) { return __builtin_nanf(""); }

// ---- The fast approximations.
__device__ float __sinf(float) asm("lw.math.fast_sin.f32");
__device__ float __cosf(float) asm("lw.math.fast_cos.f32");
__device__ float __exp2f(float) asm("lw.math.fast_exp2.f32");
__device__ float __log2f(float) asm("lw.math.fast_log2.f32");
__device__ float __fdividef(float, float) asm("lw.math.fast_divide.f32");
LW_FN float __tanf(float x) { return __fdividef(__sinf(x), __cosf(x)); }
LW_FN float __tanhf(float x) { return tanhf(x); }
LW_FN float __expf(float x) { return __exp2f(x * 1.44269504f); }
LW_FN float __exp10f(float x) { return __exp2f(x * 3.32192809f); }
LW_FN float __logf(float x) { return __log2f(x) * 0.693147181f; }
LW_FN float __log10f(float x) { return __log2f(x) * 0.301029996f; }
LW_FN float __powf(float x, float y) { return __exp2f(y * __log2f(x)); }
LW_FN float __saturatef(float x) { return fminf(fmaxf(x, 0.0f), 1.0f); }
LW_FN float fdividef(float x, float y) { return x / y; }
LW_FN double fdivide(double x, double y) { return x / y; }
LW_FN void __sincosf(float x, float* sine, float* cosine) {
  *sine = __sinf(x);
  *cosine = __cosf(x);
}
