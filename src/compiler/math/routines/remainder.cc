// fmod and remainder, which are exact.
#include "unpacked.hpp"

namespace lanewise::routines {
namespace {

template <typename T>
struct Division {
  T rest;
  bool odd_quotient;
};

template <typename T>
Division<T> divide_in_integers(T a, T b) {
  constexpr int kStep = 63 - kFraction<T>;
  const Unpacked x = unpack(a);
  const Unpacked y = unpack(b);
  U64 rest = x.significand;
  U64 quotient = 0;
  int left = x.exponent - y.exponent;
#pragma nounroll
  do {
    const int step = pick(left < kStep, left, kStep - 1);
    quotient = (rest << step) / y.significand;
    rest = (rest << step) - quotient * y.significand;
    left -= step;
  } while (left > 0);
  return {pack<T>(false, {rest, y.exponent}), (quotient & 1) != 0};
}

/// Divides magnitudes, with the quotient rounded down.
template <typename T>
Division<T> divide(T a, T b) {
  if constexpr (kFused) {
    // In this range a device's estimate is within one of the quotient, and no step leaves the normal numbers.
    constexpr T kFar = power_of_two<T>(kBias<T> - 2 * kFraction<T>);
    const T quotient = nearest(a / b);
    if (quotient < 0x1p18F && b > 1 / kFar && b < kFar) [[likely]] {
      const T rest = mad(-quotient, b, a);
      return {pick(rest < 0, rest + b, rest), (static_cast<int>(quotient) & 1) != (rest < 0)};
    }
  }
  if (!is_finite(a) || bits_of(b) - 1 >= bits_of(kInfinity<T>)) return {kNan<T>, false};
  if (bits_of(a) < bits_of(b)) return {a, false};
  return divide_in_integers(a, b);
}

template <typename T>
T fmod(T a, T b) {
  return with_sign(divide(abs(a), abs(b)).rest, a);
}

template <typename T>
T remainder(T a, T b) {
  const auto [rest, odd] = divide(abs(a), abs(b));
  const T to_next = abs(b) - rest;
  const T result = pick(to_next < rest || (to_next == rest && odd), -to_next, rest);
  return pick(is_negative(a), -result, result);
}

}  // namespace

LW_EXPORT(2, fmod, fmod)
LW_EXPORT(2, remainder, remainder)

}  // namespace lanewise::routines
