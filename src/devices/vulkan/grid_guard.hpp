#pragma once

#include "core/program.hpp"

namespace lanewise::backend::vulkan {

/// A shader whose push constants are two addresses. It copies three u32 from the first to the second, and writes 0 for
/// any that is past `kMaxGrid`, since a driver may do anything with such a dispatch.
Binary grid_guard();

}  // namespace lanewise::backend::vulkan
