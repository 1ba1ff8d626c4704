// Reinterpreting bits, and conversions and arithmetic with a stated rounding.
#define LW_REINTERPRET(name, To, From) \
  LW_FN To name(From x) { return __builtin_bit_cast(To, x); }
LW_REINTERPRET(__float_as_int, int, float);
LW_REINTERPRET(__float_as_uint, unsigned, float);
LW_REINTERPRET(__int_as_float, float, int);
LW_REINTERPRET(__uint_as_float, float, unsigned);
LW_REINTERPRET(__double_as_longlong, long long, double);
LW_REINTERPRET(__longlong_as_double, double, long long);
LW_FN int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
LW_FN int __double2loint(double x) { return __double_as_longlong(x); }
LW_FN double __hiloint2double(int high, int low) { return __longlong_as_double(__lw::joined(low, high)); }

namespace __lw {

enum rounding { to_nearest, to_zero, upward, downward };

// Keeps an operation from being fused with its neighbours.
__device__ float unfused(float) asm("llvm.arithmetic.fence.f32");
__device__ double unfused(double) asm("llvm.arithmetic.fence.f64");

// Corrects a result that was rounded to nearest. `excess` has the sign of the exact value minus that result.
template <rounding mode, class T, class E>
LW_CONSTEXPR T directed(T nearest, E excess) {
  using Bits = word_of<sizeof(T)>;
  const bool negative = bits_as<Bits>(nearest) >> (8 * sizeof(T) - 1);
  const bool up = excess > 0 && (mode == upward || (mode == to_zero && negative));
  const bool down = excess < 0 && (mode == downward || (mode == to_zero && !negative));
  return bits_as<T>(Bits(bits_as<Bits>(nearest) + (up == down ? 0 : up == negative ? -1 : 1)));
}

template <rounding mode, class T>
LW_FN T whole(T x) {
  return mode == to_nearest ? rint(x) : mode == upward ? ceil(x) : mode == downward ? floor(x) : x;
}

// The sign of x - y, for a float y that is x rounded.
template <class From, class To>
LW_CONSTEXPR int excess_over(From x, To y) {
  if constexpr (__is_integral(From)) {
    if (y >= (From(-1) < 0 ? 1 : 2) * To(1ull << (8 * sizeof(From) - 1))) return -1;
  }
  return (x > (From)y) - (x < (From)y);
}

template <rounding mode, class To, class From>
LW_FN To converted(From x) {
  if constexpr (__is_integral(To)) {
    return whole<mode>(x);
  } else if constexpr (__is_integral(From) && mode != to_nearest) {
    // Converting back to find the excess gives code that NVIDIA's Vulkan driver cannot compile.
    const word_of<sizeof(From)> size = x < 0 ? -x : x;
    const int spare = max(8 * (int)sizeof x - __builtin_clzg(size | 1) - (sizeof(To) == 4 ? 24 : 53), 0);
    const auto kept = size >> spare << spare;
    return directed<mode>(x < 0 ? -(To)kept : (To)kept, kept == size ? 0.0f : x < 0 ? -1.0f : 1.0f);
  } else {
    return mode == to_nearest ? (To)x : directed<mode>((To)x, excess_over(x, (To)x));
  }
}

// An infinite result of finite operands is beyond the exact one.
template <rounding mode, class T, class E>
LW_FN T finished(T nearest, E excess, bool finite_operands) {
  return directed<mode>(nearest, !isinf(nearest) ? excess : finite_operands ? (E)-nearest : E(0));
}

template <class T>
LW_FN T sum_error(T x, T y, T sum) {
  return fabs(x) >= fabs(y) ? y - (sum - x) : x - (sum - y);
}

template <rounding mode, class T>
LW_FN T rounded_sum(T x, T y) {
  const T sum = unfused(x + y);
  if (mode == to_nearest) return sum;
  if (mode == downward && sum == 0) return -unfused(-x - y);
  return finished<mode>(sum, sum_error(x, y, sum), isfinite(x) && isfinite(y));
}

// Scaling by powers of two keeps the error of a tiny product from vanishing.
template <class T>
LW_FN T product_error(T x, T y, T product) {
  int a, b;
  const T left = fraction(x, &a), right = fraction(y, &b);
  return fma(left, right, -ldexp(product, -a - b));
}

template <rounding mode, class T>
LW_FN T rounded_product(T x, T y) {
  const T product = unfused(x * y);
  return mode == to_nearest ? product
                            : finished<mode>(product, product_error(x, y, product), isfinite(x) && isfinite(y));
}

template <rounding mode, class T>
LW_FN T rounded_quotient(T x, T y) {
  const T quotient = x / y;
  if (mode == to_nearest) return quotient;
  const T surplus = quotient == 0 && isfinite(y) ? -x : product_error(quotient, y, x);
  return finished<mode>(quotient, y < 0 ? surplus : -surplus, isfinite(x) && y != 0);
}

template <rounding mode, class T>
LW_FN T rounded_root(T x) {
  const T root = sqrt(x);
  return mode == to_nearest ? root : directed<mode>(root, -product_error(root, root, x));
}

// The product of two floats is exact in a double.
template <rounding mode>
LW_FN float rounded_fma(float x, float y, float z) {
  return mode == to_nearest ? fmaf(x, y, z) : converted<mode, float>(rounded_sum<mode>((double)x * y, (double)z));
}

}  // namespace __lw

#define LW_IN_MODE(name, rounding, Result, parameters, ...) \
  LW_FN Result name parameters {                            \
    constexpr auto mode = __lw::rounding;                   \
    return __VA_ARGS__;                                     \
  }
