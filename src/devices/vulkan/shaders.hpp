// The backend's own shaders. They are written out by hand because the compiler may be absent, and should not be loaded
// for them.
#pragma once

#include "core/program.hpp"

namespace lanewise::backend::vulkan {

/// A shader whose push constants are two addresses. It copies three u32 from the first to the second, and writes 0 for
/// any that is past `kMaxGrid`, since a driver may do anything with such a dispatch.
Binary grid_guard();

/// The push constants of `mover`.
struct Move {
  std::uint64_t to;
  /// An address to copy from, or the 8 bytes to fill with.
  std::uint64_t source;
  std::uint32_t count;
  std::uint32_t copies;
};

inline constexpr std::uint32_t kMoverThreads = 128;
inline constexpr std::uint32_t kWordBytes = 4;
inline constexpr std::uint32_t kWideItemBytes = 16;

/// A shader in which each invocation copies or fills one aligned item, of either of those two sizes.
Binary mover(std::uint32_t item_bytes);

}  // namespace lanewise::backend::vulkan
