// Vector loops that make masks of rows, with one bit each, and that keep the rows of a mask. Each takes one block.
#pragma once

#include "primitives/cpu/totals.hpp"

namespace lanewise::primitives {

/// The items from `least` to `greatest`, which their type holds exactly; or all the others, NaN among them.
struct Interval {
  Exact least = 0;
  Exact greatest = 0;
  bool outside = false;
};

namespace cpu {

/// The rows need not be aligned.
void mark_interval(Items rows, const Interval& interval, std::uint64_t* mask);

/// Marks the rows that differ from the item before them in memory. They are 32 or 64 bits wide.
void mark_changes(Items rows, std::uint64_t* mask);

/// Copies the marked rows, of 32 or 64 bits, and writes nothing past them. Returns their number.
std::size_t keep_marked(Items rows, const std::uint64_t* mask, void* out);

}  // namespace cpu
}  // namespace lanewise::primitives
