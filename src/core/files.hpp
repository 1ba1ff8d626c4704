#pragma once

#include <string>
#include <string_view>

namespace lanewise {

/// A file's bytes. Throws `File` with the path and the system's reason.
std::string read_file(const std::string& path);

/// Replaces a file in one step, so that no reader sees half of it and a failure leaves the old one. Throws `File`.
void write_file(const std::string& path, std::string_view bytes);

}  // namespace lanewise
