// Correctly rounded arithmetic for devices that lack it.
#include "pair.hpp"
#include "unpacked.hpp"

namespace lanewise::routines {
namespace {

/// 1 for an ordinary number, with its sign. Any device computes exactly with these, zeros, infinities and NaN.
template <typename T>
T kind_of(T x) {
  return pick(is_ordinary(x), with_sign(T{1}, x), x);
}

/// `a * b + c` where the product is exact in T. An inexact result is odd, so rounding it again to a narrower type gives
/// what one rounding would.
template <typename T>
T fma_rounded_to_odd(T a, T b, T c) {
  const auto [sum, error] = exact_sum(a * b, c);
  const bool inexact = abs(error) > 0;
  const Bits<T> truncated = bits_of(sum) - (inexact && is_negative(error) != is_negative(sum));
  return from_bits<T>(truncated | inexact);
}

float fma_through_double(float a, float b, float c) { return static_cast<float>(fma_rounded_to_odd<double>(a, b, c)); }

/// Sets the lowest bit if any that is shifted out was set.
U128 shift_right_sticky(U128 x, int count) {
  const U128 moved = pick(count >= 64, U128{0, x.high | (x.low != 0)}, x);
  const int rest = pick(count > 127, 63, count & 63);
  const bool lost = bits_shifted_out(moved.low, rest) != 0;
  return {moved.high >> rest, moved.low >> rest | bits_shifted_out(moved.high, rest) | lost};
}

template <typename T>
T fma_in_integers(T a, T b, T c) {
  constexpr int kUp = 62 - kFraction<T>;
  const Unpacked x = unpack(a);
  const Unpacked y = unpack(b);
  const Unpacked z = unpack(c);
  // Both terms have their leading one at bit 124 or 125, and many zeros at the bottom. So bits are lost only when the
  // terms are too far apart to cancel.
  const U128 product = multiply_wide(x.significand << kUp, y.significand << kUp);
  const U128 addend{z.significand << (kUp - 2), 0};
  const int product_exponent = x.exponent + y.exponent - 2 * kUp;
  const int gap = pick(z.significand == 0, 0, z.exponent - kUp - 62 - product_exponent);
  const bool product_negative = is_negative(a) != is_negative(b);
  const bool larger_negative = pick(gap > 0, is_negative(c), product_negative);

  const U128 smaller = shift_right_sticky(pick(gap > 0, product, addend), abs(gap));
  const U128 sum = add(pick(gap > 0, addend, product), negate_if(product_negative != is_negative(c), smaller));
  const bool flipped = static_cast<I64>(sum.high) < 0;
  const U128 magnitude = negate_if(flipped, sum);
  const int excess = 65 - __builtin_clzg(magnitude.high | 1);
  const int shift = pick(magnitude.high == 0, static_cast<int>(magnitude.low >> 63), excess);
  const Unpacked result{shift_right_sticky(magnitude, shift).low, product_exponent + pick(gap > 0, gap, 0) + shift};

  const T special = kind_of(a) * kind_of(b) + c;
  const bool ordinary_product = is_ordinary(a) && is_ordinary(b);
  return pick(ordinary_product && is_finite(c), pack<T>(larger_negative != flipped && result.significand != 0, result),
              special);
}

/// Long division. Each digit is an estimate in f32, which the exact remainder then corrects.
template <typename T>
T divide(T a, T b) {
  constexpr int kDigitBits = kSingle<T> ? 13 : 18;
  constexpr int kDigits = kSingle<T> ? 2 : 3;
  const Unpacked x = unpack(a);
  const Unpacked y = unpack(b);
  const float scale = power_of_two<float>(kDigitBits) / static_cast<float>(y.significand | 1);
  U64 quotient = 0;
  U64 rest = x.significand;
#pragma unroll
  for (int i = 0; i < kDigits; ++i) {
    const auto digit = static_cast<U64>(static_cast<int>(nearest(static_cast<float>(static_cast<I64>(rest)) * scale)));
    quotient = (quotient << kDigitBits) + digit;
    rest = (rest << kDigitBits) - digit * y.significand;
  }
  quotient -= static_cast<I64>(rest) < 0;
  const Unpacked result{quotient << 1 | (rest != 0), x.exponent - y.exponent - kDigits * kDigitBits - 1};
  return pick(is_ordinary(a) && is_ordinary(b), pack<T>(is_negative(a) != is_negative(b), result),
              kind_of(a) / kind_of(b));
}

/// Newton's method on integers, from the device's estimate. Only the small residue needs more than 64 bits' room, and
/// it is right modulo 2^64.
template <typename T>
T square_root(T a) {
  constexpr int kExtra = kFraction<T> + 2;
  const Unpacked x = unpack(a);
  const int odd = (x.exponent - kExtra) & 1;
  const U64 significand = x.significand << odd;
  const T scaled = static_cast<T>(significand | 1) * power_of_two<T>(kExtra);
  T estimate = sqrt(scaled);
  const T half_inverse = T{0.5} / estimate;
  // Vulkan promises f64 no more than the precision of f32.
  if constexpr (!kSingle<T>) {
    estimate = mad(mad(-estimate, estimate, scaled), half_inverse, estimate);
    estimate = mad(mad(-estimate, estimate, scaled), half_inverse, estimate);
  }
  const auto residue = [&](U64 root) { return static_cast<I64>((significand << kExtra) - root * root); };
  auto root = static_cast<U64>(estimate);
  root += static_cast<U64>(static_cast<int>(nearest(static_cast<T>(residue(root)) * half_inverse)));
  const I64 rest = residue(root);
  const Unpacked result{(root - (rest < 0)) << 1 | (rest != 0), (x.exponent - odd - kExtra) / 2 - 1};
  return pick(is_ordinary(a), pick(is_negative(a), kNan<T>, pack<T>(false, result)), pick(a < 0, kNan<T>, a));
}

}  // namespace

LW_EXPORT(3, fma, fma_in_integers)
LW_EXPORT_3(fma_through_double, f32, float, fma_through_double)
LW_EXPORT_3(fma_of_halves, f32, float, fma_rounded_to_odd)
LW_EXPORT(2, divide, divide)
LW_EXPORT(1, sqrt, square_root)

}  // namespace lanewise::routines
