// The functions that work on a number's exponent or bits.
#include "unpacked.hpp"

namespace lanewise::routines {
namespace {

/// In three products, of which only one can round: a step down stays a whole significand above the subnormals.
template <typename T>
T scale_by_power_of_two(T x, int exponent) {
  constexpr int kLeast = 1 - kBias<T>;
  const auto take_step = [&] {
    const int step = pick(exponent > kBias<T>, kBias<T>, pick(exponent < kLeast, kLeast + kFraction<T> + 1, 0));
    exponent -= step;
    x *= power_of_two<T>(step);
  };
  take_step();
  take_step();
  return x * power_of_two<T>(pick(exponent > kBias<T>, kBias<T>, pick(exponent < kLeast, kLeast, exponent)));
}

/// As in CUDA, zero and NaN give the least integer.
template <typename T>
int exponent_of(T x) {
  const int special = pick(abs(x) == kInfinity<T>, __INT_MAX__, -__INT_MAX__ - 1);
  return pick(is_ordinary(x), unpack(x).exponent + kFraction<T>, special);
}

template <typename T>
T logb(T x) {
  return pick(is_ordinary(x), static_cast<T>(exponent_of(x)), pick(is_finite(x), -kInfinity<T>, abs(x)));
}

/// It compares bits, because a device may compare subnormals as zero.
template <typename T>
T nextafter(T x, T y) {
  const Bits<T> from = bits_of(x) & ~kSignBit<T>;
  const Bits<T> to = bits_of(y) & ~kSignBit<T>;
  const bool inward = is_negative(x) != is_negative(y) || to < from;
  const Bits<T> next = pick(from == 0, (bits_of(y) & kSignBit<T>) | 1, pick(inward, bits_of(x) - 1, bits_of(x) + 1));
  const bool arrived = bits_of(x) == bits_of(y) || (from | to) == 0;
  return pick(x == x && y == y, pick(arrived, y, from_bits<T>(next)), kNan<T>);
}

}  // namespace

extern "C" float LW_SYMBOL(ldexp, f32)(float x, int exponent) { return scale_by_power_of_two(x, exponent); }
extern "C" double LW_SYMBOL(ldexp, f64)(double x, int exponent) { return scale_by_power_of_two(x, exponent); }
extern "C" int LW_SYMBOL(ilogb, f32)(float x) { return exponent_of(x); }
extern "C" int LW_SYMBOL(ilogb, f64)(double x) { return exponent_of(x); }
LW_EXPORT(1, logb, logb)
LW_EXPORT(2, nextafter, nextafter)

}  // namespace lanewise::routines
