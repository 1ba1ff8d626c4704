// The cache on disk. It is only ever a shortcut: whatever goes wrong with it is a miss, never an error.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace lanewise::detail {

/// Keys are results of `digest()`.
std::optional<std::string> cache_find(const std::string& key);

/// Makes room by removing the entries that were used longest ago.
void cache_store(const std::string& key, std::string_view bytes);

}  // namespace lanewise::detail
