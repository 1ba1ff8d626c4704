#include <llvm/IR/Operator.h>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/wasm/steps.hpp"

namespace lanewise::compiler::wasm {
namespace {

using namespace llvm;

Value* addresses_of(IRBuilderBase& builder, Value* pointers, const DataLayout& layout) {
  llvm::Type* words = pointers->getType()->getWithNewType(builder.getInt32Ty());
  auto* step = dyn_cast<GEPOperator>(pointers);
  if (step == nullptr || step->getNumIndices() != 1 || step->getPointerOperandType()->isVectorTy())
    return builder.CreatePtrToInt(pointers, words);
  Value* start = builder.CreatePtrToInt(step->getPointerOperand(), builder.getInt32Ty());
  Value* offsets = builder.CreateMul(builder.CreateSExtOrTrunc(step->getOperand(1), words),
                                     ConstantInt::get(words, layout.getTypeAllocSize(step->getSourceElementType())));
  return builder.CreateAdd(builder.CreateVectorSplat(cast<VectorType>(words)->getElementCount(), start), offsets);
}

/// A lane that is switched off reads address 0, which holds zeros, so no lane needs a branch.
void expand_gather(IntrinsicInst& gather) {
  IRBuilder<> builder(&gather);
  auto* type = cast<FixedVectorType>(gather.getType());
  Value* addresses = addresses_of(builder, gather.getArgOperand(0), gather.getDataLayout());
  addresses = builder.CreateAnd(addresses, builder.CreateSExt(gather.getArgOperand(1), addresses->getType()));
  // Only integers can be loaded into a lane with one instruction.
  llvm::Type* element = builder.getIntNTy(type->getScalarSizeInBits());
  Value* result = Constant::getNullValue(type->getWithNewType(element));
  for (unsigned lane = 0; lane < type->getNumElements(); ++lane) {
    Value* pointer = builder.CreateIntToPtr(builder.CreateExtractElement(addresses, lane), builder.getPtrTy());
    result = builder.CreateInsertElement(result, builder.CreateAlignedLoad(element, pointer, Align(1)), lane);
  }
  replace(gather, builder.CreateBitCast(result, type));
}

}  // namespace

void expand_gathers(KernelForm& kernel) {
  for (Function& function : *kernel.module) {
    function.addFnAttr(Attribute::NullPointerIsValid);
    for (IntrinsicInst* call : all_of_kind<IntrinsicInst>(function)) {
      if (call->getIntrinsicID() == Intrinsic::masked_gather) expand_gather(*call);
    }
  }
}

}  // namespace lanewise::compiler::wasm
