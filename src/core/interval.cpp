#include "core/interval.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace lanewise {
namespace {

Wide power_of_two(Wide exponent) { return Wide{1} << exponent; }

/// Never negative. Launches wait for this code, and dividing wide numbers is slow.
Wide modulo(Wide value, Wide divisor) {
  if ((divisor & (divisor - 1)) == 0) return value & (divisor - 1);
  const Wide rest = value % divisor;
  return rest < 0 ? rest + divisor : rest;
}

/// Some common divisor: the greatest, unless the numbers are huge.
Wide common_divisor(Wide a, Wide b) {
  if (a == 1 || b == 1 || a != static_cast<std::int64_t>(a) || b != static_cast<std::int64_t>(b)) return 1;
  const auto magnitude = [](Wide value) { return static_cast<std::uint64_t>(value < 0 ? -value : value); };
  return std::gcd(magnitude(a), magnitude(b));
}

/// For an operation that only rises or only falls with each operand.
template <typename Operation>
Interval from_corners(const Interval& a, const Interval& b, Wide stride, Operation operation) {
  const auto [low, high] = std::minmax(
      {operation(a.low, b.low), operation(a.low, b.high), operation(a.high, b.low), operation(a.high, b.high)});
  return Interval::between(low, high, stride, low);
}

bool is_shift_count(const Interval& count) { return count.low >= 0 && count.high < 63; }

}  // namespace

Interval Interval::between(Wide low, Wide high, Wide stride, Wide anchor) {
  if (stride == 0) return low <= anchor && anchor <= high ? of(anchor) : Interval{};
  low += modulo(anchor - low, stride);
  high -= modulo(high - anchor, stride);
  return low > high ? Interval{} : Interval{low, high, low == high ? 0 : stride};
}

Interval Interval::any(unsigned bits) { return {-power_of_two(bits - 1), power_of_two(bits - 1) - 1, 1}; }

bool Interval::contains(const Interval& other) const {
  if (other.is_empty()) return true;
  if (other.low < low || other.high > high) return false;
  return stride == 0 || (modulo(other.low - low, stride) == 0 && modulo(other.stride, stride) == 0);
}

Interval Interval::wrapped(unsigned bits, bool is_unsigned) const {
  if (is_empty()) return *this;
  const Wide period = power_of_two(bits);
  const Wide least = is_unsigned ? 0 : -period / 2;
  const Wide first = least + modulo(low - least, period);
  if (high / 2 - low / 2 < period && first + (high - low) < least + period) return {first, first + high - low, stride};
  return between(least, least + period - 1, std::min(stride & -stride, period), first);
}

Interval Interval::where(Relation relation, const Interval& bound) const {
  if (is_empty() || bound.is_empty()) return {};
  const auto within = [&](Wide from, Wide to) { return between(std::max(low, from), std::min(high, to), stride, low); };
  switch (relation) {
    case Relation::Less:
      return within(low, bound.high - 1);
    case Relation::LessOrEqual:
      return within(low, bound.high);
    case Relation::Greater:
      return within(bound.low + 1, high);
    case Relation::GreaterOrEqual:
      return within(bound.low, high);
    case Relation::Equal:
      return within(bound.low, bound.high);
    case Relation::NotEqual:
      return within(bound == of(low) ? low + 1 : low, bound == of(high) ? high - 1 : high);
  }
  return *this;
}

