// Arithmetic in twice the precision.
#pragma once

#include "real.hpp"

namespace lanewise::routines {

/// The unevaluated sum of two numbers, the second far smaller.
template <typename T>
struct Pair {
  T high;
  T low;
};

/// A constant, given as a pair of doubles.
template <typename T>
constexpr Pair<T> pair_of(double high, double low) {
  return {static_cast<T>(high), static_cast<T>(high - static_cast<T>(high) + low)};
}

template <typename T>
inline constexpr Pair<T> kPi = pair_of<T>(0x1.921fb54442d18p+1, 0x1.1a62633145c07p-53);

template <typename T>
Pair<T> exact_sum(T a, T b) {
  const T sum = a + b;
  const T b_part = sum - a;
  return {sum, (a - (sum - b_part)) + (b - b_part)};
}

/// `a` must be zero or the larger in magnitude.
template <typename T>
Pair<T> ordered_sum(T a, T b) {
  const T sum = a + b;
  return {sum, b - (sum - a)};
}

template <typename T>
Pair<T> exact_product(T a, T b) {
  const T product = a * b;
  if constexpr (kFused) return {product, mad(a, b, -product)};
  constexpr Bits<T> kUpperHalf = ~Bits<T>{0} << (kFraction<T> / 2 + 1);
  const T a_high = from_bits<T>(bits_of(a) & kUpperHalf);
  const T b_high = from_bits<T>(bits_of(b) & kUpperHalf);
  const T a_low = a - a_high;
  const T b_low = b - b_high;
  return {product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low};
}

template <typename T>
Pair<T> operator+(Pair<T> a, Pair<T> b) {
  const auto [high, low] = exact_sum(a.high, b.high);
  return {high, low + a.low + b.low};
}

template <typename T>
Pair<T> operator*(Pair<T> a, T b) {
  const auto [high, low] = exact_product(a.high, b);
  return {high, mad(a.low, b, low)};
}

template <typename T>
Pair<T> operator*(Pair<T> a, Pair<T> b) {
  const auto [high, low] = a * b.high;
  return {high, mad(a.high, b.low, low)};
}

template <typename T>
Pair<T> operator/(Pair<T> a, Pair<T> b) {
  const T inverse = rough_divide(T{1}, b.high);
  const T estimate = a.high * inverse;
  const Pair<T> back = b * estimate;
  return {estimate, (a.high - back.high - back.low + a.low) * inverse};
}

/// It corrects the device's own root, which need not be rounded rightly.
template <typename T>
Pair<T> root_of(Pair<T> a) {
  const T estimate = sqrt(a.high);
  const Pair<T> back = exact_product(estimate, estimate);
  const T correction = rough_divide(a.high - back.high - back.low + a.low, 2 * estimate);
  return {estimate, pick(estimate > 0, correction, T{0})};
}

template <typename T>
T rounded(Pair<T> a) {
  return a.high + a.low;
}

}  // namespace lanewise::routines
