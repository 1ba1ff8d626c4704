// The CPU's own algorithms, for the built-in operators. The arguments have been checked: items are integers or floats
// of 32 or 64 bits and outputs overlap nothing, unless it says otherwise; outputs have room; and every pointer is
// aligned for its type. Any size may be 0. Users' expressions, and the cases that these do not cover, run as kernels.
#pragma once

#include <cstddef>
#include <cstdint>

#include "lanewise/primitives.hpp"
#include "primitives/cpu/host.hpp"

namespace lanewise::primitives::cpu {

/// `op` is not `Custom` and `in` is not empty. `result` has the items' type. `Min` and `Max` give NaN only if every
/// item is one. A float sum has the same bits on each run, and the accuracy of tree order or better.
void reduce(Items in, Operator::Kind op, void* result);

/// The first least (`Min`) or greatest (`Max`) item that is not NaN, or 0 if all are. `in` is not empty.
std::uint64_t find_extreme(Items in, Operator::Kind op);

struct Scan {
  Operator::Kind op;
  bool exclusive = false;
  /// One item, which comes before the first. Never null for an exclusive scan.
  const void* initial = nullptr;
};

/// `out` has the type of `in`, and may be its data. Float sums have the same bits on each run.
void scan(Items in, void* out, Scan how);

struct Order {
  bool descending = false;
  /// The whole key, for floats. A signed key's top bit keeps its meaning if the range holds it.
  unsigned begin_bit = 0;
  unsigned end_bit = 0;
};

/// Stable. The two zeros are equal, every NaN is equal and last in either direction, and each key keeps its bits.
/// `values` are u32 or u64, or have no data.
void sort(Items keys, Items values, Order order, void* spare);
/// `indices` are u32 or u64.
void argsort(Items keys, Items indices, Order order, void* spare);

/// The memory that they need at `spare`, for items of those sizes in bytes. Indices count as values, and no
/// values have the size 0.
std::size_t sort_spare_bytes(std::size_t rows, std::size_t key_size, std::size_t value_size);

/// `in` are u32 or u64, and `mask` unsigned integers of any width. Returns how many were kept; the rest of `out` stays.
std::uint64_t select(Items in, Items mask, void* out);
/// Likewise, by one bit for each item.
std::uint64_t select_marked(Items in, std::uint64_t* marks, void* out);

/// Items are compared with `==`. `lengths` are u32 or u64. Returns the number of runs.
std::uint64_t run_length_encode(Items in, void* values, Items lengths);

/// An item from `edges[0]` to `*highest` falls in the last bin whose edge is not above it. That bin is near
/// `(item - edges[0]) * scale + offset`. With no edges, an integer is its own bin's index.
struct Bins {
  /// Of the items' type, and rising. There may be fewer than there are counts.
  Items edges;
  const void* highest = nullptr;
  double scale = 0;
  double offset = 0;
};

/// `in` may also be 8- or 16-bit integers. `counts` are u32 or u64, and are all overwritten.
void histogram(Items in, const Bins& bins, Items counts);

}  // namespace lanewise::primitives::cpu
