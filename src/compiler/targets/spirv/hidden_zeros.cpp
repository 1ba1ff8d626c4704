// Two remedies for lavapipe, which rest on a zero that it cannot see through.
#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/arguments_in_place.hpp"
#include "compiler/targets/spirv/steps.hpp"

namespace lanewise::compiler::spirv {

using namespace llvm;

namespace {

/// The driver does not know that no grid is this tall.
Value* hidden_zero(IRBuilder<>& builder) { return builder.CreateLShr(emit_at(builder, Op::GridSize, 1), 31); }

/// Such an address is in range whichever way a branch goes.
bool is_fixed(Value* pointer, const DataLayout& layout) {
  if (space_of(pointer) != kBuffer) return isa<Constant>(cast<CallInst>(pointer)->getArgOperand(1));
  APInt offset(64, 0);
  const CallInst* base = as_op(pointer->stripAndAccumulateConstantOffsets(layout, offset, true), Op::Argument);
  return base != nullptr && constant_operand(*base, 0) == kBlockAddress;
}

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
    Value* pointer = load->getPointerOperand();
    if (load->getParent() == &start || is_fixed(pointer, load->getDataLayout())) continue;
    IRBuilder<> builder(start.getTerminator());
    if (zero == nullptr) zero = builder.CreateAnd(hidden_zero(builder), emit(builder, Op::LaneId));
    builder.SetInsertPoint(load);
    if (space_of(pointer) == kBuffer) {
      load->setOperand(0, builder.CreatePtrAdd(pointer, builder.CreateZExt(zero, builder.getInt64Ty())));
    } else {
      Instruction* element = cast<CallInst>(pointer)->clone();
      element->setOperand(1, builder.CreateOr(element->getOperand(1), zero));
      load->setOperand(0, builder.Insert(element));
    }
  }
}

}  // namespace lanewise::compiler::spirv
