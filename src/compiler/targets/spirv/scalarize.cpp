// Every Vulkan driver computes in scalars, so vectors would only multiply the cases that the later passes must handle.
#include <numeric>

#include "compiler/targets/spirv/steps.hpp"

namespace lanewise::compiler::spirv {
namespace {

using namespace llvm;

bool has_vector(const Instruction& instruction) {
  return instruction.getType()->isVectorTy() ||
         any_of(instruction.operands(), [](const Value* operand) { return operand->getType()->isVectorTy(); });
}

}  // namespace

void scalarize(KernelForm& kernel) {
  Function& entry = kernel.entry();
  if (none_of(instructions(entry), has_vector)) return;
  // LLVM's pass leaves the casts that change the number of elements.
  for (BitCastInst* cast : all_of_kind<BitCastInst>(entry)) {
    if (!has_vector(*cast)) continue;
    IRBuilder<> builder(cast);
    const unsigned width = std::gcd(cast->getSrcTy()->getScalarSizeInBits(), cast->getDestTy()->getScalarSizeInBits());
    replace(*cast, from_parts(builder, to_parts(builder, cast->getOperand(0), width), cast->getDestTy()));
  }
  run_llvm_passes(entry, "expand-reductions,scalarizer,instsimplify,dce");
}

}  // namespace lanewise::compiler::spirv
