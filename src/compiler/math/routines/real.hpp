// What the math routines share. They are compiled to bitcode twice, for devices with and without a fused multiply-add,
// and are inlined into kernels, so they use no header, no memory but constant tables, and no integer over 64 bits.
#pragma once

#if LW_FUSED
#define LW_SYMBOL(name, suffix) lw_fused_##name##_##suffix
#else
#define LW_SYMBOL(name, suffix) lw_unfused_##name##_##suffix
#endif

/// Offers `routine` to `link_math` under the name that math.def, or an instruction, has.
#define LW_EXPORT_1(name, suffix, T, routine) \
  extern "C" T LW_SYMBOL(name, suffix)(T x) { return routine(x); }
#define LW_EXPORT_2(name, suffix, T, routine) \
  extern "C" T LW_SYMBOL(name, suffix)(T x, T y) { return routine(x, y); }
#define LW_EXPORT_3(name, suffix, T, routine) \
  extern "C" T LW_SYMBOL(name, suffix)(T x, T y, T z) { return routine(x, y, z); }
#define LW_EXPORT(arity, name, routine) \
  LW_EXPORT_##arity(name, f32, float, routine) LW_EXPORT_##arity(name, f64, double, routine)

namespace lanewise::routines {

using U32 = __UINT32_TYPE__;
using U64 = __UINT64_TYPE__;
using I64 = __INT64_TYPE__;

inline constexpr bool kFused = LW_FUSED;

template <typename T>
struct Format;

template <>
struct Format<float> {
  using Bits = U32;
  static constexpr int kFraction = 23;
  static constexpr int kBias = 127;
};

template <>
struct Format<double> {
  using Bits = U64;
  static constexpr int kFraction = 52;
  static constexpr int kBias = 1023;
};

template <typename T>
using Bits = Format<T>::Bits;
template <typename T>
inline constexpr int kFraction = Format<T>::kFraction;
template <typename T>
inline constexpr int kBias = Format<T>::kBias;
template <typename T>
inline constexpr bool kSingle = sizeof(T) == 4;
template <typename T>
inline constexpr T kInfinity = __builtin_inff();
template <typename T>
inline constexpr T kNan = __builtin_nanf("");
template <typename T>
inline constexpr Bits<T> kSignBit = Bits<T>{1} << (8 * sizeof(T) - 1);

template <typename T>
constexpr Bits<T> bits_of(T x) {
  return __builtin_bit_cast(Bits<T>, x);
}

template <typename T>
constexpr T from_bits(Bits<T> bits) {
  return __builtin_bit_cast(T, bits);
}

/// `exponent` must be that of a normal number.
template <typename T>
constexpr T power_of_two(int exponent) {
  return from_bits<T>(static_cast<Bits<T>>(exponent + kBias<T>) << kFraction<T>);
}

inline auto abs(auto x) { return __builtin_elementwise_abs(x); }
inline auto sqrt(auto x) { return __builtin_elementwise_sqrt(x); }
inline auto nearest(auto x) { return __builtin_elementwise_roundeven(x); }
inline auto with_sign(auto magnitude, auto sign) { return __builtin_elementwise_copysign(magnitude, sign); }

/// A choice between values that are both computed, which keeps lanes together.
template <typename T>
T pick(bool condition, T yes, T no) {
  return condition ? yes : no;
}

template <typename T>
bool is_negative(T x) {
  return (bits_of(x) & kSignBit<T>) != 0;
}

template <typename T>
bool is_finite(T x) {
  return (bits_of(x) & ~kSignBit<T>) < bits_of(kInfinity<T>);
}

/// Finite and not zero. It looks at the bits, because a device may compare subnormals as zero.
template <typename T>
bool is_ordinary(T x) {
  return (bits_of(x) & ~kSignBit<T>)-1 < bits_of(kInfinity<T>) - 1;
}

/// The power of two that brings a magnitude near 2^30, where its square and the errors in that are normal numbers.
template <typename T>
int shift_to_moderate(T magnitude) {
  const int shift = 30 + kBias<T> - static_cast<int>(bits_of(magnitude) >> kFraction<T>);
  return pick(shift < kBias<T>, shift, kBias<T> - 1);
}

/// `a * b + c`, rounded once where that is cheap.
template <typename T>
T mad(T a, T b, T c) {
  if constexpr (kFused) return __builtin_elementwise_fma(a, b, c);
  return a * b + c;
}

/// `first + x * (second + x * (...))`. Every such list of coefficients is a minimax fit for relative error.
template <typename T, typename... Rest>
T polynomial(T x, T first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return mad(polynomial(x, rest...), x, first);
  }
}

/// Adding this rounds a small number to an integer, which then lies in the sum's lowest bits.
template <typename T>
inline constexpr T kRounder = T{1.5} * power_of_two<T>(kFraction<T>);

float fast_divide(float a, float b) __asm__("lw.math.fast_divide.f32");

/// A quotient within 2 ULP, for a divisor of moderate size.
template <typename T>
T rough_divide(T a, T b) {
  if constexpr (kSingle<T>) return fast_divide(a, b);
  return a / b;
}

}  // namespace lanewise::routines
