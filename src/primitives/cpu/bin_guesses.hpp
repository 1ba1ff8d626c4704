// The vector loops that find the bins of a histogram's items by arithmetic alone.
//
// An item's *place* is its distance from the first edge in fixed point, where a bin is about `1 << shift` wide.
// Rounding blurs it, but a greater item never has a lower place. So the places of the edges, and of the values just
// below them, show exactly how near to a boundary an item must be for its bin to be in doubt.
#pragma once

#include <optional>

#include "primitives/cpu/algorithms.hpp"

namespace lanewise::primitives::cpu {

struct Ruler {
  /// Nothing if the bins are too narrow or too wide for the arithmetic.
  static std::optional<Ruler> of(const Bins& bins);

  double scale = 0;
  unsigned shift = 0;
  /// No item of bin `b` or above has a place below `(b << shift) + start`.
  std::int32_t start = 0;
  /// No item of a lower bin has a place `doubt` or more above that.
  std::int32_t doubt = 0;
};

/// Writes each item's bin, or `outside`. Returns false if some items may belong to the bin before the one written.
bool guess_bins(Items items, const Bins& bins, const Ruler& ruler, std::uint32_t outside, std::uint32_t* found);

/// Writes each integer as it is, or `outside` unless it is from 0 to that.
void take_as_bins(Items items, std::uint32_t outside, std::uint32_t* found);

}  // namespace lanewise::primitives::cpu
