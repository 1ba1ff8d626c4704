#include "primitives/sort/levels.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace lanewise::primitives {
namespace {

/// After the first level, a segment this much larger than planned can still be cut finely enough.
constexpr double kHeadroom = 1.6;
/// The tables of counts may take this much of the items' size, and this many bytes more.
constexpr double kTableBytes = 1 << 20;
constexpr double kTableShare = 0.046;
constexpr std::uint64_t kWantedChunks = 2048;
/// Past this, two rounds of merging are quicker than one.
constexpr std::uint64_t kMostWays = 13;
/// A bucket overflows if the sample is off by this many standard deviations.
constexpr double kDeviations = 3.8;

std::uint32_t samples_per_bucket(double room) {
  return static_cast<std::uint32_t>(std::clamp(std::pow(kDeviations / std::max(room - 1, 0.1), 2), 8.0, 32.0));
}

/// The counts of a chunk's tiles before the last must fit in 16 bits.
std::uint32_t tiles_per_chunk(std::uint64_t size, std::uint32_t tile_size) {
  const std::uint64_t most = std::min(kMaxTilesPerChunk, 0xffff / tile_size + 1);
  return static_cast<std::uint32_t>(
      std::bit_floor(std::clamp<std::uint64_t>(size / tile_size / kWantedChunks, 1, most)));
}

}  // namespace

SortTuning tuning_for_size(const Tuning& tuning, bool is_wide, std::uint64_t size) {
  constexpr std::uint32_t kFewCutItems = 4;
  constexpr std::uint32_t kFewFinishItems = 5;
  SortTuning sort = is_wide ? tuning.sort64 : tuning.sort32;
  if (size > tuning.small_size / 4) return sort;
  sort.cut.items = std::min(sort.cut.items, kFewCutItems);
  sort.scatter = sort.cut;
  const std::uint32_t small_capacity = sort.finish.threads * kFewFinishItems;
  const bool saves_a_launch = size > small_capacity && size <= sort.finish.capacity();
  // The sample, too, must fit in a tile.
  if (!saves_a_launch && size <= std::uint64_t{small_capacity} * small_capacity / 24 &&
      sort.finish.items > kFewFinishItems) {
    sort.finish.items = kFewFinishItems;
    sort.most_merged_tiles = sort.most_merged_tiles * 3 / 2;
  }
  return sort;
}

std::vector<std::uint32_t> plan_merges(std::uint64_t tiles) {
  std::vector<std::uint32_t> rounds;
  while (tiles > 1) {
    const auto ways = static_cast<std::uint32_t>(tiles <= kMostWays ? tiles : std::ceil(std::sqrt(tiles)));
    rounds.push_back(ways);
    tiles = (tiles + ways - 1) / ways;
  }
  return rounds;
}

std::vector<Level> plan_levels(std::uint64_t size, std::uint32_t item_bytes, std::uint32_t offset_bytes,
                               const SortTuning& tuning) {
  const bool has_easy_pass =
      size > std::uint64_t{tuning.finish.capacity()} * tuning.fill_percent / 100 * tuning.most_mixed_buckets;
  const std::uint64_t capacity =
      std::min(tuning.finish.capacity(), has_easy_pass ? tuning.easy.capacity() : UINT32_MAX);
  const std::uint64_t fullest = capacity * tuning.fill_percent / 100;
  const std::uint64_t last_bucket_size = std::clamp(size / tuning.least_buckets, fullest / 4, fullest);
  const double buckets = std::ceil(static_cast<double>(size) / static_cast<double>(last_bucket_size));

  // A tile has 16 bits for each bucket, and its chunk an offset.
  const double tile_bytes =
      tuning.cut.capacity() * (kTableShare * item_bytes + kTableBytes / static_cast<double>(size));
  const double affordable = tile_bytes / (2 + 1.0 * offset_bytes / kMaxTilesPerChunk);
  const std::uint32_t widest = std::min(static_cast<std::uint32_t>(affordable) / 8 * 8, tuning.cut.threads);
  const double later_widest = std::floor(widest / kHeadroom);
  int count = 1;
  while (widest * std::pow(later_widest, count - 1) < buckets) ++count;
  const double fanout = std::min(std::ceil(std::pow(buckets, 1.0 / count)), later_widest);

  std::vector<Level> levels;
  for (int index = 0; index < count; ++index) {
    LevelShape shape{.segments = index == 0 ? 1 : levels.back().shape.buckets, .tile_size = tuning.cut.capacity()};
    shape.bucket_size =
        static_cast<std::uint32_t>(static_cast<double>(last_bucket_size) * std::pow(fanout, count - 1 - index));
    shape.buckets = static_cast<std::uint32_t>(size / shape.bucket_size + shape.segments);
    shape.tiles_per_chunk = tiles_per_chunk(size, shape.tile_size);
    shape.chunks = static_cast<std::uint32_t>(size / (shape.tile_size * shape.tiles_per_chunk) + shape.segments);
    const std::uint32_t wanted = index == 0 ? shape.buckets : static_cast<std::uint32_t>(kHeadroom * fanout + 8);
    shape.max_fanout = std::min((wanted + 7) / 8 * 8, widest);
    const double room = index == count - 1 ? static_cast<double>(capacity) / shape.bucket_size : kHeadroom;
    shape.samples_per_bucket = samples_per_bucket(room);
    if (index != 0) {
      const auto affordable_samples = static_cast<std::uint32_t>(kTableShare * shape.bucket_size / kHeadroom);
      shape.samples_per_bucket = std::clamp(affordable_samples, 4U, shape.samples_per_bucket);
    }
    levels.push_back({shape, room});
  }
  return levels;
}

}  // namespace lanewise::primitives
