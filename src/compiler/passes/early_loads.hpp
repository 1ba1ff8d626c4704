// Making a load before the branch that decides whether it happens, under a guard instead.
#pragma once

#include <llvm/IR/Instructions.h>

#include "compiler/form/kernel.hpp"

namespace lanewise::compiler {

/// A plain load, which is neither atomic nor volatile.
bool reads_buffer(const llvm::Instruction& instruction);

/// Whether it gives the same, and does no harm, when run earlier or needlessly.
bool can_run_early(const llvm::Instruction& instruction);

/// The guard of a load, which is made if there is none. Where it would report, a `Report` beside the load now does,
/// since a load that does not happen must not fail its check.
llvm::Instruction& silent_guard(llvm::LoadInst& load);

/// Lets a guarded load happen only if `test` holds too.
void restrict_to(llvm::Instruction& guard, llvm::Value* test);

/// Moves the loads that a block starts with to before the branch that leads to it, if only one does.
void lift_first_loads(llvm::BasicBlock& block);

/// In `inside ? image[i] : 0` with a check left, one branch lies within another, and a driver then waits for each such
/// load before it starts the next. This makes one guard of the two. It runs after `optimize`.
void lift_checked_loads(KernelForm& kernel);

}  // namespace lanewise::compiler
