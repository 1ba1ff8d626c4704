#pragma once

#include <llvm/Analysis/LoopInfo.h>

#include "compiler/form/kernel.hpp"

namespace lanewise::compiler {

/// Of one trip. With more, the loop keeps enough in flight by itself.
inline constexpr std::size_t kMaxLoadsAhead = 4;

/// The attribute of a function in which a loop that reads buffers is unrolled in part or reads ahead.
inline constexpr llvm::StringLiteral kCopiedLoads = "lw.copied_loads";

/// Asks that a loop's loads be made for that many trips at once.
void ask_to_read_ahead(llvm::Loop& loop, unsigned trips);

/// Does so where it can. It runs after `optimize`, which would move the loads back.
void read_ahead(KernelForm& kernel);

}  // namespace lanewise::compiler
