// The steps of `resolve` and `optimize`. Targets use passes.hpp instead.
#pragma once

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <vector>

#include "compiler/passes/passes.hpp"

namespace lanewise::compiler {

class LlvmPasses;

/// Gives each value parameter a slot, and a private copy that is filled from it.
void copy_value_parameters(KernelForm& kernel);

/// Inlines every call, those through a pointer whose value is known too.
void flatten(KernelForm& kernel);

/// Removes the functions and variables that the kernel does not reach.
void remove_unused(KernelForm& kernel);

/// Moves pointers out of private memory, so that each access shows which variable it reaches.
void promote_pointers(KernelForm& kernel);

/// Splits loads, stores, phis and selects of structs and arrays into their scalars and vectors.
void split_aggregates(KernelForm& kernel);

/// Replaces the strings of each `Print` by their numbers, so that it has only integer operands.
void number_print_strings(KernelForm& kernel);
void lower_prints(KernelForm& kernel);

/// Rewrites each access as a variable or buffer plus an offset, under a `Guard`.
void check_memory(KernelForm& kernel);

/// Writes `Program::proof`, and marks each instruction that gains from one of its claims.
void state_claims(KernelForm& kernel);
/// Acts on the claims that hold, and removes the marks.
void assume_facts(KernelForm& kernel, const Facts& facts);

void expand_memory_intrinsic(llvm::MemIntrinsic& call);

/// Removes the guards and reports whose condition has folded. Returns whether it found any.
bool fold_guards(llvm::Function& function);

/// Puts each guard directly before its access.
void settle_guards(KernelForm& kernel);

/// Unrolls the loops of constant length that `tuning` allows. Returns whether it found any.
bool unroll_fully(LlvmPasses& passes, const Tuning& tuning);
void unroll_partly(LlvmPasses& passes, const Tuning& tuning);

/// Gives loops a version without the checks that can be settled before them. Returns whether it found any.
bool hoist_checks(LlvmPasses& passes);

void lower_buffer_searches(KernelForm& kernel);

/// The pointer operand of a load, store or atomic; null for any other instruction.
llvm::Use* pointer_operand(llvm::Instruction& instruction);

/// Whether an access reads memory that nothing writes during the launch.
inline bool is_steady(const llvm::Instruction& access) {
  return access.hasMetadata(llvm::LLVMContext::MD_invariant_load);
}

/// The value that a pointer is an offset from, looking through guards too.
llvm::Value* base_of(llvm::Value* pointer);

/// The text of the string literal that a pointer leads to.
std::optional<std::string> literal_at(llvm::Value* pointer);

/// A snapshot, which stays valid while the function gains instructions.
template <typename Kind>
std::vector<Kind*> all_of_kind(llvm::Function& function) {
  std::vector<Kind*> found;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* match = llvm::dyn_cast<Kind>(&instruction)) found.push_back(match);
  }
  return found;
}

inline void replace(llvm::Instruction& old, llvm::Value* value) {
  old.replaceAllUsesWith(value);
  old.eraseFromParent();
}

}  // namespace lanewise::compiler
