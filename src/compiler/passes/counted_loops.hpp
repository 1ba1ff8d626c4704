// Loops whose length a launch may settle.
#pragma once

#include <llvm/IR/Instructions.h>

#include <vector>

#include "core/program.hpp"

namespace lanewise::compiler {

/// A branch that stays in its loop while `counter` stands in that relation to `bound`.
struct CountedLoop {
  llvm::BranchInst* test;
  llvm::CmpInst::Predicate predicate;
  llvm::Value* bound;
  /// The counter's value as it goes round, at the end of `latch`.
  llvm::Value* next;
  llvm::BasicBlock* latch;
  /// Null if the loop has several entries.
  llvm::Value* start;
  llvm::Value* step;
  bool is_innermost;
};

std::vector<CountedLoop> counted_loops(llvm::Function& function);

/// Such a loop is usually launched with a thread for each element. It is then no loop at all.
bool strides_by_grid(const Program& program, const CountedLoop& loop);

/// The arguments that alone decide how many trips an innermost loop makes, as a filter's width does; otherwise none.
llvm::SmallVector<llvm::Instruction*> arguments_of_length(const Program& program, const CountedLoop& loop);

/// Makes each of these tests leave its loop on the second trip.
void leave_after_one_trip(llvm::ArrayRef<llvm::BranchInst*> tests);

}  // namespace lanewise::compiler
