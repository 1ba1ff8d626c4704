#include "compiler/passes/early_loads.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

constexpr std::size_t kMaxLiftedBlock = 24;

bool can_lift(const Instruction& instruction) {
  return reads_buffer(instruction) || op_of(&instruction) == Op::Guard || can_run_early(instruction);
}

/// Whether it is short, only computes values, and has a check.
bool is_checked_value(BasicBlock& block) {
  const auto is_guard = [](const Instruction& each) { return op_of(&each) == Op::Guard; };
  return block.getSingleSuccessor() != nullptr && !hasNItemsOrMore(block, kMaxLiftedBlock) && any_of(block, is_guard) &&
         all_of(drop_end(block), can_lift);
}

}  // namespace

bool reads_buffer(const Instruction& instruction) {
  const auto* load = dyn_cast<LoadInst>(&instruction);
  return load != nullptr && load->isSimple() && load->getPointerAddressSpace() == kBuffer;
}

bool can_run_early(const Instruction& instruction) {
  return !instruction.mayReadOrWriteMemory() && op_of(&instruction) != Op::Guard &&
         isSafeToSpeculativelyExecute(&instruction);
}

Instruction& silent_guard(LoadInst& load) {
  IRBuilder<> builder(&load);
  CallInst* guard = as_op(load.getPointerOperand(), Op::Guard);
  if (guard == nullptr) {
    guard = emit(builder, Op::Guard, {load.getPointerOperand(), builder.getTrue(), builder.getInt32(0)});
    load.setOperand(0, guard);
  } else if (constant_operand(*guard, 2) != 0) {
    emit(builder, Op::Report, {builder.CreateNot(guard->getArgOperand(1)), guard->getArgOperand(2)});
    guard->setArgOperand(2, builder.getInt32(0));
  }
  return *guard;
}

void restrict_to(Instruction& guard, Value* test) {
  IRBuilder<> builder(&guard);
  Value* ok = guard.getOperand(1);
  guard.setOperand(1, ok == builder.getTrue() ? test : builder.CreateLogicalAnd(test, ok));
}

void lift_first_loads(BasicBlock& block) {
  BasicBlock* before = block.getSinglePredecessor();
  auto* branch = before != nullptr ? dyn_cast<BranchInst>(before->getTerminator()) : nullptr;
  if (branch == nullptr || !branch->isConditional()) return;
  SmallVector<LoadInst*> loads;
  for (Instruction& instruction : make_range(block.begin(), find_if_not(block, can_lift))) {
    if (reads_buffer(instruction)) loads.push_back(cast<LoadInst>(&instruction));
  }
  if (loads.empty()) return;

  Value* taken = branch->getCondition();
  if (branch->getSuccessor(0) != &block) taken = IRBuilder<>(branch).CreateNot(taken);
  for (LoadInst* load : loads) restrict_to(silent_guard(*load), taken);
  for (Instruction& instruction :
       make_early_inc_range(make_range(block.begin(), std::next(loads.back()->getIterator())))) {
    if (op_of(&instruction) == Op::Report) continue;
    instruction.moveBefore(branch->getIterator());
    if (!isa<LoadInst>(instruction)) instruction.dropUBImplyingAttrsAndMetadata();
  }
}

void lift_checked_loads(KernelForm& kernel) {
  for (BasicBlock& block : kernel.entry()) {
    if (is_checked_value(block)) lift_first_loads(block);
  }
}

}  // namespace lanewise::compiler
