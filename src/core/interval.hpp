// Sets of evenly spaced integers, and arithmetic whose result holds every value that the operands could give.
#pragma once

#include <cstdint>

namespace lanewise {

/// Room for the exact product of two 64-bit numbers.
using Wide = __int128;

enum class Relation : std::uint8_t { Less, LessOrEqual, Greater, GreaterOrEqual, Equal, NotEqual };

/// `low`, `low + stride` and so on, up to `high`. The default is empty: the value of code that never runs.
struct Interval {
  Wide low = 1;
  Wide high = 0;
  /// 0 exactly when there is one value.
  Wide stride = 0;

  static Interval of(Wide value) { return {value, value, 0}; }
  /// The numbers from `low` to `high` that differ from `anchor` by a multiple of `stride`.
  static Interval between(Wide low, Wide high, Wide stride = 1, Wide anchor = 0);
  /// Every signed integer of that width.
  static Interval any(unsigned bits);

  bool is_empty() const { return low > high; }
  bool is_single() const { return low == high; }
  bool contains(const Interval& other) const;

  /// Reduced modulo 2^bits, to signed numbers or to unsigned ones.
  Interval wrapped(unsigned bits, bool is_unsigned = false) const;
  /// The values that stand in that relation to some value of `bound`.
  Interval where(Relation relation, const Interval& bound) const;

  friend bool operator==(const Interval&, const Interval&) = default;
};

/// The operands of these are not empty, and lie within 64 bits. Where nothing better is known, they give `any(64)`.
namespace intervals {

Interval unite(const Interval& a, const Interval& b);
Interval add(const Interval& a, const Interval& b);
Interval subtract(const Interval& a, const Interval& b);
Interval multiply(const Interval& a, const Interval& b);
/// Rounds toward zero, and `remainder` goes with it.
Interval divide(const Interval& a, const Interval& b);
Interval remainder(const Interval& a, const Interval& b);
Interval minimum(const Interval& a, const Interval& b);
Interval maximum(const Interval& a, const Interval& b);
Interval shift_left(const Interval& a, const Interval& count);
Interval shift_right(const Interval& a, const Interval& count);
Interval bitwise_and(const Interval& a, const Interval& b);
/// Holds both `a | b` and `a ^ b`.
Interval bitwise_mix(const Interval& a, const Interval& b);
/// All that a counter of that width reaches from `start` before another `step` could make it wrap.
Interval onward(const Interval& start, const Interval& step, unsigned bits);

}  // namespace intervals
}  // namespace lanewise
