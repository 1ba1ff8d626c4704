// How a sort of a given size is cut into levels. level.cuh explains the terms.
#pragma once

#include <cstdint>
#include <vector>

#include "primitives/common/tuning.hpp"

namespace lanewise::primitives {

inline constexpr std::uint32_t kMaxTilesPerChunk = 8;

/// The kernels' `Shape`.
struct LevelShape {
  std::uint32_t segments;
  std::uint32_t chunks;
  std::uint32_t buckets;
  std::uint32_t bucket_size;
  std::uint32_t tile_size;
  std::uint32_t tiles_per_chunk;
  std::uint32_t max_fanout;
  std::uint32_t samples_per_bucket;
};

struct Level {
  LevelShape shape;
  /// How many times its planned size a bucket may have.
  double room;
};

/// A sort too small to fill the device takes as long as one thread's work, so there each thread gets fewer items.
SortTuning tuning_for_size(const Tuning& tuning, bool is_wide, std::uint64_t size);

/// How many runs each round merges into one, to make one of `tiles`.
std::vector<std::uint32_t> plan_merges(std::uint64_t tiles);

std::vector<Level> plan_levels(std::uint64_t size, std::uint32_t item_bytes, std::uint32_t offset_bytes,
                               const SortTuning& tuning);

}  // namespace lanewise::primitives
