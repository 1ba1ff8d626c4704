#pragma once

#include <string>
#include <string_view>

#include "lanewise/export.hpp"

namespace lanewise {

/// A file's bytes. Throws `File` with the path and the system's reason.
LANEWISE_API std::string read_file(const std::string& path);

/// Replaces a file in one step, so that no reader sees half of it and a failure leaves the old one. Throws `File`.
LANEWISE_API void write_file(const std::string& path, std::string_view bytes);

}  // namespace lanewise
