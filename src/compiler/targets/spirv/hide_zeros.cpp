#include <llvm/IR/PatternMatch.h>

#include "compiler/targets/spirv/steps.hpp"

namespace lanewise::compiler::spirv {

using namespace llvm;

void hide_zeros(KernelForm& kernel) {
  for (BinaryOperator* operation : all_of_kind<BinaryOperator>(kernel.entry())) {
    for (Use& operand : operation->operands()) {
      if (!PatternMatch::match(operand.get(), PatternMatch::m_PosZeroFP())) continue;
      IRBuilder<> builder(operation);
      // The driver does not know that no grid is this tall.
      operand.set(builder.CreateUIToFP(builder.CreateLShr(emit_at(builder, Op::GridSize, 1), 31), operand->getType()));
    }
  }
}

}  // namespace lanewise::compiler::spirv
