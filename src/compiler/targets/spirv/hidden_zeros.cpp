// Two remedies for lavapipe, which rest on a zero that it cannot see through.
#include <llvm/IR/PatternMatch.h>

#include "compiler/targets/spirv/steps.hpp"

namespace lanewise::compiler::spirv {

using namespace llvm;

namespace {

/// The driver does not know that no grid is this tall.
Value* hidden_zero(IRBuilder<>& builder) { return builder.CreateLShr(emit_at(builder, Op::GridSize, 1), 31); }

}  // namespace

void hide_zeros(KernelForm& kernel) {
  for (BinaryOperator* operation : all_of_kind<BinaryOperator>(kernel.entry())) {
    for (Use& operand : operation->operands()) {
      if (!PatternMatch::match(operand.get(), PatternMatch::m_PosZeroFP())) continue;
      IRBuilder<> builder(operation);
      operand.set(builder.CreateUIToFP(hidden_zero(builder), operand->getType()));
    }
  }
}

void vary_addresses(KernelForm& kernel) {
  BasicBlock& start = kernel.entry().front();
  Value* zero = nullptr;
  for (LoadInst* load : all_of_kind<LoadInst>(kernel.entry())) {
    auto* element =
        space_of(load->getPointerOperand()) != kBuffer ? cast<CallInst>(load->getPointerOperand()) : nullptr;
    if (load->getParent() == &start || (element != nullptr && isa<Constant>(element->getArgOperand(1)))) continue;
    IRBuilder<> builder(start.getTerminator());
    if (zero == nullptr) zero = builder.CreateAnd(hidden_zero(builder), emit(builder, Op::LaneId));
    builder.SetInsertPoint(load);
    if (element == nullptr) {
      load->setOperand(0,
                       builder.CreatePtrAdd(load->getPointerOperand(), builder.CreateZExt(zero, builder.getInt64Ty())));
    } else {
      Instruction* varied = element->clone();
      varied->setOperand(1, builder.CreateOr(element->getArgOperand(1), zero));
      load->setOperand(0, builder.Insert(varied));
    }
  }
}

}  // namespace lanewise::compiler::spirv
