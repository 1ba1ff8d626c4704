#pragma once

#include "compiler/form/kernel.hpp"

namespace lanewise::compiler {

/// Derives each unguarded buffer address from its neighbour's, and notes its alignment, so that LLVM can widen the
/// accesses. It is for GPUs, whose accesses take a 64-bit register and a constant, and runs after `optimize`.
void join_addresses(KernelForm& kernel);

}  // namespace lanewise::compiler
