// The cores of the exponentials and logarithms, without branches or tables.
#pragma once

#include "pair.hpp"

namespace lanewise::routines {

/// The high part is short, so that its product with any exponent is exact.
template <typename T>
inline constexpr Pair<T> kLn2 =
    kSingle<T> ? Pair<T>{T(0x1.62e4p-1), T(0x1.7f7d1cp-20)} : Pair<T>{T(0x1.62e42fefa38p-1), T(0x1.ef35793c7673p-45)};
template <typename T>
inline constexpr T kLog2E = static_cast<T>(1.4426950408889634);

/// NaN stays.
template <typename T>
T clamp(T x, T limit) {
  x = pick(x > limit, limit, x);
  return pick(x < -limit, -limit, x);
}

/// The integer nearest to `x * factor`, as an exponent of two. It may reach past both ends of the normal range.
template <typename T>
class Scale {
 public:
  Scale(T x, T factor) : shifted_(mad(x, factor, kShift)) {}

  T exponent() const { return shifted_ - kShift; }

  /// In two halves, so that the result overflows, or becomes subnormal, with one rounding.
  T apply(T value) const {
    const Bits<T> first = bits_of(shifted_) >> 1 << kFraction<T>;
    return value * from_bits<T>(first) * from_bits<T>((bits_of(shifted_) << kFraction<T>)-first);
  }

 private:
  static constexpr T kShift = kRounder<T> + 2 * kBias<T>;

  T shifted_;
};

/// Past this, in either direction, e^x and 2^x have overflowed or vanished, and `Scale` still works.
template <typename T>
inline constexpr T kExpLimit = T{1.25} * kBias<T>;

/// (e^r - 1 - r) / r^2 for |r| <= ln(2) / 2.
inline float exp_tail(float r) {
  return polynomial(r, 0.49999994F, 0.1666652F, 0.04166826F, 0.008368852F, 0.001382174F);
}

inline double exp_tail(double r) {
  return polynomial(r, 0.5000000000000011, 0.16666666666666416, 0.041666666666526034, 0.008333333333491745,
                    0.0013888888944762047, 0.00019841269513954204, 2.480149187330921e-05, 2.7557578279858303e-06,
                    2.763070421492938e-07, 2.5003132654824685e-08);
}

/// Little more than half an ULP off, so that exact powers come out exact.
template <typename T>
T exp_of_pair(Pair<T> x) {
  const T high = clamp(x.high, kExpLimit<T>);
  const Scale<T> scale(high, kLog2E<T>);
  const T r_high = mad(scale.exponent(), -kLn2<T>.high, high);
  const T r_low = mad(scale.exponent(), -kLn2<T>.low, pick(abs(x.high) < kExpLimit<T>, x.low, T{0}));
  const T r = r_high + r_low;
  const Pair<T> linear = ordered_sum(T{1}, r_high);
  return scale.apply(linear.high + (linear.low + mad(r * r, exp_tail(r), r_low)));
}

/// A positive number as `(1 + fraction) * 2^exponent`, with the first factor between sqrt(1/2) and sqrt(2).
template <typename T>
struct Split {
  T fraction;
  T exponent;
};

template <typename T>
Split<T> split(T x) {
  constexpr Bits<T> kLeast = bits_of(static_cast<T>(0.7071067811865476));
  constexpr Bits<T> kFractionMask = (Bits<T>{1} << kFraction<T>)-1;
  constexpr T kLift = power_of_two<T>(kFraction<T>);
  const bool subnormal = x < power_of_two<T>(1 - kBias<T>);
  const Bits<T> moved = bits_of(pick(subnormal, x * kLift, x)) + (bits_of(T{1}) - kLeast);
  // The exponent becomes a number by its bits, since AVX2 cannot convert 64-bit integers.
  const T field = from_bits<T>(moved >> kFraction<T> | bits_of(kLift));
  return {from_bits<T>((moved & kFractionMask) + kLeast) - 1,
          field - pick(subnormal, kLift + kBias<T> + kFraction<T>, kLift + kBias<T>)};
}

/// Any logarithm of `x`, given what it is for positive, finite numbers.
template <typename T>
T finish_log(T x, T ordinary) {
  return pick(x > 0, pick(x == kInfinity<T>, x, ordinary), pick(x == 0, -kInfinity<T>, kNan<T>));
}

/// With z = s^2, ln((1 + s) / (1 - s)) = 2 s + s z (2/3 + z * this), for |s| <= 0.1716.
inline float log_ratio_tail(float z) { return polynomial(z, 0.40000153F, 0.28547096F, 0.2341939F); }

inline double log_ratio_tail(double z) {
  return polynomial(z, 0.40000000000002256, 0.28571428570099583, 0.2222222251992329, 0.18181784367000256,
                    0.15386757339315793, 0.1325681751985698, 0.13196331086812904);
}

/// (ln(1 + f) - f) / f, for a fraction that `split` gave.
inline float log_tail(float f) {
  return f * polynomial(f, -0.49999988F, 0.33333325F, -0.250016F, 0.20002002F, -0.16608754F, 0.1418115F, -0.13244762F,
                        0.12909202F, -0.076235786F);
}

/// The natural logarithm, with `nudge` added among its smallest terms.
inline float log_of(Split<float> x, float nudge = -0.F) {
  const auto [f, exponent] = x;
  return mad(exponent, kLn2<float>.high, f + mad(f, log_tail(f), mad(exponent, kLn2<float>.low, nudge)));
}

inline double log_of(Split<double> x, double nudge = -0.) {
  const auto [f, exponent] = x;
  const double s = f / (2 + f);
  const double z = s * s;
  // 2 s = f - h + s h, which keeps the division's error out of the leading terms.
  const double h = 0.5 * f * f;
  const double small = mad(s, polynomial(z, h, 2. / 3, log_ratio_tail(z)), mad(exponent, kLn2<double>.low, nudge));
  return mad(exponent, kLn2<double>.high, f - (h - small));
}

/// Nearer to 1 than this, a pair holds too few bits of its logarithm, and the start of a series holds them all.
template <typename T>
inline constexpr T kSeriesLimit = power_of_two<T>(-kFraction<T> / 2 - 3);

/// ln(x * 2^exponent).
template <typename T>
T log_of(Pair<T> x, T exponent = 0) {
  const Split<T> parts = split(x.high);
  const T nudge = rough_divide(x.low, x.high);
  return finish_log(x.high, log_of(Split<T>{parts.fraction, parts.exponent + exponent}, nudge));
}

/// The natural logarithm of a positive, finite number, with about eleven bits more than T has.
template <typename T>
Pair<T> log_as_pair(T x) {
  constexpr T kTwoThirds = T{2} / 3;
  constexpr T kTwoThirdsLow = kSingle<T> ? -0x1.555556p-26 : 0x1.5555555555555p-55;
  const auto [f, exponent] = split(x);
  const Pair<T> s = Pair<T>{f, 0} / ordered_sum(T{2}, f);
  const Pair<T> z = s * s;
  const Pair<T> tail = s * z * ordered_sum(kTwoThirds, mad(z.high, log_ratio_tail(z.high), kTwoThirdsLow));
  const Pair<T> head = ordered_sum(exponent * kLn2<T>.high, 2 * s.high);
  const Pair<T> sum = ordered_sum(head.high, tail.high);
  return ordered_sum(sum.high, mad(exponent, kLn2<T>.low, mad(T{2}, s.low, head.low + sum.low + tail.low)));
}

}  // namespace lanewise::routines
