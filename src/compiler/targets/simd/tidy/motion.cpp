#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>

#include "compiler/passes/llvm_passes.hpp"
#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/tidy/tidy.hpp"

namespace lanewise::compiler::simd {

using namespace llvm;

void hoist_invariants(Function& function, const BlockSet& cold) {
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function)) {
    if (cold.contains(block)) continue;
    for (Instruction& value : make_early_inc_range(*block)) {
      // An address is free where it is used.
      if (value.mayReadOrWriteMemory() || value.getType()->isPointerTy() || !isSafeToSpeculativelyExecute(&value))
        continue;
      BasicBlock* place = nullptr;
      for (const Loop* loop = loops.getLoopFor(block);
           loop != nullptr && loop->getNumBlocks() <= kMaxHoistedBlocks && loop->hasLoopInvariantOperands(&value);
           loop = loop->getParentLoop()) {
        if (BasicBlock* before = loop->getLoopPredecessor()) place = before;
      }
      if (place != nullptr) value.moveBefore(place->getTerminator()->getIterator());
    }
  }
}

void sink_to_uses(Function& function) {
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  for (BasicBlock* block : post_order(&function)) {
    for (Instruction& value : make_early_inc_range(reverse(*block))) {
      // Only integers are sure to free a register by it: a result of loaded values would keep those alive instead.
      if (!value.getType()->isIntOrPtrTy() && !isa<ShuffleVectorInst, InsertElementInst>(value)) continue;
      if (value.use_empty() || value.mayReadOrWriteMemory() || isa<PHINode, AllocaInst>(value)) continue;
      auto* first = cast<Instruction>(value.user_back());
      BasicBlock* target = first->getParent();
      const auto is_there = [&](User* user) {
        return !isa<PHINode>(user) && cast<Instruction>(user)->getParent() == target;
      };
      if (target == block || loops.getLoopFor(target) != loops.getLoopFor(block) || !all_of(value.users(), is_there))
        continue;
      for (User* user : value.users()) {
        if (cast<Instruction>(user)->comesBefore(first)) first = cast<Instruction>(user);
      }
      value.moveBefore(first->getIterator());
    }
  }
}

}  // namespace lanewise::compiler::simd
