#pragma once

#include <cstddef>

#include "primitives/cpu/host.hpp"

namespace lanewise::primitives::cpu {

/// The side of the widest vector's square.
inline constexpr std::size_t kLeastTransposedSide = 16;

/// Words of 4 or 8 bytes, with at least `kLeastTransposedSide` rows and columns.
void transpose(const Items& in, void* out, std::size_t rows, std::size_t columns);

}  // namespace lanewise::primitives::cpu
