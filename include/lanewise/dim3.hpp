#pragma once

#include <cstdint>

namespace lanewise {

/// An extent in up to three dimensions.
struct Dim3 {
  std::uint32_t x = 1;
  std::uint32_t y = 1;
  std::uint32_t z = 1;

  constexpr std::uint64_t volume() const { return std::uint64_t{x} * y * z; }
  constexpr std::uint32_t operator[](unsigned axis) const { return axis == 0 ? x : axis == 1 ? y : z; }

  friend constexpr bool operator==(const Dim3&, const Dim3&) = default;
};

}  // namespace lanewise
