#include <cmath>

#include "primitives/aggregate/query.hpp"

namespace lanewise::primitives {
namespace {

constexpr Exact kInfinity = std::numeric_limits<Exact>::infinity();
constexpr Interval kNothing{.least = 1, .greatest = 0};

/// The nearest `T` on the side of `value` where `toward` lies, or `value` itself if that is allowed. It may be past the
/// type's limits, and is NaN if there is none.
template <typename T>
Exact nearest(Exact value, Exact toward, bool or_equal) {
  if (value == toward && !or_equal) return NAN;
  const bool up = toward > 0;
  if constexpr (std::is_integral_v<T>) {
    if (or_equal) return up ? std::ceil(value) : std::floor(value);
    return up ? std::floor(value) + 1 : std::ceil(value) - 1;
  } else {
    const auto rounded = static_cast<T>(value);
    const bool fits = rounded == value ? or_equal : (rounded > value) == up;
    return fits ? rounded : std::nextafter(rounded, static_cast<T>(toward));
  }
}

template <typename T>
Interval interval_for(Comparison comparison, Exact value) {
  using enum Comparison;
  const bool bounded_below = comparison != Less && comparison != LessEqual;
  const bool bounded_above = comparison != Greater && comparison != GreaterEqual;
  Exact least = bounded_below ? nearest<T>(value, kInfinity, comparison != Greater) : -kInfinity;
  Exact greatest = bounded_above ? nearest<T>(value, -kInfinity, comparison != Less) : kInfinity;
  if constexpr (std::is_integral_v<T>) {
    least = std::max<Exact>(least, std::numeric_limits<T>::min());
    greatest = std::min<Exact>(greatest, std::numeric_limits<T>::max());
  }
  Interval interval = least <= greatest ? Interval{least, greatest} : kNothing;
  interval.outside = comparison == NotEqual;
  return interval;
}

}  // namespace

Interval interval_of(Comparison comparison, const Number& value, Scalar type) {
  const Exact exact = std::visit([](auto held) -> Exact { return held; }, value.value());
  return cpu::visit_type(type, [&]<typename T>(T) { return interval_for<T>(comparison, exact); });
}

}  // namespace lanewise::primitives
