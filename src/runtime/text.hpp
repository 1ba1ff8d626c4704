// Pieces of messages.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "lanewise/dim3.hpp"

namespace lanewise::detail {

/// "a, b, c", or "none".
template <typename Range, typename Name = std::identity>
std::string join(const Range& items, Name name = {}) {
  std::string text;
  for (const auto& item : items) text.append(", ").append(std::invoke(name, item));
  return text.empty() ? "none" : text.substr(2);
}

/// "1 byte", "2 bytes".
inline std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

inline std::string extent_text(Dim3 extent) { return fmt::format("{}x{}x{}", extent.x, extent.y, extent.z); }

}  // namespace lanewise::detail
