#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/wasm/steps.hpp"

namespace lanewise::compiler::wasm {
namespace {

using namespace llvm;

/// Doubles' math, with its software multiply-adds, makes blocks fifty times as long as this.
constexpr unsigned kMaxBlockSize = 400;

}  // namespace

/// LLVM would join blocks again, so each ends in a test that always passes, and that an engine makes only once.
void split_long_blocks(KernelForm& kernel) {
  for (Function& function : *kernel.module) {
    const BasicBlock* block = nullptr;
    unsigned size = 0;
    for (Instruction* value : all_of_kind<Instruction>(function)) {
      if (value->getParent() != std::exchange(block, value->getParent())) size = 0;
      if (isa<PHINode, AllocaInst>(value) || ++size < kMaxBlockSize) continue;
      Value* has_no_launch = IRBuilder<>(value).CreateIsNull(function.getArg(0));
      IRBuilder<>(SplitBlockAndInsertIfThen(has_no_launch, value, true)).CreateIntrinsic(Intrinsic::trap, {});
    }
  }
}

}  // namespace lanewise::compiler::wasm
