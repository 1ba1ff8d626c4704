// The inverse trigonometric functions. Each finds a small angle, and adds it to a number of eighths of a turn.
#include "pair.hpp"

namespace lanewise::routines {
namespace {

/// `eighths * pi / 4 + factor * angle`, for up to four eighths, and a factor that is a power of two.
template <typename T>
T turned(T eighths, T factor, Pair<T> angle) {
  // So short that three times it is exact.
  constexpr T kHigh = from_bits<T>(bits_of(kPi<T>.high / 4) & ~Bits<T>{3});
  constexpr T kLow = (kPi<T>.high / 4 - kHigh) + kPi<T>.low / 4;
  const Pair<T> sum = ordered_sum(eighths * kHigh, factor * angle.high);
  return sum.high + (sum.low + mad(eighths, kLow, factor * angle.low));
}

/// (asin(x) - x) / x^3 for |x| <= 1/2, with z = x^2.
float asin_tail(float z) { return polynomial(z, 0.16666754F, 0.07495252F, 0.04547604F, 0.024152093F, 0.0422118F); }

double asin_tail(double z) {
  return polynomial(z, 0.16666666666666763, 0.07499999999970126, 0.04464285717523999, 0.030381942678484514,
                    0.022372215790057985, 0.017351597988406974, 0.013980984370140495, 0.011397604324373615,
                    0.010787415859931756, 0.003679934965470659, 0.021770552569890526, -0.021086656347187573,
                    0.03268241121301791);
}

/// asin(a) up to 1/2, and beyond that half of acos(a).
template <typename T>
Pair<T> small_arcsine(T a) {
  const bool near = a <= T{0.5};
  const T z = pick(near, a * a, mad(a, T{-0.5}, T{0.5}));
  const Pair<T> root = root_of(Pair<T>{z, 0});
  const T sine = pick(near, a, pick(a <= 1, root.high, kNan<T>));
  return {sine, mad(z * asin_tail(z), sine, pick(near, T{0}, root.low))};
}

template <typename T>
T asin(T x) {
  const Pair<T> angle = small_arcsine(abs(x));
  return with_sign(pick(abs(x) <= T{0.5}, rounded(angle), turned(T{2}, T{-2}, angle)), x);
}

template <typename T>
T acos(T x) {
  const bool near = abs(x) <= T{0.5};
  const T sign = with_sign(T{1}, x);
  return turned(pick(near, T{2}, 2 - 2 * sign), pick(near, -sign, 2 * sign), small_arcsine(abs(x)));
}

/// (atan(x) - x) / x^3 for |x| <= 1/2, with z = x^2.
float atan_tail(float z) { return polynomial(z, -0.33333236F, 0.19994287F, -0.14175694F, 0.10163083F, -0.051374014F); }

double atan_tail(double z) {
  return polynomial(z, -0.33333333333332993, 0.1999999999990565, -0.1428571427659049, 0.11111110667877977,
                    -0.09090896437631488, 0.07692076750257441, -0.06663837951530106, 0.05858473935522757,
                    -0.05122744092423292, 0.04188475708910006, -0.02746514680330122, 0.010137062763647649);
}

/// The angle, without its sign, of a point whose larger coordinate is of moderate size.
template <typename T>
T angle_of(T smaller, T larger, bool steep, bool backward) {
  // Near the diagonal the angle is measured from there. The difference is then exact.
  const bool diagonal = 2 * smaller > larger;
  const Pair<T> across{pick(diagonal, smaller - larger, smaller), 0};
  const Pair<T> slope = across / ordered_sum(larger, pick(diagonal, smaller, T{0}));
  const T z = slope.high * slope.high;
  const Pair<T> angle{slope.high, mad(z, mad(atan_tail(z), slope.high, -slope.low), slope.low)};
  const T eighths = pick(diagonal, T{1}, pick(steep, T{2}, T{0}));
  return turned(pick(backward, 4 - eighths, eighths), pick(steep != backward, T{-1}, T{1}), angle);
}

template <typename T>
T atan(T x) {
  const bool steep = abs(x) > 1;
  const T larger = pick(steep, pick(abs(x) < T{0x1p60}, abs(x), T{0x1p60}), T{1});
  return with_sign(angle_of(pick(steep, T{1}, abs(x)), larger, steep, false), x);
}

template <typename T>
T atan2(T y, T x) {
  const bool steep = abs(y) > abs(x);
  const T smaller = pick(steep, abs(x), abs(y));
  const T larger = pick(steep, abs(y), abs(x));
  const T scale = power_of_two<T>(shift_to_moderate(larger));
  // At the origin and at infinity, only the direction counts.
  const bool ordinary = larger > 0 && larger < kInfinity<T>;
  const T angle = angle_of(pick(ordinary, smaller * scale, pick(smaller == kInfinity<T>, T{1}, T{0})),
                           pick(ordinary, larger * scale, T{1}), steep, is_negative(x));
  return pick(x == x && y == y, with_sign(angle, y), kNan<T>);
}

}  // namespace

LW_EXPORT(1, asin, asin)
LW_EXPORT(1, acos, acos)
LW_EXPORT(1, atan, atan)
LW_EXPORT(2, atan2, atan2)

}  // namespace lanewise::routines
