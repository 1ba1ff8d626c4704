#pragma once

#include <string>
#include <string_view>

namespace lanewise {

/// A 128-bit hash as 32 hexadecimal digits, for cache keys and checksums. It detects accidents, not tampering.
std::string digest(std::string_view bytes);

}  // namespace lanewise