namespace intervals {

Interval unite(const Interval& a, const Interval& b) {
  const Wide stride = common_divisor(common_divisor(a.stride, b.stride), a.low - b.low);
  return Interval::between(std::min(a.low, b.low), std::max(a.high, b.high), stride, a.low);
}

Interval add(const Interval& a, const Interval& b) {
  return Interval::between(a.low + b.low, a.high + b.high, common_divisor(a.stride, b.stride), a.low + b.low);
}

Interval subtract(const Interval& a, const Interval& b) { return add(a, {-b.high, -b.low, b.stride}); }

Interval multiply(const Interval& a, const Interval& b) {
  const auto is_small = [](const Interval& factor) { return factor.stride < power_of_two(62); };
  const Wide stride = is_small(a) && is_small(b)
                          ? common_divisor(common_divisor(a.low * b.stride, b.low * a.stride), a.stride * b.stride)
                          : 1;
  return from_corners(a, b, stride, std::multiplies());
}

Interval divide(const Interval& a, const Interval& b) {
  if (b.low <= 0 && b.high >= 0) return Interval::any(64);
  const bool keeps_steps = b.is_single() && b.low > 0 && a.low >= 0 && modulo(a.stride, b.low) == 0;
  return from_corners(a, b, keeps_steps ? a.stride / b.low : 1, std::divides());
}

Interval remainder(const Interval& a, const Interval& b) {
  if (b.low <= 0) return Interval::any(64);
  if (a.low >= 0 && a.high < b.low) return a;
  const Wide low = std::clamp<Wide>(a.low, 1 - b.high, 0);
  const Wide high = std::clamp<Wide>(a.high, 0, b.high - 1);
  return Interval::between(low, high, b.is_single() ? common_divisor(a.stride, b.low) : 1, a.low);
}

Interval minimum(const Interval& a, const Interval& b) {
  return unite(a, b).where(Relation::LessOrEqual, Interval::of(std::min(a.high, b.high)));
}

Interval maximum(const Interval& a, const Interval& b) {
  return unite(a, b).where(Relation::GreaterOrEqual, Interval::of(std::max(a.low, b.low)));
}

Interval shift_left(const Interval& a, const Interval& count) {
  if (!is_shift_count(count)) return Interval::any(64);
  return multiply(a, Interval::between(power_of_two(count.low), power_of_two(count.high), power_of_two(count.low)));
}

Interval shift_right(const Interval& a, const Interval& count) {
  if (!is_shift_count(count)) return Interval::any(64);
  const bool keeps_steps = count.is_single() && modulo(a.stride, power_of_two(count.low)) == 0;
  return from_corners(a, count, keeps_steps ? a.stride >> count.low : 1, [](Wide x, Wide by) { return x >> by; });
}

Interval bitwise_and(const Interval& a, const Interval& b) {
  if (!b.is_single()) {
    if (a.is_single()) return bitwise_and(b, a);
    if (a.low < 0 && b.low < 0) return Interval::any(64);
    return Interval::between(0, a.low < 0 ? b.high : b.low < 0 ? a.high : std::min(a.high, b.high));
  }
  const Wide mask = b.low;
  const Wide lowest_bit = mask & -mask;
  // Steps change no bit below their own lowest.
  if (a.is_single() || (mask >= 0 && mask < (a.stride & -a.stride))) return Interval::of(a.low & mask);
  if (mask == -lowest_bit) return Interval::between(a.low & mask, a.high & mask, lowest_bit);
  if (mask < 0) return a.low >= 0 ? Interval::between(0, a.high, lowest_bit) : Interval::any(64);
  if (a.low >= 0 && a.high <= mask && (mask & (mask + 1)) == 0) return a;
  return Interval::between(0, a.low >= 0 ? std::min(a.high, mask) : mask, lowest_bit);
}

Interval bitwise_mix(const Interval& a, const Interval& b) {
  if (a.low < 0 || b.low < 0) return Interval::any(64);
  const Wide ones = power_of_two(std::bit_width(static_cast<std::uint64_t>(a.high | b.high))) - 1;
  return Interval::between(0, std::min(ones, a.high + b.high));
}

Interval onward(const Interval& start, const Interval& step, unsigned bits) {
  const Interval all = Interval::any(bits);
  const Wide stride = common_divisor(common_divisor(start.stride, step.stride), step.low);
  const Wide low = step.low >= 0 ? start.low : std::min(start.low, all.low - step.low);
  const Wide high = step.high <= 0 ? start.high : std::max(start.high, all.high - step.high);
  return Interval::between(low, high, stride, start.low);
}

}  // namespace intervals
}  // namespace lanewise
