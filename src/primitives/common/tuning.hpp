// The numbers that shape the primitives' kernels on a device.
#pragma once

#include <cstdint>

#include "lanewise/device.hpp"

namespace lanewise::primitives {

struct GroupShape {
  std::uint32_t threads;
  /// For each thread. Of 4 bytes, except in the sort: wider items come in proportionally smaller numbers.
  std::uint32_t items;
  /// How many workgroups a multiprocessor should have registers for.
  std::uint32_t groups;

  std::uint32_t capacity() const { return threads * items; }
};

/// Which tile a workgroup takes, in kernels where tiles wait for earlier ones.
enum class TileOrder : std::uint8_t {
  ByGroup,    ///< GPUs start workgroups in order.
  ByTicket,   ///< Threads of a CPU each take a long stretch of them.
  Backwards,  ///< For tests: no tile finds its predecessors done.
};

struct SortTuning {
  /// Of the kernels that cut segments into buckets. A segment has at most one bucket for each thread.
  GroupShape cut;
  /// Of the kernels that sort in shared memory. An odd number of items keeps their windows free of bank conflicts.
  GroupShape finish;
  std::uint32_t bins_per_thread;
  /// Of `finish`'s capacity, how much the average bucket fills. The rest absorbs the sample's error.
  std::uint32_t fill_percent;
  /// Up to this many tiles of `finish`, merging them takes fewer launches and less time than cutting.
  std::uint32_t most_merged_tiles;
  /// With more buckets than this, the easy ones get a kernel of their own.
  std::uint32_t most_mixed_buckets;
  std::uint32_t hard_groups = 2;
  /// Whether keys are read a second time, from the cache, to spare registers.
  std::uint32_t variant;
};

struct Tuning {
  GroupShape map;
  GroupShape reduce;
  GroupShape scan;
  GroupShape select;
  GroupShape histogram;
  SortTuning sort32;
  SortTuning sort64;
  TileOrder tile_order;
  /// How often a tile polls for an earlier one before it does that one's work.
  std::uint32_t patience;
  std::uint32_t prefetch = 0;
  /// How far ahead of its reads a kernel fills the cache.
  std::uint32_t prefetch_bytes = 4 << 20;
  /// From this many items on, kernels count in 64 bits.
  std::uint64_t wide_size = (std::uint64_t{1} << 32) - (1 << 20);
  /// Tests have every access checked.
  Faults faults = Faults::Unchecked;
};

/// Only tests and tuning runs change it, and not while the device is in use.
Tuning& tuning_of(const Device& device);

}  // namespace lanewise::primitives
