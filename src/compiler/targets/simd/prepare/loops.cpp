#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/prepare/prepare.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

/// The additions that lead from `counter` to `next`, last first; empty unless each adds something not in `own`.
SmallVector<Use*> steps_between(PHINode& counter, Value* next, const ValueSet& own) {
  SmallVector<Use*> steps;
  while (next != &counter) {
    auto* step = dyn_cast<BinaryOperator>(next);
    if (step == nullptr || !is_contained({Instruction::Add, Instruction::Sub}, step->getOpcode())) return {};
    const unsigned side = step->isCommutative() && !own.contains(step->getOperand(0)) ? 1 : 0;
    if (own.contains(step->getOperand(1 - side))) return {};
    steps.push_back(&step->getOperandUse(side));
    next = step->getOperand(side);
  }
  return steps;
}

void split_induction(PHINode& counter, BasicBlock* before, BasicBlock* latch, const ValueSet& own) {
  Value* start = counter.getIncomingValueForBlock(before);
  if (!own.contains(start)) return;
  const SmallVector<Use*> steps = steps_between(counter, counter.getIncomingValueForBlock(latch), own);
  if (steps.empty()) return;

  Value* shared = &counter;
  SmallPtrSet<User*, 4> copies;
  for (const Use* from : reverse(steps)) {
    auto* step = cast<Instruction>(from->getUser());
    Instruction* copy = step->clone();
    copy->setOperand(from->getOperandNo(), shared);
    copy->insertBefore(step->getIterator());
    copies.insert(copy);
    shared = copy;
  }
  counter.setIncomingValueForBlock(before, Constant::getNullValue(counter.getType()));
  counter.setIncomingValueForBlock(latch, shared);
  Instruction* sum = BinaryOperator::CreateAdd(start, &counter, "", counter.getParent()->getFirstInsertionPt());
  copies.insert(sum);
  counter.replaceUsesWithIf(sum, [&](Use& use) { return !copies.contains(use.getUser()); });
}

/// Whether the access can give the same answer for ever, unless another invocation acts. A swap that expects what it
/// last saw fails only when another has succeeded, and a counter moves by itself.
bool can_wait(Instruction& access, const Loop& loop) {
  if (auto* swap = dyn_cast<AtomicCmpXchgInst>(&access)) return loop.isLoopInvariant(swap->getCompareOperand());
  if (auto* update = dyn_cast<AtomicRMWInst>(&access)) {
    const bool counts = is_contained({AtomicRMWInst::Add, AtomicRMWInst::Sub}, update->getOperation());
    return !counts || PatternMatch::match(update->getValOperand(), PatternMatch::m_Zero());
  }
  return access.isAtomic() || access.isVolatile();
}

bool spins(const Loop& loop, const DominatorTree& dominators) {
  SmallVector<BasicBlock*> exiting;
  loop.getExitingBlocks(exiting);
  SmallVector<Value*> pending(map_range(exiting, [](BasicBlock* block) { return block->getTerminator(); }));
  SmallPtrSet<Value*, 32> seen;
  while (!pending.empty()) {
    auto* value = dyn_cast<Instruction>(pending.pop_back_val());
    if (value == nullptr || !loop.contains(value) || !seen.insert(value).second) continue;
    if (pointer_operand(*value) != nullptr) {
      if (can_wait(*value, loop)) return true;
      continue;
    }
    append_range(pending, value->operand_values());
    if (isa<PHINode>(value)) pending.push_back(dominators[value->getParent()]->getIDom()->getBlock()->getTerminator());
  }
  return false;
}

/// The first subgroup operation in each block that can be reached from `starts` without passing a barrier.
SmallVector<CallInst*> first_meetings(ArrayRef<BasicBlock*> starts) {
  SmallVector<CallInst*> meetings;
  SetVector<BasicBlock*> reached(from_range, starts);
  for (std::size_t i = 0; i < reached.size(); ++i) {
    BasicBlock* block = reached[i];
    const auto first =
        find_if(*block, [](Instruction& call) { return isa<CallInst>(call) && cast<CallInst>(call).isConvergent(); });
    if (first != block->end() && op_of(&*first) != Op::Barrier) meetings.push_back(cast<CallInst>(first));
    if (!has_barrier(block)) reached.insert_range(successors(block));
  }
  return meetings;
}

}  // namespace

bool has_barrier(const BasicBlock* block) {
  return any_of(*block, [](const Instruction& value) { return op_of(&value) == Op::Barrier; });
}

void split_inductions(KernelForm& kernel) {
  const ValueSet own = derived_from_ids(kernel.entry());
  const DominatorTree dominators(kernel.entry());
  const LoopInfo loops(dominators);
  // Inner loops come first, because splitting a counter makes a value that `own` does not know.
  const auto outside_in = loops.getLoopsInPreorder();
  for (const Loop* loop : reverse(outside_in)) {
    BasicBlock* before = loop->getLoopPredecessor();
    BasicBlock* latch = loop->getLoopLatch();
    if (before == nullptr || latch == nullptr) continue;
    for (PHINode& counter : loop->getHeader()->phis()) split_induction(counter, before, latch, own);
  }
  remove_dead_code(kernel.entry());
}

Cuts cut_spin_loops(KernelForm& kernel) {
  const DominatorTree dominators(kernel.entry());
  const LoopInfo loops(dominators);
  Cuts cuts;
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    if (spins(*loop, dominators) && none_of(loop->blocks(), has_barrier)) cuts[loop->getHeader()] = Wait::Nobody;
  }
  // Lanes leave such a loop at different times, and must meet again before they act together.
  for (CallInst* call : first_meetings(to_vector(make_first_range(cuts))))
    cuts[call->getParent()->splitBasicBlock(call)] = Wait::Subgroup;
  return cuts;
}

}  // namespace lanewise::compiler::simd
