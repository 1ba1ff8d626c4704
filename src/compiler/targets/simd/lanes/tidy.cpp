#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/lanes/driver.hpp"
#include "compiler/targets/simd/prepare/prepare.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

/// LLVM's own pass would hoist from cold blocks too, and so undo the point of them.
void hoist_invariants(Function& function, const SmallPtrSetImpl<BasicBlock*>& cold) {
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function)) {
    if (cold.contains(block)) continue;
    for (Instruction& value : make_early_inc_range(*block)) {
      // An address is free where it is used.
      if (value.mayReadOrWriteMemory() || value.getType()->isPointerTy() || !isSafeToSpeculativelyExecute(&value))
        continue;
      BasicBlock* place = nullptr;
      for (const Loop* loop = loops.getLoopFor(block); loop != nullptr && loop->hasLoopInvariantOperands(&value);
           loop = loop->getParentLoop()) {
        if (BasicBlock* before = loop->getLoopPredecessor()) place = before;
      }
      if (place != nullptr) value.moveBefore(place->getTerminator()->getIterator());
    }
  }
}

bool is_mask(const Value& value) { return value.getType()->isVectorTy() && value.getType()->isIntOrIntVectorTy(1); }

/// LLVM packs a mask into bytes wherever it crosses into another block. Whole lanes are what comparisons give and
/// blends take.
void widen_masks(Function& function) {
  IRBuilder<> builder(function.getContext());
  DenseMap<Value*, Value*> wide;
  const auto widened = [&](Value* mask) {
    Value*& made = wide[mask];
    if (made != nullptr) return made;
    llvm::Type* type = mask->getType()->getWithNewBitWidth(32);
    if (auto* value = dyn_cast<Instruction>(mask)) builder.SetInsertPoint(value->getNextNode());
    return made = builder.CreateSExt(mask, type);
  };
  const std::vector<Instruction*> all = all_of_kind<Instruction>(function);
  SmallVector<PHINode*> phis;
  for (Instruction* value : all) {
    if (!isa<PHINode>(value) || !is_mask(*value)) continue;
    wide[value] = PHINode::Create(value->getType()->getWithNewBitWidth(32), 2, "", value->getIterator());
    phis.push_back(cast<PHINode>(value));
  }
  for (PHINode* phi : phis) {
    for (Use& from : phi->incoming_values()) {
      Value* incoming = widened(from);
      cast<PHINode>(wide[phi])->addIncoming(incoming, phi->getIncomingBlock(from));
    }
  }
  for (Instruction* user : all) {
    for (Use& operand : user->operands()) {
      auto* mask = dyn_cast<Instruction>(operand);
      if (isa<PHINode>(user) || mask == nullptr || !is_mask(*mask)) continue;
      if (mask->getParent() == user->getParent() && !isa<PHINode>(mask)) continue;
      Value* lanes = widened(mask);
      operand.set(IRBuilder<>(user).CreateIsNeg(lanes));
    }
  }
}

}  // namespace

void tidy(Function& function, const SmallPtrSetImpl<BasicBlock*>& cold, const VectorIsa& isa) {
  run_llvm_passes(function, "mem2reg");
  // Otherwise cold code would be merged with the unused copies in hot code.
  remove_dead_code(function);
  hoist_invariants(function, cold);
  run_llvm_passes(function, "early-cse,simplifycfg<no-speculate-blocks>");
  if (!isa.mask_registers) widen_masks(function);
  remove_dead_code(function);
}

}  // namespace lanewise::compiler::simd
