#include "compiler/passes/guards.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

/// Follows guards through the offsets, phis and selects that the optimizer may have put after them.
class Verdicts {
 public:
  struct Verdict {
    Value* ok;
    Value* site;
  };

  explicit Verdicts(const std::vector<CallInst*>& guards) {
    for (CallInst* guard : guards) {
      SmallVector<Instruction*> pending{guard};
      while (!pending.empty()) {
        Instruction* pointer = pending.pop_back_val();
        if (!sites_.try_emplace(pointer, guard->getArgOperand(2)).second) continue;
        for (User* user : pointer->users()) {
          if (user->getType()->isPointerTy()) pending.push_back(cast<Instruction>(user));
        }
      }
    }
  }

  std::optional<Verdict> of(Value* pointer) {
    Value* site = sites_.lookup(pointer);
    return site != nullptr ? std::optional(Verdict{ok_of(pointer), site}) : std::nullopt;
  }

 private:
  Value* ok_of(Value* pointer) {
    if (!sites_.contains(pointer)) return ConstantInt::getTrue(pointer->getContext());
    if (Value* known = oks_.lookup(pointer)) return known;
    auto& instruction = *cast<Instruction>(pointer);
    IRBuilder<> builder(&instruction);
    if (auto* phi = dyn_cast<PHINode>(pointer)) {
      PHINode* ok = builder.CreatePHI(builder.getInt1Ty(), phi->getNumIncomingValues());
      oks_[pointer] = ok;
      for (const Use& incoming : phi->incoming_values())
        ok->addIncoming(ok_of(incoming), phi->getIncomingBlock(incoming));
      return ok;
    }
    Value* ok = nullptr;
    if (auto* select = dyn_cast<SelectInst>(pointer)) {
      Value* if_true = ok_of(select->getTrueValue());
      ok = builder.CreateSelect(select->getCondition(), if_true, ok_of(select->getFalseValue()));
    } else {
      ok = op_of(pointer) == Op::Guard ? instruction.getOperand(1) : ok_of(instruction.getOperand(0));
    }
    return oks_[pointer] = ok;
  }

  DenseMap<Value*, Value*> sites_;
  DenseMap<Value*, Value*> oks_;
};

/// A pin is a failed guard of the loaded value instead of the pointer.
bool is_pin(const CallInst& guard) { return !guard.getType()->isPointerTy(); }

/// The users of an access that are `select ok, access, 0`.
SmallVector<Instruction*> zero_selects(Instruction& access, Value* ok) {
  SmallVector<Instruction*> selects;
  for (User* user : access.users()) {
    Constant* otherwise = nullptr;
    if (match(user, m_Select(m_Specific(ok), m_Specific(&access), m_Constant(otherwise))) && otherwise->isNullValue())
      selects.push_back(cast<Instruction>(user));
  }
  return selects;
}

/// A guarded access gives zero by itself, so `select ok, access, 0` is the access.
void drop_zero_selects(Instruction& access, Value* ok) {
  for (Instruction* select : zero_selects(access, ok)) replace(*select, &access);
}

/// Leaves only the report of an access whose guard always fails.
void drop_failed_access(Instruction& access, CallInst& guard) {
  IRBuilder<> builder(&access);
  if (constant_operand(guard, 2) != 0) emit(builder, Op::Report, {builder.getTrue(), guard.getArgOperand(2)});
  if (!access.use_empty()) access.replaceAllUsesWith(Constant::getNullValue(access.getType()));
  access.eraseFromParent();
}

/// Done early, so that such a load does not keep its array out of registers.
bool drop_failed_loads(Function& function) {
  bool changed = false;
  for (LoadInst* load : all_of_kind<LoadInst>(function)) {
    CallInst* guard = as_op(load->getPointerOperand(), Op::Guard);
    if (guard == nullptr || !match(guard->getArgOperand(1), m_Zero())) continue;
    drop_failed_access(*load, *guard);
    if (guard->use_empty()) guard->eraseFromParent();
    changed = true;
  }
  return changed;
}

}  // namespace

void pin_reported_loads(Function& function) {
  for (LoadInst* load : all_of_kind<LoadInst>(function)) {
    CallInst* guard = as_op(load->getPointerOperand(), Op::Guard);
    if (guard == nullptr || constant_operand(*guard, 2) == 0) continue;
    for (Instruction* select : zero_selects(*load, guard->getArgOperand(1))) {
      IRBuilder<> builder(select);
      select->setOperand(2, emit(builder, Op::Guard, {load, builder.getFalse(), builder.getInt32(0)}));
    }
  }
}

void unpin_reported_loads(Function& function) {
  for (CallInst* guard : calls_to(function, Op::Guard)) {
    if (is_pin(*guard)) replaceAndRecursivelySimplify(guard, Constant::getNullValue(guard->getType()));
  }
  drop_failed_loads(function);
}

void share_guards(Function& function) {
  const DominatorTree dominators(function);
  DenseMap<std::pair<Value*, Value*>, SmallVector<CallInst*, 2>> earlier;
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function)) {
    for (Instruction& instruction : make_early_inc_range(*block)) {
      CallInst* guard = as_op(&instruction, Op::Guard);
      if (guard == nullptr || constant_operand(*guard, 2) == 0) continue;
      SmallVector<CallInst*, 2>& alike = earlier[{guard->getArgOperand(0), guard->getArgOperand(1)}];
      const auto* first = find_if(alike, [&](CallInst* other) { return dominators.dominates(other, guard); });
      first != alike.end() ? replace(*guard, *first) : alike.push_back(guard);
    }
  }
}

bool fold_guards(Function& function) {
  bool changed = drop_failed_loads(function);
  for (CallInst* call : all_of_kind<CallInst>(function)) {
    const std::optional<Op> op = op_of(call);
    if (op == Op::Guard && match(call->getArgOperand(1), m_One())) {
      replace(*call, call->getArgOperand(0));
      changed = true;
    } else if (op == Op::Guard && is_pin(*call) && isa<Constant>(call->getArgOperand(0))) {
      // The pin of a load that is gone.
      replace(*call, Constant::getNullValue(call->getType()));
      changed = true;
    } else if (op == Op::Report && match(call->getArgOperand(0), m_Zero())) {
      call->eraseFromParent();
      changed = true;
    }
  }
  return changed;
}

void settle_guards(KernelForm& kernel) {
  Function& entry = kernel.entry();
  const std::vector<CallInst*> guards = calls_to(entry, Op::Guard);
  Verdicts verdicts(guards);
  std::vector<std::pair<Instruction*, Verdicts::Verdict>> accesses;
  for (Instruction* access : all_of_kind<Instruction>(entry)) {
    const Use* pointer = pointer_operand(*access);
    if (const auto verdict = pointer != nullptr ? verdicts.of(*pointer) : std::nullopt)
      accesses.emplace_back(access, *verdict);
  }

  for (const auto& [access, verdict] : accesses) {
    IRBuilder<> builder(access);
    Use& pointer = *pointer_operand(*access);
    pointer.set(emit(builder, Op::Guard, {pointer, verdict.ok, verdict.site}));
  }
  for (CallInst* guard : guards) replace(*guard, guard->getArgOperand(0));

  for (Instruction* access : make_first_range(accesses)) {
    auto* guard = cast<CallInst>(pointer_operand(*access)->get());
    Value* ok = guard->getArgOperand(1);
    if (!match(ok, m_Zero())) {
      drop_zero_selects(*access, ok);
      continue;
    }
    drop_failed_access(*access, *guard);
    guard->eraseFromParent();
  }
}

}  // namespace lanewise::compiler
