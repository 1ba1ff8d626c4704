#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/Dominators.h>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/prepare/prepare.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

constexpr unsigned kMaxDepth = 6;
constexpr unsigned kMaxFollowed = 256;

bool is_guarded_by(Instruction& access, const Value* ok) {
  const CallInst* guard = as_op(*pointer_operand(access), Op::Guard);
  return guard != nullptr && guard->getArgOperand(1) == ok;
}

/// What `value` comes to when `ok` fails, and so every load that it guards gives zero; null if that is not constant.
Constant* value_if_failed(Value* value, const Value* ok, unsigned depth = 0) {
  auto* operation = dyn_cast<Instruction>(value);
  if (operation == nullptr || depth == kMaxDepth) return dyn_cast<Constant>(value);
  if (isa<LoadInst>(value)) return is_guarded_by(*operation, ok) ? Constant::getNullValue(value->getType()) : nullptr;
  if (isa<PHINode>(value) || operation->mayReadOrWriteMemory()) return nullptr;
  SmallVector<Constant*> operands;
  for (Value* operand : operation->operands()) {
    if (operands.emplace_back(value_if_failed(operand, ok, depth + 1)) == nullptr) return nullptr;
  }
  return ConstantFoldInstOperands(operation, operands, operation->getDataLayout());
}

/// Whether all that comes of the select is stored under its own condition, as where a loop adds to one element.
bool is_dropped_if_failed(SelectInst& select, const DominatorTree& dominators) {
  Value* ok = select.getCondition();
  SmallPtrSet<Instruction*, 16> seen{&select};
  for (SmallVector<Instruction*> pending{&select}; !pending.empty();) {
    for (const Use& use : pending.pop_back_val()->uses()) {
      auto* user = cast<Instruction>(use.getUser());
      if (isa<StoreInst>(user) && use.getOperandNo() == 0 && is_guarded_by(*user, ok)) continue;
      // A phi that `ok` does not dominate may carry the value on to where `ok` has changed.
      const bool only_computes = isa<PHINode>(user)
                                     ? dominators.dominates(ok, user)
                                     : isa<BinaryOperator, UnaryOperator, SelectInst>(user) && !user->isIntDivRem();
      if (!only_computes || seen.size() > kMaxFollowed) return false;
      if (seen.insert(user).second) pending.push_back(user);
    }
  }
  return true;
}

}  // namespace

void drop_zero_selects(KernelForm& kernel) {
  const DominatorTree dominators(kernel.entry());
  for (SelectInst* select : all_of_kind<SelectInst>(kernel.entry())) {
    if (!isa<Constant>(select->getFalseValue())) continue;
    if (value_if_failed(select->getTrueValue(), select->getCondition()) == select->getFalseValue() ||
        is_dropped_if_failed(*select, dominators))
      replace(*select, select->getTrueValue());
  }
}

}  // namespace lanewise::compiler::simd
