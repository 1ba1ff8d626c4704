#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/IR/ProfDataUtils.h>

#include <bit>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/prepare/prepare.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

constexpr unsigned kMinWidth = 4;
/// The likely width of a workgroup that has several rows.
constexpr unsigned kUsualRow = 16;
/// Past this many instructions, a second vector costs more time in the compiler than it is likely to win.
constexpr unsigned kMaxDoubledSize = 400;
constexpr unsigned kMaxQuadrupledSize = 200;
/// Plain arithmetic is cheap to compile, so a kernel with few accesses may be larger.
constexpr unsigned kMaxArithmeticSize = 1600;
constexpr int kFewAccesses = 32;
/// A chain of this many cycles is more than a processor can overlap with the next gang's.
constexpr unsigned kLongChain = 100;
constexpr unsigned kMaxChainSize = 800;

/// Older CUDA code relies on a warp's moving in step, and marks that with `volatile`.
bool needs_whole_subgroup(Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  return instruction.isVolatile() || (call != nullptr && call->isConvergent() && op_of(call) != Op::Barrier);
}

/// The most vectors that one loop carries from trip to trip.
unsigned most_carried(Function& entry) {
  const ValueSet own = derived_from_ids(entry);
  const DominatorTree dominators(entry);
  const LoopInfo loops(dominators);
  unsigned most = 0;
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    unsigned carried = 0;
    for (PHINode& phi : loop->getHeader()->phis()) {
      if (own.contains(&phi)) carried += divideCeil(phi.getType()->getScalarSizeInBits(), 32);
    }
    most = std::max(most, carried);
  }
  return most;
}

bool is_small(Function& entry) {
  const auto accesses = count_if(instructions(entry), [](Instruction& value) { return pointer_operand(value); });
  return entry.getInstructionCount() <= (accesses <= kFewAccesses ? kMaxArithmeticSize : kMaxDoubledSize);
}

/// Roughly, in cycles, for a vector.
unsigned latency_of(const Instruction& value) {
  if (isa<PHINode, BitCastInst>(value) || value.getType()->isPointerTy()) return 0;
  if (value.isIntDivRem() && !isa<Constant>(value.getOperand(1))) return 24;
  if (value.getOpcode() == Instruction::FDiv ||
      PatternMatch::match(&value, PatternMatch::m_Sqrt(PatternMatch::m_Value())))
    return 12;
  return value.getType()->isFloatingPointTy() ? 4 : 2;
}

/// Whether a branch's weights mark the block as rare, as for the sine of a huge angle.
bool is_rare(const BasicBlock& block) {
  const BasicBlock* before = block.getSinglePredecessor();
  SmallVector<std::uint32_t, 2> weights;
  if (before == nullptr || !extractBranchWeights(*before->getTerminator(), weights) || weights.size() != 2)
    return false;
  const unsigned side = before->getTerminator()->getSuccessor(0) == &block ? 0 : 1;
  return weights[side] < weights[1 - side];
}

/// Whether most of the work waits on the step before, as in a hash or a polynomial.
bool is_long_chain(Function& entry) {
  const ValueSet own = derived_from_ids(entry);
  DenseMap<const Value*, unsigned> ready;
  unsigned longest = 0;
  for (const BasicBlock* block : ReversePostOrderTraversal<Function*>(&entry)) {
    if (is_rare(*block)) continue;
    for (const Instruction& value : *block) {
      if (!own.contains(&value)) continue;
      unsigned start = 0;
      for (const Value* operand : value.operands()) start = std::max(start, ready.lookup(operand));
      longest = std::max(longest, ready[&value] = start + latency_of(value));
    }
  }
  return longest >= std::max(kLongChain, ready.size() * 3 / 4);
}

/// Whether each trip's address rests on what the last one loaded, and all lanes take as many, as in a binary search.
bool is_search(const Loop& loop, const ValueSet& own) {
  const BasicBlock* last = loop.getExitingBlock();
  if (last == nullptr || own.contains(last->getTerminator())) return false;
  return any_of(*loop.getHeader(), [&](Instruction& load) {
    return isa<LoadInst>(load) && own.contains(&load) && derived_from({&load}).contains(load.getOperand(0));
  });
}

/// The scalar work weighs most on short vectors. And a short loop that carries a few floats waits on each trip for the
/// last, unless it has more chains to work on.
bool wants_four_vectors(KernelForm& kernel, const VectorIsa& isa) {
  Function& entry = kernel.entry();
  const std::optional<Dim3> size = kernel.program.interface.workgroup_size;
  if (8 * most_carried(entry) > isa.registers) return false;
  if (isa.vector_bytes <= 16) return entry.getInstructionCount() <= kMaxDoubledSize;
  if (!size) return false;
  const unsigned width = 4 * isa.words();
  const bool rows_fit = size->x % width == 0 || (width % size->x == 0 && size->x >= isa.words());
  if (!rows_fit || size->volume() % width != 0) return false;
  const ValueSet own = derived_from_ids(entry);
  const DominatorTree dominators(entry);
  const LoopInfo loops(dominators);
  const auto waits = [&](const Loop* loop) {
    const auto is_float = [](const PHINode& phi) { return phi.getType()->isFloatTy(); };
    return loop->isInnermost() && (any_of(loop->getHeader()->phis(), is_float) || is_search(*loop, own));
  };
  return (entry.getInstructionCount() <= kMaxQuadrupledSize && any_of(loops.getLoopsInPreorder(), waits)) ||
         (entry.getInstructionCount() <= kMaxChainSize && is_long_chain(entry));
}

}  // namespace

bool runs_by_rows(KernelForm& kernel) {
  Function& entry = kernel.entry();
  return !kernel.program.interface.workgroup_size && !calls_to(entry, Op::LocalId).empty() &&
         calls_to(entry, Op::LocalIndex).empty() && none_of(instructions(entry), needs_whole_subgroup);
}

unsigned choose_width(KernelForm& kernel, const VectorIsa& isa) {
  Function& entry = kernel.entry();
  unsigned width = isa.words();
  if (any_of(instructions(entry), needs_whole_subgroup)) {
    width = kSubgroupSize;
  } else if (is_small(entry) && 4 * most_carried(entry) <= isa.registers) {
    // Two vectors at a time hide each other's latency, and share the scalar work.
    width *= wants_four_vectors(kernel, isa) ? 4 : 2;
  }
  const std::optional<Dim3> size = kernel.program.interface.workgroup_size;
  const bool is_tall = any_of(calls_to(entry, Op::LocalId), [](CallInst* id) { return constant_operand(*id, 0) != 0; });
  const std::uint64_t needed = size ? std::bit_ceil(size->volume()) : is_tall ? kUsualRow : kSubgroupSize;
  return std::clamp<std::uint64_t>(needed, kMinWidth, width);
}

}  // namespace lanewise::compiler::simd
