// Decides which bytes of a copy or fill a shader moves, and which are left to Vulkan's transfer commands. On a GPU
// those run on another engine, which starts late and, within the device's memory, has a fraction of a shader's rate.
#pragma once

#include <array>
#include <cstdint>

#include "core/backend.hpp"

namespace lanewise::backend::vulkan {

/// A part of a `Copy` or `Fill`, which may be empty.
template <typename Work>
struct Piece {
  Work work;
  /// The item of the `mover` shader that does it, or 0 for a transfer command.
  std::uint32_t item_bytes = 0;
};

/// What precedes the aligned middle, that middle, and what follows it.
template <typename Work>
std::array<Piece<Work>, 3> pieces_of(const Work& work);

}  // namespace lanewise::backend::vulkan
