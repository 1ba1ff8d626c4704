#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/passes/steps.hpp"
#include "core/abi.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

constexpr std::uint32_t kNoFault = UINT32_MAX;

CallInst* guard_of(Instruction& access) {
  const Use* pointer = pointer_operand(access);
  return pointer != nullptr ? as_op(*pointer, Op::Guard) : nullptr;
}

void write_fault_record(Instruction& before, Value* site) {
  IRBuilder<> builder(&before);
  const auto then = [&](Value* condition) {
    MDNode* unlikely = MDBuilder(builder.getContext()).createUnlikelyBranchWeights();
    builder.SetInsertPoint(SplitBlockAndInsertIfThen(condition, builder.GetInsertPoint(), false, unlikely));
  };
  then(builder.CreateICmpNE(site, builder.getInt32(kNoFault)));
  Value* record = emit_at(builder, Op::Argument, offsetof(abi::Header, fault_record), builder.getPtrTy(kBuffer));
  // The record may lie across a bus, where a million atomics take seconds, so look first.
  LoadInst* seen = builder.CreateAlignedLoad(builder.getInt32Ty(), record, Align(4));
  then(builder.CreateIsNull(seen));
  Value* swap = builder.CreateAtomicCmpXchg(record, builder.getInt32(0), site, Align(4), AtomicOrdering::Monotonic,
                                            AtomicOrdering::Monotonic);
  then(builder.CreateExtractValue(swap, 1));
  const auto write = [&](std::uint64_t offset, Value* value) {
    builder.CreateAlignedStore(value, builder.CreatePtrAdd(record, builder.getInt64(offset)), Align(4));
  };
  write(offsetof(abi::FaultRecord, tag),
        emit_at(builder, Op::Argument, offsetof(abi::Header, tag), builder.getInt32Ty()));
  for (unsigned axis = 0; axis < 3; ++axis) {
    write(offsetof(abi::FaultRecord, group) + 4 * axis, emit_at(builder, Op::GroupId, axis));
    write(offsetof(abi::FaultRecord, local) + 4 * axis, emit_at(builder, Op::LocalId, axis));
  }
}

/// Keeps an invocation's lowest failed site in a register, and writes it out on return. Each block folds all its checks
/// of one site into one update.
void gather_faults(Function& entry) {
  IRBuilder<> builder(&entry.front(), entry.front().begin());
  AllocaInst* lowest = builder.CreateAlloca(builder.getInt32Ty());
  builder.CreateStore(builder.getInt32(kNoFault), lowest);
  DominatorTree dominators(entry);
  DenseMap<Value*, SmallVector<CallInst*, 2>> guards_by_test;
  // A test that an earlier guard has made, for a site no higher, can change nothing.
  const auto is_repeated = [&](CallInst& guard) {
    SmallVector<CallInst*, 2>& others = guards_by_test[guard.getArgOperand(1)];
    const bool repeated = any_of(others, [&](const CallInst* other) {
      return constant_operand(*other, 2) <= constant_operand(guard, 2) &&
             dominators.dominates(other->getParent(), guard.getParent());
    });
    if (!repeated) others.push_back(&guard);
    return repeated;
  };
  bool any = false;
  for (BasicBlock& block : entry) {
    struct Checks {
      Value* ok = nullptr;
      Instruction* last = nullptr;
    };
    MapVector<Value*, Checks> sites;
    SmallVector<Instruction*> reports;
    for (Instruction& instruction : block) {
      const std::optional<Op> op = op_of(&instruction);
      if (op == Op::Report) reports.push_back(&instruction);
      if (op != Op::Report && (op != Op::Guard || constant_operand(cast<CallInst>(instruction), 2) == 0)) continue;
      if (op == Op::Guard && is_repeated(cast<CallInst>(instruction))) continue;
      builder.SetInsertPoint(&instruction);
      Value* ok = op == Op::Guard ? instruction.getOperand(1) : builder.CreateNot(instruction.getOperand(0));
      Checks& checks = sites[instruction.getOperand(op == Op::Guard ? 2 : 1)];
      checks = {checks.ok == nullptr || checks.ok == ok ? ok : builder.CreateAnd(checks.ok, ok), &instruction};
    }
    for (const auto& [site, checks] : sites) {
      builder.SetInsertPoint(checks.last);
      Value* old = builder.CreateLoad(builder.getInt32Ty(), lowest);
      builder.CreateStore(
          builder.CreateSelect(checks.ok, old, builder.CreateBinaryIntrinsic(Intrinsic::umin, old, site)), lowest);
      any = true;
    }
    for (Instruction* report : reports) report->eraseFromParent();
  }

  if (any) {
    run_llvm_passes(entry, "mergereturn");
    for (ReturnInst* exit : all_of_kind<ReturnInst>(entry)) {
      write_fault_record(*exit, IRBuilder<>(exit).CreateLoad(builder.getInt32Ty(), lowest));
    }
  }
  dominators.recalculate(entry);
  PromoteMemToReg(lowest, dominators);
}

