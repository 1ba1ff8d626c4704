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

}  // namespace lanewise::routines
