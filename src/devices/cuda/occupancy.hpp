#pragma once

#include "devices/cuda/module.hpp"

namespace lanewise::backend::cuda {

/// Like `assemble`. Where a few registers keep a second or third block out of a multiprocessor, it asks the assembler
/// to do without them, unless they would then spill.
std::string assemble_for_occupancy(const Context& context, const std::string& code);

}  // namespace lanewise::backend::cuda
