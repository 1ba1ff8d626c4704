#pragma once

#include <llvm/ADT/SmallPtrSet.h>

#include "compiler/targets/simd/prepare/schedule.hpp"
#include "compiler/targets/simd/vectorize.hpp"

namespace lanewise::compiler::simd {

/// Replaces the pieces by the function `abi::kCpuEntry`, which loops over workgroups, their pieces and their gangs.
void write_driver(KernelForm& kernel, const Schedule& schedule, const Scratch& scratch, const VectorIsa& isa);

/// Removes the forms that went unused, and moves what it can out of loops, though nothing out of `cold` blocks.
void tidy(llvm::Function& function, const llvm::SmallPtrSetImpl<llvm::BasicBlock*>& cold, const VectorIsa& isa);

}  // namespace lanewise::compiler::simd
