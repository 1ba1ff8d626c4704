#pragma once

#include <span>

#include "primitives/aggregate/column.hpp"
#include "primitives/cpu/masks.hpp"

namespace lanewise::primitives {

/// Rows of the aggregated column, beside the same rows of the filter's column if that is another.
struct Rows {
  Piece items;
  std::optional<Piece> keys;

  std::size_t size() const { return items.size(); }
  Rows slice(std::size_t first, std::size_t count) const {
    return {items.slice(first, count), keys ? std::optional(keys->slice(first, count)) : std::nullopt};
  }
};

struct Query {
  Wanted wanted;
  /// The keys to keep, or else the items.
  std::optional<Interval> kept;
};

/// The items of that type for which `item COMPARISON value` holds.
Interval interval_of(Comparison comparison, const Number& value, Scalar type);

Totals total_on_cpu(const Device& device, std::span<const Rows> all, const Query& query);
/// Rows on the host are sent over a part at a time.
Totals total_on_gpu(const Device& device, std::span<const Rows> all, const Query& query);

}  // namespace lanewise::primitives
