#pragma once

#include "lanewise/numeric.hpp"
#include "primitives/tiles/tiles.hpp"

namespace lanewise::primitives {

/// Checked positions, and where the parts of their grid lie in its buffer. search.cuh describes those.
struct GridShape {
  static constexpr std::uint32_t kHeadWords = 16;
  /// The density loads several points at once, and so some past the last.
  static constexpr std::uint32_t kSparePoints = 2;

  Scalar type;
  std::uint32_t size;
  std::uint32_t dimensions;
  double radius;
  std::uint32_t buckets;

  std::uint64_t order_word() const { return kHeadWords + buckets + 4; }
  std::uint64_t points_word() const { return order_word() + pieces_in(size, 4) * 4; }
  /// A point has four numbers, and so as many words as a number has bytes.
  std::uint64_t point_words() const { return (std::uint64_t{size} + kSparePoints) * size_of(type); }
  std::uint64_t words() const { return points_word() + point_words(); }
};

GridShape check_positions(const Call& call, Named positions, std::string_view radius_name, double radius,
                          std::size_t dimensions);
GridShape shape_of(const NeighbourGrid& grid);

/// Fills `words`. If a position is not finite the grid is left empty, and a batch fails.
void build_grid(Call& call, const GridShape& shape, const AnyBuffer& words, const AnyBuffer& positions,
                const std::optional<AnyBuffer>& masses);

/// Outside a batch: waits for the grid, and refuses a position that was not finite.
void require_finite_positions(const Call& call, const AnyBuffer& words);

/// A copy of the grid's points, with masses.
AnyBuffer weigh_points(Call& call, const GridShape& shape, const AnyBuffer& words, const AnyBuffer& masses);

}  // namespace lanewise::primitives
