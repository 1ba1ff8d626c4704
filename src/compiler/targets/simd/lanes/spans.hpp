// Writes a block so that one branch stands for the checks of many accesses.
//
// A span is a stretch of the block whose addresses are all known at its start. It is written twice: without any check,
// for when its shapes hold and all its lanes are in range, and carefully, as cold code.
#pragma once

#include "compiler/targets/simd/lanes/memory.hpp"

namespace lanewise::compiler::simd {

/// `write_other` writes each instruction that is no load or store of memory. Phis and the terminator are left out.
void write_block(Gang& gang, Values& values, llvm::BasicBlock& block,
                 llvm::function_ref<void(llvm::Instruction&)> write_other);

}  // namespace lanewise::compiler::simd
