#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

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
/// A chain of this many operations is more than a processor can overlap with the next gang's.
constexpr unsigned kLongChain = 128;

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

/// Whether most of a block's work waits on the step before, as in a hash.
bool is_long_chain(const BasicBlock& block) {
  DenseMap<const Value*, unsigned> depths;
  unsigned longest = 0;
  for (const Instruction& value : make_range(block.getFirstNonPHIIt(), block.end())) {
    unsigned depth = 0;
    for (const Value* operand : value.operands()) depth = std::max(depth, depths.lookup(operand));
    longest = std::max(longest, depths[&value] = depth + 1);
  }
  return longest >= kLongChain && 2 * longest >= block.size();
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
  if (any_of(entry, is_long_chain)) return true;
  if (entry.getInstructionCount() > kMaxQuadrupledSize) return false;
  const DominatorTree dominators(entry);
  const LoopInfo loops(dominators);
  return any_of(loops.getLoopsInPreorder(), [](const Loop* loop) {
    return loop->isInnermost() &&
           any_of(loop->getHeader()->phis(), [](const PHINode& phi) { return phi.getType()->isFloatTy(); });
  });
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
