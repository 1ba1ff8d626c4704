#pragma once

#include <algorithm>
#include <span>
#include <string_view>

#include "core/embedded.hpp"

namespace lanewise {

std::span<const EmbeddedFile> analysis_files();

/// One of the files that CMakeLists.txt embeds.
inline std::string_view analysis_file(std::string_view name) {
  return std::ranges::find(analysis_files(), name, &EmbeddedFile::name)->contents;
}

}  // namespace lanewise
