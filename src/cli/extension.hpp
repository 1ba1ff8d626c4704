#pragma once

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <string>

namespace lanewise::cli {

/// With its dot, and in lower case.
inline std::string extension_of(const std::filesystem::path& path) {
  std::string extension = path.extension();
  std::ranges::transform(extension, extension.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return extension;
}

}  // namespace lanewise::cli
