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

/// The scalar work weighs most on short vectors. And a short loop that carries a few floats waits on each trip for the
/// last, unless it has more chains to work on.
bool wants_four_vectors(KernelForm& kernel, const VectorIsa& isa) {
  Function& entry = kernel.entry();
  const std::optional<Dim3> size = kernel.program.interface.workgroup_size;
  if (8 * most_carried(entry) > isa.registers) return false;
  if (isa.vector_bytes <= 16) return true;
  if (!size || entry.getInstructionCount() > kMaxQuadrupledSize) return false;
  const unsigned width = 4 * isa.words();
  const bool rows_fit = size->x % width == 0 || (width % size->x == 0 && size->x >= isa.words());
  if (!rows_fit || size->volume() % width != 0) return false;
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
  } else if (entry.getInstructionCount() <= kMaxDoubledSize && 4 * most_carried(entry) <= isa.registers) {
    // Two vectors at a time hide each other's latency, and share the scalar work.
    width *= wants_four_vectors(kernel, isa) ? 4 : 2;
  }
  const std::optional<Dim3> size = kernel.program.interface.workgroup_size;
  const bool is_tall = any_of(calls_to(entry, Op::LocalId), [](CallInst* id) { return constant_operand(*id, 0) != 0; });
  const std::uint64_t needed = size ? std::bit_ceil(size->volume()) : is_tall ? kUsualRow : kSubgroupSize;
  return std::clamp<std::uint64_t>(needed, kMinWidth, width);
}

}  // namespace lanewise::compiler::simd
