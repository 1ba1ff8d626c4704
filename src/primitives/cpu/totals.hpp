// Sum, least, greatest and count of some rows: what reductions, scans and aggregates are built from.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "primitives/cpu/host.hpp"

namespace lanewise::primitives {

/// Holds every item of every type exactly.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

/// The type in which Arrow gives a sum.
template <typename T>
using WideOf = std::conditional_t<std::is_floating_point_v<T>, double,
                                  std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>;

/// The exact sum of some integers, from their wrapped sum and the sum of their upper halves, which shows the carries.
template <typename T>
__int128 sum_from_halves(std::make_unsigned_t<T> wrapped, __int128 upper_halves) {
  const __int128 upper = upper_halves << 4 * sizeof(T);
  return upper + static_cast<std::make_unsigned_t<T>>(wrapped - upper);
}

struct Wanted {
  bool sum = false;
  bool extremes = false;
};

struct Totals {
  std::uint64_t count = 0;
  __int128 integer_sum = 0;
  Exact float_sum = 0;
  /// NaN is passed over, so these keep their first values if there is nothing else.
  Exact least = std::numeric_limits<Exact>::infinity();
  Exact greatest = -std::numeric_limits<Exact>::infinity();

  void add(const Totals& other) {
    count += other.count;
    integer_sum += other.integer_sum;
    float_sum += other.float_sum;
    least = std::min(least, other.least);
    greatest = std::max(greatest, other.greatest);
  }

  /// Integers wrap.
  template <typename T>
  T sum() const {
    return std::is_integral_v<T> ? static_cast<T>(integer_sum) : static_cast<T>(float_sum);
  }
  /// These need at least one row.
  template <typename T>
  T min() const {
    return least > greatest ? std::numeric_limits<T>::quiet_NaN() : static_cast<T>(least);
  }
  template <typename T>
  T max() const {
    return least > greatest ? std::numeric_limits<T>::quiet_NaN() : static_cast<T>(greatest);
  }
};

namespace cpu {

/// The most rows that one call of a vector loop takes. They stay in the first cache, and their sums in 32-bit lanes.
constexpr std::size_t kBlockRows = 4096;
/// One bit for each row of a block. Bits past the last row are 0.
using BlockMask = std::uint64_t[kBlockRows / 64];

/// The totals of the rows whose bit is set, or of all without a mask. The rows need not be aligned.
Totals total_block(Items rows, const std::uint64_t* mask, Wanted wanted);

/// The same for any number of rows, on one thread.
Totals total_rows(Items rows, Wanted wanted);

}  // namespace cpu
}  // namespace lanewise::primitives
