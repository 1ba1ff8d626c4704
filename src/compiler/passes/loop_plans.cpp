#include "compiler/passes/loop_plans.hpp"

#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/early_loads.hpp"
#include "compiler/passes/loops.hpp"
#include "compiler/passes/read_ahead.hpp"
#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

bool has_variable_index(LoadInst& load) {
  const CallInst* guard = as_op(load.getPointerOperand(), Op::Guard);
  const Value* place = guard != nullptr ? guard->getArgOperand(0) : load.getPointerOperand();
  APInt offset(64, 0);
  return isa<GEPOperator>(place->stripAndAccumulateConstantOffsets(load.getDataLayout(), offset, true));
}

/// Whether the loop's test depends on an element of an array, as for a row of a sparse matrix or a list of neighbours.
bool has_irregular_length(const Loop& loop) {
  constexpr std::size_t kMaxInputs = 64;
  SmallSetVector<Instruction*, 16> inputs;
  inputs.insert(loop.getLoopLatch()->getTerminator());
  for (std::size_t index = 0; index < std::min(inputs.size(), kMaxInputs); ++index) {
    Instruction& input = *inputs[index];
    if (reads_buffer(input) && has_variable_index(cast<LoadInst>(input))) return true;
    if (isa<LoadInst>(input)) continue;
    for (Value* operand : input.operand_values()) {
      if (auto* instruction = dyn_cast<Instruction>(operand)) inputs.insert(instruction);
    }
  }
  return false;
}

}  // namespace

bool is_strided(const Loop& loop) {
  constexpr std::int64_t kLeastStride = 32;
  return any_of(loop.getHeader()->phis(), [&](PHINode& phi) {
    Value* step = nullptr;
    return match(phi.getIncomingValueForBlock(loop.getLoopLatch()), m_c_Add(m_Specific(&phi), m_Value(step))) &&
           loop.isLoopInvariant(step) &&
           (!isa<ConstantInt>(step) || cast<ConstantInt>(step)->getValue().sge(kLeastStride));
  });
}

LoopPlan plan_of(const Loop& loop, const DominatorTree& dominators) {
  if (meets_others(loop) || loop.getExitingBlock() != loop.getLoopLatch()) return LoopPlan::Unroll;
  const bool has_branches = loop.getNumBlocks() != 1;
  const bool strided = is_strided(loop);
  const std::size_t loads = count_if(instructions_of(loop), [&](Instruction* each) {
    if (!reads_buffer(*each)) return false;
    const bool is_checked = as_op(each->getOperand(0), Op::Guard) != nullptr;
    return is_on_every_trip(*each->getParent(), loop, dominators) ||
           starts_long_branch(*each->getParent(), loop, dominators) || (strided && is_checked);
  });
  if (loads == 0 || loads > kMaxLoadsAhead) {
    return strided && !has_branches ? LoopPlan::UnrollThenReadAhead : LoopPlan::Unroll;
  }
  return has_branches || has_irregular_length(loop) ? LoopPlan::ReadAhead : LoopPlan::UnrollThenReadAhead;
}

}  // namespace lanewise::compiler