#define LW_ROUNDED(rn, rz, ru, rd, ...)   \
  LW_IN_MODE(rn, to_nearest, __VA_ARGS__) \
  LW_IN_MODE(rz, to_zero, __VA_ARGS__)    \
  LW_IN_MODE(ru, upward, __VA_ARGS__)     \
  LW_IN_MODE(rd, downward, __VA_ARGS__)
#define LW_CONVERT(rn, rz, ru, rd, To, From) LW_ROUNDED(rn, rz, ru, rd, To, (From x), __lw::converted<mode, To>(x))
LW_CONVERT(__float2int_rn, __float2int_rz, __float2int_ru, __float2int_rd, int, float);
LW_CONVERT(__float2uint_rn, __float2uint_rz, __float2uint_ru, __float2uint_rd, unsigned, float);
LW_CONVERT(__float2ll_rn, __float2ll_rz, __float2ll_ru, __float2ll_rd, long long, float);
LW_CONVERT(__float2ull_rn, __float2ull_rz, __float2ull_ru, __float2ull_rd, unsigned long long, float);
LW_CONVERT(__double2int_rn, __double2int_rz, __double2int_ru, __double2int_rd, int, double);
LW_CONVERT(__double2uint_rn, __double2uint_rz, __double2uint_ru, __double2uint_rd, unsigned, double);
LW_CONVERT(__double2ll_rn, __double2ll_rz, __double2ll_ru, __double2ll_rd, long long, double);
LW_CONVERT(__double2ull_rn, __double2ull_rz, __double2ull_ru, __double2ull_rd, unsigned long long, double);
LW_CONVERT(__int2float_rn, __int2float_rz, __int2float_ru, __int2float_rd, float, int);
LW_CONVERT(__uint2float_rn, __uint2float_rz, __uint2float_ru, __uint2float_rd, float, unsigned);
LW_CONVERT(__ll2float_rn, __ll2float_rz, __ll2float_ru, __ll2float_rd, float, long long);
LW_CONVERT(__ull2float_rn, __ull2float_rz, __ull2float_ru, __ull2float_rd, float, unsigned long long);
LW_CONVERT(__double2float_rn, __double2float_rz, __double2float_ru, __double2float_rd, float, double);
LW_CONVERT(__ll2double_rn, __ll2double_rz, __ll2double_ru, __ll2double_rd, double, long long);
LW_CONVERT(__ull2double_rn, __ull2double_rz, __ull2double_ru, __ull2double_rd, double, unsigned long long);
LW_FN double __int2double_rn(int x) { return x; }
LW_FN double __uint2double_rn(unsigned x) { return x; }

LW_ROUNDED(__fadd_rn, __fadd_rz, __fadd_ru, __fadd_rd, float, (float x, float y), __lw::rounded_sum<mode>(x, y));
LW_ROUNDED(__fsub_rn, __fsub_rz, __fsub_ru, __fsub_rd, float, (float x, float y), __lw::rounded_sum<mode>(x, -y));
LW_ROUNDED(__fmul_rn, __fmul_rz, __fmul_ru, __fmul_rd, float, (float x, float y), __lw::rounded_product<mode>(x, y));
LW_ROUNDED(__fdiv_rn, __fdiv_rz, __fdiv_ru, __fdiv_rd, float, (float x, float y), __lw::rounded_quotient<mode>(x, y));
LW_ROUNDED(__frcp_rn, __frcp_rz, __frcp_ru, __frcp_rd, float, (float x), __lw::rounded_quotient<mode, float>(1, x));
LW_ROUNDED(__fsqrt_rn, __fsqrt_rz, __fsqrt_ru, __fsqrt_rd, float, (float x), __lw::rounded_root<mode>(x));
LW_ROUNDED(__dadd_rn, __dadd_rz, __dadd_ru, __dadd_rd, double, (double x, double y), __lw::rounded_sum<mode>(x, y));
LW_ROUNDED(__dsub_rn, __dsub_rz, __dsub_ru, __dsub_rd, double, (double x, double y), __lw::rounded_sum<mode>(x, -y));
LW_ROUNDED(__dmul_rn, __dmul_rz, __dmul_ru, __dmul_rd, double, (double x, double y), __lw::rounded_product<mode>(x, y));
LW_ROUNDED(__ddiv_rn, __ddiv_rz, __ddiv_ru, __ddiv_rd, double, (double x, double y),
           __lw::rounded_quotient<mode>(x, y));
LW_ROUNDED(__drcp_rn, __drcp_rz, __drcp_ru, __drcp_rd, double, (double x), __lw::rounded_quotient<mode, double>(1, x));
LW_ROUNDED(__dsqrt_rn, __dsqrt_rz, __dsqrt_ru, __dsqrt_rd, double, (double x), __lw::rounded_root<mode>(x));
LW_ROUNDED(__fmaf_rn, __fmaf_rz, __fmaf_ru, __fmaf_rd, float, (float x, float y, float z),
           __lw::rounded_fma<mode>(x, y, z));
LW_ROUNDED(__fmaf_ieee_rn, __fmaf_ieee_rz, __fmaf_ieee_ru, __fmaf_ieee_rd, float, (float x, float y, float z),
           __lw::rounded_fma<mode>(x, y, z));
LW_FN double __fma_rn(double x, double y, double z) { return fma(x, y, z); }
LW_FN float __frsqrt_rn(float x) { return 1 / sqrt((double)x); }
