// Clean-up of the vector code. LLVM's usual passes would mix its hot and cold parts, and take too long.
#pragma once

#include "compiler/targets/simd/lanes/gang.hpp"

namespace lanewise::compiler::simd {

using BlockSet = llvm::SmallPtrSetImpl<llvm::BasicBlock*>;

/// Runs the steps below, and removes the forms that went unused.
void tidy(llvm::Function& function, const Gang& gang);

/// Moves constants to the outside of scalar sums, so that neighbouring indices show what they share.
void expose_offsets(llvm::Function& function);

/// Joins the tests behind each `Gang::speculate` that are about the same index, and puts the steadiest first.
void merge_tests(llvm::Function& function);

/// Moves what it can out of loops, though nothing out of `cold` blocks.
void hoist_invariants(llvm::Function& function, const BlockSet& cold);

/// Moves arithmetic that only one later block needs into it, so that it holds no register on the way.
void sink_to_uses(llvm::Function& function);

/// LLVM packs a mask into bytes wherever it crosses into another block. Whole lanes are what comparisons give and
/// blends take, where masks have no registers of their own.
void widen_masks(llvm::Function& function);

/// LLVM would call the C library for these.
void widen_half_functions(llvm::Function& function);

}  // namespace lanewise::compiler::simd
