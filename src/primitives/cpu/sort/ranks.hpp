// A key's *rank* is an unsigned number that orders as the key should. Ranks are worked out in vector loops wherever
// they are needed and never stored in the keys' place, so each key keeps its bits.
#pragma once

#include "primitives/cpu/algorithms.hpp"

namespace lanewise::primitives::cpu {

struct RankRange {
  std::uint64_t least = UINT64_MAX;
  std::uint64_t greatest = 0;
};

/// Needs at least one key.
RankRange rank_range(Items keys, Order order);

/// Gives each key the top `bits` bits of its distance from `range.least`, out of as many as the range is wide, which is
/// at least one. Keys outside the range count as its ends.
void place_keys(Items keys, Order order, RankRange range, unsigned bits, std::uint32_t* places);

/// The first key, from `from` on, that should come before the one that precedes it; or the number of keys.
std::size_t next_descent(Items keys, Order order, std::size_t from);

/// Where the key at `index` belongs among the sorted keys before it.
std::size_t insertion_point(Items keys, Order order, std::size_t index);

/// Turns places of `kCurvePlaceBits` bits into buckets, along a rising curve of straight pieces. A piece's word holds
/// its starting height above its rise, in 16 bits each.
constexpr unsigned kCurveBits = 12;
constexpr unsigned kCurvePlaceBits = kCurveBits + 16;
void follow_curve(const std::uint32_t* curve, unsigned bucket_bits, std::uint32_t* places, std::size_t count);

}  // namespace lanewise::primitives::cpu