/// The accesses from `first` on that can share its branch. What they need is moved before `first`.
SmallVector<Instruction*> gather_run(Instruction& first) {
  Value* ok = guard_of(first)->getArgOperand(1);
  SmallVector<Instruction*> run{&first};
  SmallPtrSet<Value*, 16> dependent{&first};
  SmallVector<Instruction*> movable;
  constexpr int kReach = 24;
  int distance = 0;
  for (Instruction* next = first.getNextNode(); next != nullptr && distance++ < kReach; next = next->getNextNode()) {
    const bool depends = any_of(next->operands(), [&](Value* operand) { return dependent.contains(operand); });
    const CallInst* guard = guard_of(*next);
    if (guard != nullptr && guard->getArgOperand(1) == ok && !depends) {
      for (Instruction* needed : std::exchange(movable, {})) needed->moveBefore(first.getIterator());
      run.push_back(next);
      dependent.insert(next);
      distance = 0;
    } else if (next->mayReadOrWriteMemory() || next->isTerminator()) {
      break;
    } else if (depends) {
      dependent.insert(next);
    } else {
      movable.push_back(next);
    }
  }
  return run;
}

void branch_around(ArrayRef<Instruction*> run) {
  BasicBlock* before = run.front()->getParent();
  MDNode* likely = MDBuilder(before->getContext()).createLikelyBranchWeights();
  Instruction* end = SplitBlockAndInsertIfThen(guard_of(*run.front())->getArgOperand(1), run.front(), false, likely);
  BasicBlock* after = end->getSuccessor(0);
  const auto merge = [&](Instruction& value) {
    PHINode* phi = PHINode::Create(value.getType(), 2, "", after->begin());
    value.replaceAllUsesWith(phi);
    phi->addIncoming(&value, end->getParent());
    phi->addIncoming(Constant::getNullValue(value.getType()), before);
  };
  for (Instruction* access : run) {
    CallInst* guard = guard_of(*access);
    replace(*guard, guard->getArgOperand(0));
    access->moveBefore(end->getIterator());
    if (!isa<AtomicCmpXchgInst>(access)) {
      if (!access->use_empty()) merge(*access);
      continue;
    }
    for (User* user : SmallVector<User*>(access->users())) {
      cast<ExtractValueInst>(user)->moveBefore(end->getIterator());
      merge(*cast<Instruction>(user));
    }
  }
}

}  // namespace

void lower_guards(KernelForm& kernel) {
  Function& entry = kernel.entry();
  gather_faults(entry);

  std::vector<SmallVector<Instruction*>> runs;
  SmallPtrSet<Instruction*, 32> taken;
  for (Instruction* access : all_of_kind<Instruction>(entry)) {
    if (guard_of(*access) == nullptr || taken.contains(access)) continue;
    taken.insert_range(runs.emplace_back(gather_run(*access)));
  }
  // Splitting a block costs as much as what follows the cut.
  for (const auto& run : reverse(runs)) branch_around(run);
}

}  // namespace lanewise::compiler
