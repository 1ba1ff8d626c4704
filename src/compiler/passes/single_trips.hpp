// A loop that strides by the whole grid is usually launched with a thread for each element. It is then no loop at all.
#pragma once

#include <llvm/IR/Instructions.h>

#include <vector>

#include "core/program.hpp"

namespace lanewise::compiler {

/// A branch that stays in its loop while `counter` stands in that relation to `bound`.
struct GridLoop {
  llvm::BranchInst* test;
  llvm::CmpInst::Predicate predicate;
  llvm::Value* bound;
  /// The counter's value as it goes round, at the end of `latch`.
  llvm::Value* next;
  llvm::BasicBlock* latch;
};

std::vector<GridLoop> grid_loops(const Program& program, llvm::Function& function);

/// Makes each of these tests leave its loop on the second trip.
void leave_after_one_trip(llvm::ArrayRef<llvm::BranchInst*> tests);

}  // namespace lanewise::compiler
