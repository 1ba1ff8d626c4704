// The targets of precompiled kernels, and the devices that they suit.
#pragma once

#include <string>
#include <string_view>

#include "core/serialize.hpp"

namespace lanewise::detail {

/// "cpu", "ptx:sm_90" and so on. Throws `Argument` for any other text.
Target parse_target(std::string_view text);
std::string target_name(const Target& target);

/// The best of a kernel's binaries that a device can run, or null.
const PackedBinary* best_binary(const PackedKernel& kernel, const Target& device);

}  // namespace lanewise::detail
