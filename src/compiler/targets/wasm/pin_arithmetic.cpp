// V8 keeps memory accesses in order and puts arithmetic off until it is needed. That moves invariants back into loops,
// and all of a long block's loads to its top, where they are spilled. A store of a result holds it in place.
#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/ProfDataUtils.h>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/wasm/steps.hpp"

namespace lanewise::compiler::wasm {
namespace {

using namespace llvm;

/// About half of the registers.
constexpr unsigned kMaxHeldLoads = 8;

void pin(Value* value, BasicBlock::iterator place, AllocaInst& sink) {
  IRBuilder<>(&*place).CreateStore(value, &sink, true);
}

/// The branch weights that the vectorizer gives to its fallbacks tell which blocks are hot.
SmallPtrSet<BasicBlock*, 32> hot_blocks(Function& function) {
  SmallPtrSet<BasicBlock*, 32> hot;
  for (SmallVector<BasicBlock*> pending{&function.front()}; !pending.empty();) {
    BasicBlock* block = pending.pop_back_val();
    if (!hot.insert(block).second) continue;
    Instruction* jump = block->getTerminator();
    if (std::uint64_t first = 0, second = 0; isa<BranchInst>(jump) && extractBranchWeights(*jump, first, second)) {
      pending.push_back(jump->getSuccessor(first < second));
    } else {
      append_range(pending, successors(block));
    }
  }
  return hot;
}

/// Pins what hot loops use but do not compute, and the vector constants that take several instructions to make.
void pin_invariants(Function& function, const SmallPtrSetImpl<BasicBlock*>& hot, AllocaInst& sink) {
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  SmallPtrSet<Value*, 32> pinned;
  for (Instruction* user : all_of_kind<Instruction>(function)) {
    const unsigned depth = loops.getLoopDepth(user->getParent());
    if (depth == 0 || !hot.contains(user->getParent()) || isa<PHINode>(user)) continue;
    for (Value* operand : user->operands()) {
      llvm::Type* type = operand->getType();
      if (type->isVectorTy() && type->getPrimitiveSizeInBits() != 128) continue;
      auto* source = dyn_cast<Instruction>(operand);
      auto* numbers = dyn_cast<ConstantDataVector>(operand);
      if (source != nullptr && loops.getLoopDepth(source->getParent()) < depth && !source->mayReadFromMemory() &&
          !isa<PHINode, AllocaInst>(source) && pinned.insert(source).second) {
        pin(source, source->getParent()->getTerminator()->getIterator(), sink);
      } else if (numbers != nullptr && !numbers->isAllOnesValue() && !user->isShift() &&
                 pinned.insert(numbers).second) {
        pin(numbers, function.front().getTerminator()->getIterator(), sink);
      }
    }
  }
}

void pin_block(BasicBlock& block, AllocaInst& sink) {
  // Results that rest on loads since the last pin, with the number of their uses that are still to come.
  MapVector<Value*, unsigned> open;
  unsigned loads = 0;
  for (Instruction& value : make_early_inc_range(make_range(block.getFirstNonPHIIt(), block.end()))) {
    const bool is_load = isa<LoadInst>(value);
    if (is_load && loads >= kMaxHeldLoads) {
      open.remove_if([](const auto& entry) { return entry.second == 0 || isa<LoadInst>(entry.first); });
      if (2 * open.size() <= loads) {
        for (Value* result : make_first_range(open)) pin(result, value.getIterator(), sink);
      }
      open.clear();
      loads = 0;
    }
    bool rests_on_load = is_load;
    for (Value* operand : value.operands()) {
      if (const auto found = open.find(operand); found != open.end()) {
        --found->second;
        rests_on_load = true;
      }
    }
    if (!rests_on_load || value.use_empty() || value.getType()->isIntOrIntVectorTy(1)) continue;
    open[&value] = value.getNumUses();
    loads += is_load;
  }
}

}  // namespace

void pin_arithmetic(KernelForm& kernel) {
  for (Function& function : *kernel.module) {
    if (function.isDeclaration()) continue;
    IRBuilder<> builder(&function.front().front());
    AllocaInst* sink = builder.CreateAlloca(FixedVectorType::get(builder.getInt64Ty(), 8));
    sink->setAlignment(Align(16));
    const auto hot = hot_blocks(function);
    for (BasicBlock& block : function) {
      if (hot.contains(&block)) pin_block(block, *sink);
    }
    pin_invariants(function, hot, *sink);
    if (sink->use_empty()) sink->eraseFromParent();
  }
}

}  // namespace lanewise::compiler::wasm
