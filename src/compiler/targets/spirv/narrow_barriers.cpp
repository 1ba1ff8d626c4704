// `__syncthreads` orders buffers too, which costs a Vulkan driver a fence. Most kernels only read buffers before their
// barriers, and write others after the last.
#include "compiler/targets/spirv/steps.hpp"

namespace lanewise::compiler::spirv {
namespace {

using namespace llvm;

enum Access : unsigned { kRead = 1, kWrite = 2 };

unsigned access_of(Instruction& instruction) {
  const Use* pointer = pointer_operand(instruction);
  if (pointer == nullptr || space_of(*pointer) != kBuffer || is_steady(instruction)) return 0;
  return isa<LoadInst>(instruction) ? kRead : kWrite;
}

/// The kinds of buffer access that can come before each barrier, walking `code` of each block and then `next` of it.
template <typename Code, typename Next>
DenseMap<Instruction*, unsigned> accesses_reaching(Function& entry, Code code, Next next) {
  DenseMap<Instruction*, unsigned> at_barrier;
  DenseMap<BasicBlock*, unsigned> at_start;
  for (SmallVector<BasicBlock*> work(make_pointer_range(entry)); !work.empty();) {
    BasicBlock* block = work.pop_back_val();
    unsigned seen = at_start.lookup(block);
    for (Instruction& instruction : code(*block)) {
      seen |= access_of(instruction);
      if (op_of(&instruction) == Op::Barrier) at_barrier[&instruction] = seen;
    }
    for (BasicBlock* other : next(block)) {
      if ((seen & ~at_start[other]) != 0) work.push_back(other);
      at_start[other] |= seen;
    }
  }
  return at_barrier;
}

}  // namespace

void narrow_barriers(KernelForm& kernel) {
  const std::vector<CallInst*> barriers = calls_to(kernel.entry(), Op::Barrier);
  if (barriers.empty()) return;
  const auto before = accesses_reaching(
      kernel.entry(), [](BasicBlock& block) { return make_range(block.begin(), block.end()); },
      [](BasicBlock* block) { return successors(block); });
  const auto after = accesses_reaching(
      kernel.entry(), [](BasicBlock& block) { return reverse(block); },
      [](BasicBlock* block) { return predecessors(block); });
  for (CallInst* barrier : barriers) {
    const unsigned earlier = before.lookup(barrier);
    const unsigned later = after.lookup(barrier);
    if (earlier != 0 && later != 0 && ((earlier | later) & kWrite) != 0) continue;
    barrier->setArgOperand(0, IRBuilder<>(barrier).getInt32(constant_operand(*barrier, 0) & ~kBufferMemory));
  }
}

}  // namespace lanewise::compiler::spirv
