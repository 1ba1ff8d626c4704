#include "compiler/form/matrices.hpp"

#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/targets/ptx/steps.hpp"

namespace lanewise::compiler::ptx {

using namespace llvm;

Value* lower_matrix_multiply(IRBuilderBase& builder, CallInst& call) {
  // In the order of `MatrixFormat`.
  constexpr Intrinsic::ID kInstructions[] = {Intrinsic::nvvm_mma_m16n8k16_row_col_f32_f32,
                                             Intrinsic::nvvm_mma_m16n8k16_row_col_bf16,
                                             Intrinsic::nvvm_mma_m16n8k8_row_col_tf32};
  Function* instruction = Intrinsic::getOrInsertDeclaration(call.getModule(), kInstructions[constant_operand(call, 0)]);
  SmallVector<Value*> operands;
  for (const auto [operand, parameter] : zip(drop_begin(call.args()), instruction->args())) {
    operands.push_back(builder.CreateBitCast(operand, parameter.getType()));
  }
  CallInst* sums = builder.CreateCall(instruction, operands);
  sums->setConvergent();
  Value* result = PoisonValue::get(call.getType());
  for (unsigned i = 0; i < sums->getType()->getStructNumElements(); ++i) {
    result = builder.CreateInsertElement(result, builder.CreateExtractValue(sums, i), i);
  }
  return result;
}

}  // namespace lanewise::compiler::ptx
