#pragma once

#include <llvm/Analysis/LoopInfo.h>

#include "compiler/form/kernel.hpp"

namespace lanewise::compiler {

/// Asks that a loop's loads be made for that many trips at once.
void ask_to_read_ahead(llvm::Loop& loop, unsigned trips);

/// Does so where it can. It runs after `optimize`, which would move the loads back.
void read_ahead(KernelForm& kernel);

}  // namespace lanewise::compiler
