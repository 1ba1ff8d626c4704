// What the passes that copy loops share.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace lanewise::compiler {

/// A snapshot.
inline llvm::SmallVector<llvm::Instruction*> instructions_of(const llvm::Loop& loop) {
  llvm::SmallVector<llvm::Instruction*> code;
  for (llvm::BasicBlock* block : loop.blocks()) llvm::append_range(code, llvm::make_pointer_range(*block));
  return code;
}

/// A second copy of such a loop would split the invocations that meet at its barrier or subgroup operation.
inline bool meets_others(const llvm::Loop& loop) {
  return llvm::any_of(instructions_of(loop), [](const llvm::Instruction* instruction) {
    return llvm::isa<llvm::CallInst>(instruction) && llvm::cast<llvm::CallInst>(instruction)->isConvergent();
  });
}

inline bool is_on_every_trip(const llvm::BasicBlock& block, const llvm::Loop& loop,
                             const llvm::DominatorTree& dominators) {
  return dominators.dominates(&block, loop.getLoopLatch());
}

/// Whether one test of every trip leads to the block, and much follows, as after `if (j == i) continue`. A driver
/// overlaps the loads of short branches by itself.
inline bool starts_long_branch(const llvm::BasicBlock& block, const llvm::Loop& loop,
                               const llvm::DominatorTree& dominators) {
  constexpr unsigned kLongBlock = 20;
  const bool is_long = block.getSingleSuccessor() == nullptr || llvm::hasNItemsOrMore(block, kLongBlock);
  const llvm::BasicBlock* before = block.getSinglePredecessor();
  return is_long && before != nullptr && !is_on_every_trip(block, loop, dominators) &&
         is_on_every_trip(*before, loop, dominators);
}

inline void forbid_unrolling(llvm::Instruction& latch) {
  llvm::LLVMContext& context = latch.getContext();
  llvm::MDNode* no = llvm::MDNode::get(context, llvm::MDString::get(context, "llvm.loop.unroll.disable"));
  latch.setMetadata(llvm::LLVMContext::MD_loop, llvm::makePostTransformationMetadata(context, nullptr, {}, no));
}

}  // namespace lanewise::compiler
