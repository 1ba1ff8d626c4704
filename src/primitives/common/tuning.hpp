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
  /// Further items for each thread, which wait in shared memory.
  std::uint32_t stashed = 0;

  std::uint32_t capacity() const { return threads * (items + stashed); }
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
  /// Of the one among them that moves the items. Its capacity is the same, and its threads divide theirs.
  GroupShape scatter;
  /// Of the kernels that sort in shared memory. An odd number of items keeps their windows free of bank conflicts.
  GroupShape finish;
  /// Of the one among them that takes only easy buckets. Where it runs, buckets are made to fit both.
  GroupShape easy;
  /// About how many items of a full tile share a bin.
  std::uint32_t items_per_bin = 2;
  /// Of `finish`'s capacity, how much the average bucket fills. The rest absorbs the sample's error.
  std::uint32_t fill_percent = 62;
  /// Up to this many tiles of `finish`, merging them takes fewer launches and less time than cutting.
  std::uint32_t most_merged_tiles = 18;
  /// A small sort is quickest with small buckets, about this many, for all the multiprocessors.
  std::uint32_t least_buckets = 256;
  /// With more buckets than this, the easy ones get a kernel of their own.
  std::uint32_t most_mixed_buckets = 1056;
};

struct Tuning {
  GroupShape map;
  GroupShape reduce;
  GroupShape scan;
  /// For scans whose state is more than a value: segments, users' operators and run lengths. Nothing is stashed.
  GroupShape rich_scan;
  GroupShape select;
  GroupShape histogram;
  /// By the widest of the keys and values.
  SortTuning sort32;
  SortTuning sort64;
  TileOrder tile_order = TileOrder::ByGroup;
  /// How often a tile polls for an earlier one before it does that one's work.
  std::uint32_t patience = 2000;
  /// Up to this many items, tiles that stash are made small, since they are too few to fill the device.
  std::uint32_t small_size = 1 << 22;
  /// How far ahead of its reads a kernel fills the cache. Must be 0 except on CUDA.
  std::uint32_t prefetch_bytes = 0;
  /// From this many items on, kernels count in 64 bits.
  std::uint64_t wide_size = (std::uint64_t{1} << 32) - (1 << 20);
  /// Tests have every access checked.
  Faults faults = Faults::Unchecked;
};

/// Only tests and tuning runs change it, and not while the device is in use.
Tuning& tuning_of(const Device& device);

}  // namespace lanewise::primitives
