// Floating-point numbers as integers.
#pragma once

#include "real.hpp"

namespace lanewise::routines {

/// The magnitude `significand * 2^exponent`.
struct Unpacked {
  U64 significand;
  int exponent;
};

/// The significand's leading one is at bit `kFraction`, for subnormals too. `x` must be ordinary.
template <typename T>
Unpacked unpack(T x) {
  constexpr Bits<T> kOne = Bits<T>{1} << kFraction<T>;
  const Bits<T> magnitude = bits_of(x) & ~kSignBit<T>;
  const int field = static_cast<int>(magnitude >> kFraction<T>);
  const Bits<T> significand = pick<Bits<T>>(field == 0, magnitude, (magnitude & (kOne - 1)) | kOne);
  const int shift = __builtin_clzg(significand | 1) - __builtin_clzg(kOne);
  return {significand << shift, pick(field == 0, 1 - shift, field) - kBias<T> - kFraction<T>};
}

/// Rounds to nearest, ties to even. The significand is below 2^63; where it is not exact it is odd, and has at least
/// two bits more than the result.
template <typename T>
T pack(bool negative, Unpacked value) {
  const int shift = __builtin_clzg(value.significand | 1) - 1;
  const U64 significand = value.significand << shift;
  const int field = value.exponent - shift + 62 + kBias<T>;
  const int dropped = 62 - kFraction<T> + pick(field < 1, 1 - field, 0);
  const int count = pick(dropped > 63, 63, dropped);
  const U64 rounded = (significand + (U64{1} << (count - 1)) - 1 + (significand >> count & 1)) >> count;
  // The leading one adds one to the exponent field, and a carry out of rounding adds another.
  Bits<T> bits = (static_cast<Bits<T>>(pick(field < 1, 0, field - 1)) << kFraction<T>)+static_cast<Bits<T>>(rounded);
  bits = pick(field > 2 * kBias<T>, bits_of(kInfinity<T>), bits);
  bits = pick<Bits<T>>(dropped > 63 || significand == 0, 0, bits);
  return from_bits<T>(bits | pick<Bits<T>>(negative, kSignBit<T>, 0));
}

struct U128 {
  U64 high;
  U64 low;
};

inline U128 multiply_wide(U64 a, U64 b) {
  constexpr U64 kLow = 0xffffffff;
  const U64 low = (a & kLow) * (b & kLow);
  const U64 first = (a >> 32) * (b & kLow) + (low >> 32);
  const U64 second = (a & kLow) * (b >> 32) + (first & kLow);
  return {(a >> 32) * (b >> 32) + (first >> 32) + (second >> 32), second << 32 | (low & kLow)};
}

inline U128 add(U128 a, U128 b) { return {a.high + b.high + (a.low + b.low < a.low), a.low + b.low}; }

inline U128 negate_if(bool condition, U128 a) { return pick(condition, U128{0 - a.high - (a.low != 0), 0 - a.low}, a); }

/// What `x << (64 - count)` would be if shifting by 64 gave zero.
inline U64 bits_shifted_out(U64 x, int count) { return x << 1 << (63 - count); }

}  // namespace lanewise::routines
