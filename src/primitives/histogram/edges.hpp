#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "lanewise/number.hpp"

namespace lanewise::primitives {

/// Equal bins, as values of the items' own type, so that every device puts an item in the same one. See `cpu::Bins`.
struct Edges {
  /// The least item of each bin. Bins beyond the type's largest value have none.
  std::vector<std::byte> lowest;
  /// The bits of the greatest item of the last bin.
  std::uint64_t highest = 0;
  double scale = 0;
  double offset = 0;
};

/// `low` is below `high`, and both are finite. There are no edges if no value of the type lies between them.
Edges even_edges(Scalar type, long double low, long double high, std::size_t bins);

/// Exact, for every integer of 64 bits.
long double real_of(const Number& number);

}  // namespace lanewise::primitives
