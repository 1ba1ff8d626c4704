// The host's side of the kernels that sum pairs of lines, and what all the numeric calls share.
#pragma once

#include <cstdint>

#include "primitives/common/call.hpp"

namespace lanewise::primitives {

/// The most rows, columns, points or dimensions. Kernels count them in 32 bits, with room to round up.
inline constexpr std::uint64_t kMaxExtent = 0x7fff0000;

/// The pairs of lines that a workgroup and a thread sum, and how many numbers in one step.
struct Tile {
  std::uint32_t rows;
  std::uint32_t columns;
  std::uint32_t depth;
  std::uint32_t each_rows;
  std::uint32_t each_columns;
  /// How many workgroups the registers of one multiprocessor must hold.
  std::uint32_t resident;

  std::uint32_t threads() const { return rows / each_rows * (columns / each_columns); }
  std::uint64_t count_in(std::uint64_t all_rows, std::uint64_t all_columns) const;
  /// The workgroup memory of tiles/sweep.cuh.
  std::uint64_t slab_bytes(Scalar type) const { return 2ULL * depth * (rows + columns + 8) * size_of(type); }
};

/// How an operand lies in memory; see tiles/lines.cuh.
struct Storage {
  bool contiguous = true;
  bool wide = false;
};

/// A kernel whose numbers, `T`, have that type.
KernelSpec kernel_of(const Call& call, std::string_view file, Scalar type, std::string_view entry = {});
KernelSpec tile_kernel(const Call& call, std::string_view file, Scalar type, const Tile& tile, Storage a, Storage b);

/// Whether 16-byte accesses are aligned in `buffer` at every multiple of those counts.
bool allows_wide_access(const AnyBuffer& buffer, std::initializer_list<std::uint64_t> counts);

constexpr std::uint64_t pieces_in(std::uint64_t size, std::uint64_t piece) { return (size + piece - 1) / piece; }

/// A guess where the driver does not say.
std::uint32_t multiprocessors_of(const DeviceInfo& info);

/// Arrays of numbers as plain numbers; anything else as it is.
Input flattened(const Input& items);

void require_extent(const Call& call, std::string_view name, std::uint64_t extent);

/// Refuses numbers that are not whole points.
std::uint32_t count_points(const Call& call, Named points, std::size_t dimensions);

/// `value` rounded to f32 or f64, as a kernel's argument.
Number real_of(Scalar type, double value);

}  // namespace lanewise::primitives
