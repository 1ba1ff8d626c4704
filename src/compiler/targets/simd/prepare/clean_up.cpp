#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/Dominators.h>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/prepare/prepare.hpp"

namespace lanewise::compiler::simd {

using namespace llvm;

void remove_dead_code(Function& function) {
  const std::vector<Instruction*> all = all_of_kind<Instruction>(function);
  SmallVector<Instruction*> pending(
      make_filter_range(all, [](Instruction* value) { return value->isTerminator() || value->mayHaveSideEffects(); }));
  DenseSet<Instruction*> live(from_range, pending);
  while (!pending.empty()) {
    for (Value* operand : pending.pop_back_val()->operands()) {
      auto* needed = dyn_cast<Instruction>(operand);
      if (needed != nullptr && live.insert(needed).second) pending.push_back(needed);
    }
  }
  const SmallVector<Instruction*> dead(
      make_filter_range(all, [&](Instruction* value) { return !live.contains(value); }));
  for (Instruction* value : dead) value->dropAllReferences();
  for (Instruction* value : dead) value->eraseFromParent();
}

void merge_arithmetic(Function& function) {
  const DominatorTree dominators(function);
  DenseMap<std::tuple<unsigned, Value*, Value*>, SmallVector<Instruction*, 1>> seen;
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function)) {
    for (Instruction& value : make_early_inc_range(*block)) {
      const bool is_query = op_of(&value) && value.getNumOperands() <= 2 && !value.mayReadOrWriteMemory();
      if (!value.getType()->isIntegerTy() || !(is_query || isa<BinaryOperator, CastInst>(value))) continue;
      auto& alike = seen[{value.getOpcode(), value.getOperand(0), value.getOperand(value.getNumOperands() - 1)}];
      const auto* same = find_if(alike, [&](Instruction* earlier) {
        return earlier->getType() == value.getType() && dominators.dominates(earlier->getParent(), block);
      });
      same != alike.end() ? replace(value, *same) : alike.push_back(&value);
    }
  }
}

}  // namespace lanewise::compiler::simd
