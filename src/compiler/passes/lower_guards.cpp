#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/passes/merge_groups.hpp"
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

std::uint32_t site_of(const CallInst& guard) { return constant_operand(guard, 2); }

void write_fault_record(KernelForm& kernel, std::uint32_t merged_groups, Instruction& before, Value* site) {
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
  const FaultOrigin origin = origin_of_fault(builder, kernel, merged_groups, site);
  Value* swap = builder.CreateAtomicCmpXchg(record, builder.getInt32(0), origin.site, Align(4),
                                            AtomicOrdering::Monotonic, AtomicOrdering::Monotonic);
  then(builder.CreateExtractValue(swap, 1));
  const auto write = [&](std::uint64_t offset, Value* value) {
    builder.CreateAlignedStore(value, builder.CreatePtrAdd(record, builder.getInt64(offset)), Align(4));
  };
  write(offsetof(abi::FaultRecord, tag),
        emit_at(builder, Op::Argument, offsetof(abi::Header, tag), builder.getInt32Ty()));
  for (unsigned axis = 0; axis < 3; ++axis) {
    write(offsetof(abi::FaultRecord, group) + 4 * axis,
          axis == 0 ? origin.group_x : emit_at(builder, Op::GroupId, axis));
    write(offsetof(abi::FaultRecord, local) + 4 * axis, emit_at(builder, Op::LocalId, axis));
  }
}

/// A test that an earlier guard has made, for a site no higher, has nothing new to report.
void silence_repeated_guards(Function& entry) {
  const DominatorTree dominators(entry);
  DenseMap<Value*, SmallVector<CallInst*, 2>> guards_by_test;
  for (CallInst* guard : calls_to(entry, Op::Guard)) {
    if (site_of(*guard) == 0) continue;
    SmallVector<CallInst*, 2>& others = guards_by_test[guard->getArgOperand(1)];
    const bool repeated = any_of(others, [&](const CallInst* other) {
      return site_of(*other) <= site_of(*guard) && dominators.dominates(other->getParent(), guard->getParent());
    });
    if (repeated) {
      guard->setArgOperand(2, IRBuilder<>(guard).getInt32(0));
    } else {
      others.push_back(guard);
    }
  }
}

/// Keeps an invocation's lowest failed site in a register, and writes it out on return.
class LowestFault {
 public:
  explicit LowestFault(Function& entry) {
    IRBuilder<> builder(&entry.front(), entry.front().begin());
    lowest_ = builder.CreateAlloca(builder.getInt32Ty());
    builder.CreateStore(builder.getInt32(kNoFault), lowest_);
  }

  void note(Instruction& before, Value* failed, std::uint32_t site) {
    IRBuilder<> builder(&before);
    Value* old = builder.CreateLoad(builder.getInt32Ty(), lowest_);
    Value* lower = builder.CreateBinaryIntrinsic(Intrinsic::umin, old, builder.getInt32(site));
    builder.CreateStore(failed != nullptr ? builder.CreateSelect(failed, lower, old) : lower, lowest_);
    any_ = true;
  }

  void finish(KernelForm& kernel, std::uint32_t merged_groups) {
    Function& entry = kernel.entry();
    if (any_) {
      run_llvm_passes(entry, "mergereturn");
      for (ReturnInst* exit : all_of_kind<ReturnInst>(entry)) {
        Value* site = IRBuilder<>(exit).CreateLoad(lowest_->getAllocatedType(), lowest_);
        write_fault_record(kernel, merged_groups, *exit, site);
      }
    }
    DominatorTree dominators(entry);
    PromoteMemToReg(lowest_, dominators);
  }

 private:
  AllocaInst* lowest_;
  bool any_ = false;
};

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

/// The report goes on the other side of the branch, where it shares the accesses' test.
void branch_around(ArrayRef<Instruction*> run, LowestFault& fault) {
  std::uint32_t site = kNoFault;
  for (Instruction* access : run) {
    if (const std::uint32_t own = site_of(*guard_of(*access))) site = std::min(site, own);
  }
  BasicBlock* failed = run.front()->getParent();
  BasicBlock* passed = nullptr;
  BasicBlock* otherwise = nullptr;
  SplitBlockAndInsertIfThenElse(guard_of(*run.front())->getArgOperand(1), run.front()->getIterator(), &passed,
                                site != kNoFault ? &otherwise : nullptr, false, false,
                                MDBuilder(failed->getContext()).createLikelyBranchWeights());
  if (otherwise != nullptr) {
    failed = otherwise;
    fault.note(*failed->getTerminator(), nullptr, site);
  }
  Instruction* end = passed->getTerminator();
  BasicBlock* after = end->getSuccessor(0);
  const auto merge = [&](Instruction& value) {
    PHINode* phi = PHINode::Create(value.getType(), 2, "", after->begin());
    value.replaceAllUsesWith(phi);
    phi->addIncoming(&value, end->getParent());
    phi->addIncoming(Constant::getNullValue(value.getType()), failed);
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

void lower_guards(KernelForm& kernel, std::uint32_t merged_groups) {
  Function& entry = kernel.entry();
  silence_repeated_guards(entry);
  LowestFault fault(entry);
  for (CallInst* report : calls_to(entry, Op::Report)) {
    fault.note(*report, report->getArgOperand(0), constant_operand(*report, 1));
    report->eraseFromParent();
  }

  std::vector<SmallVector<Instruction*>> runs;
  SmallPtrSet<Instruction*, 32> taken;
  for (Instruction* access : all_of_kind<Instruction>(entry)) {
    if (guard_of(*access) == nullptr || taken.contains(access)) continue;
    taken.insert_range(runs.emplace_back(gather_run(*access)));
  }
  // Splitting a block costs as much as what follows the cut.
  for (const auto& run : reverse(runs)) branch_around(run, fault);
  fault.finish(kernel, merged_groups);
}

}  // namespace lanewise::compiler
