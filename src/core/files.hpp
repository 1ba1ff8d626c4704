#pragma once

#include "lanewise/files.hpp"

namespace lanewise {

/// As `write_file`, for a file that can be made again: it replaces whatever has the name, a link too, does not wait for
/// the disk, and is writable by its owner alone whatever the umask.
void write_disposable_file(const std::string& path, std::string_view bytes);

}  // namespace lanewise
