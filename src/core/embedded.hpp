#pragma once

#include <span>
#include <string_view>

namespace lanewise {

/// A file that CMake's `lanewise_embed` built into the library. A zero byte follows its contents.
struct EmbeddedFile {
  std::string_view name;
  std::string_view contents;
};

}  // namespace lanewise
