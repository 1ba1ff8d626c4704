// A CUDA thread that returns counts as arrived, so what it does on its way out comes before the barrier at which the
// others wait. Structured code would put that way out after the barrier, or after the loop around it. So each such way
// gets its own copy of the code, which then rejoins the others with a flag.
#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/PostDominators.h>

#include "compiler/passes/uniformity.hpp"
#include "compiler/targets/spirv/steps.hpp"

namespace lanewise::compiler::spirv {
namespace {

using namespace llvm;

using Blocks = SetVector<BasicBlock*>;

/// The branches that may part a workgroup; none if no barrier is affected. The analysis needs a structured copy.
SmallVector<BranchInst*> divergent_branches(Function& entry) {
  ValueToValueMapTy copies;
  Function* copy = CloneFunction(&entry, copies);
  const Sequence body = structurize(*copy);
  const Uniformity uniformity(body);
  const bool matters = uniformity.has_divergent_barrier();
  SmallVector<BranchInst*> branches;
  for (BranchInst* branch : all_of_kind<BranchInst>(entry)) {
    if (!matters || branch->isUnconditional()) continue;
    const Value* condition = copies.lookup(branch->getCondition());
    if (condition == nullptr || !uniformity.is_uniform(condition)) branches.push_back(branch);
  }
  copy->eraseFromParent();
  return branches;
}

Blocks blocks_before_barriers(Function& entry) {
  Blocks found;
  for (CallInst* barrier : calls_to(entry, Op::Barrier)) found.insert(barrier->getParent());
  for (std::size_t i = 0; i < found.size(); ++i) found.insert_range(predecessors(found[i]));
  return found;
}

/// The blocks that some threads may end while others, elsewhere, are heading for a barrier.
Blocks parted_blocks(Function& entry, const Blocks& before_barriers) {
  const PostDominatorTree post_dominators(entry);
  Blocks parted;
  for (BranchInst* branch : divergent_branches(entry)) {
    BasicBlock* block = branch->getParent();
    parted.insert(block);
    if (!all_of(successors(block), [&](BasicBlock* next) { return before_barriers.contains(next); })) continue;
    df_iterator_default_set<BasicBlock*> seen;
    seen.insert(post_dominators[block]->getIDom()->getBlock());
    parted.insert_range(depth_first_ext(block, seen));
  }
  return parted;
}

bool shares_memory(BasicBlock* block) {
  return any_of(*block, [](Instruction& access) {
    const Use* pointer = pointer_operand(access);
    return pointer != nullptr && space_of(*pointer) != kPrivate && !is_steady(access);
  });
}

void finish_before_going_on(BranchInst& branch, unsigned way_out) {
  BasicBlock* from = branch.getParent();
  BasicBlock* first = branch.getSuccessor(way_out);
  BasicBlock* onward = branch.getSuccessor(1 - way_out);
  const auto new_block = [&] { return BasicBlock::Create(branch.getContext(), "", from->getParent()); };
  ValueToValueMapTy map;
  SmallVector<BasicBlock*> copies;
  for (BasicBlock* block : depth_first(first))
    map[block] = copies.emplace_back(CloneBasicBlock(block, map, "", from->getParent()));
  remapInstructionsInBlocks(copies, map);

  IRBuilder<> builder(new_block());
  BasicBlock* meeting = builder.GetInsertBlock();
  PHINode* alive = builder.CreatePHI(builder.getInt1Ty(), 2);
  alive->addIncoming(builder.getTrue(), from);
  builder.CreateCondBr(alive, onward, ReturnInst::Create(branch.getContext(), new_block())->getParent());
  onward->replacePhiUsesWith(from, meeting);
  first->removePredecessor(from, /*KeepOneInputPHIs=*/true);
  branch.setSuccessor(way_out, copies.front());
  branch.setSuccessor(1 - way_out, meeting);
  for (BasicBlock* copy : copies) {
    for (PHINode& phi : copy->phis())
      phi.removeIncomingValueIf([&](unsigned i) { return !is_contained(predecessors(copy), phi.getIncomingBlock(i)); });
    if (!succ_empty(copy)) continue;
    ReplaceInstWithInst(copy->getTerminator(), BranchInst::Create(meeting));
    alive->addIncoming(builder.getFalse(), copy);
  }
}

}  // namespace

void finish_in_place(KernelForm& kernel) {
  Function& entry = kernel.entry();
  if (calls_to(entry, Op::Barrier).empty()) return;
  run_llvm_passes(entry, "lower-switch");
  EliminateUnreachableBlocks(entry);
  const Blocks before_barriers = blocks_before_barriers(entry);
  for (BasicBlock* block : parted_blocks(entry, before_barriers)) {
    auto* branch = dyn_cast<BranchInst>(block->getTerminator());
    if (branch == nullptr || branch->isUnconditional()) continue;
    const unsigned way_out = before_barriers.contains(branch->getSuccessor(0)) ? 1 : 0;
    if (before_barriers.contains(branch->getSuccessor(1 - way_out)) &&
        !before_barriers.contains(branch->getSuccessor(way_out)) &&
        any_of(depth_first(branch->getSuccessor(way_out)), shares_memory)) {
      finish_before_going_on(*branch, way_out);
    }
  }
  EliminateUnreachableBlocks(entry);
}

}  // namespace lanewise::compiler::spirv
