#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/math/library.hpp"
#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

/// The same operation in the kernel form's words, or null if it is in them already.
Value* respell(IRBuilderBase& builder, IntrinsicInst& call, const MathSupport& support) {
  const auto operand = [&](unsigned index) { return call.getArgOperand(index); };
  switch (call.getIntrinsicID()) {
    case Intrinsic::fmuladd:
      if (support.fuses(*call.getType())) return builder.CreateFMA(operand(0), operand(1), operand(2));
      return builder.CreateFAdd(builder.CreateFMul(operand(0), operand(1)), operand(2));
    case Intrinsic::minimumnum:
      return builder.CreateMinNum(operand(0), operand(1));
    case Intrinsic::maximumnum:
      return builder.CreateMaxNum(operand(0), operand(1));
    case Intrinsic::rint:
      return builder.CreateUnaryIntrinsic(Intrinsic::roundeven, operand(0));
    default:
      return nullptr;
  }
}

/// An address in a table, as a byte offset that no argument, NaN included, can take out of range.
Value* table_address(IRBuilderBase& builder, GetElementPtrInst& address) {
  const DataLayout& layout = address.getDataLayout();
  Value* offset = emitGEPOffset(&builder, layout, &address, /*NoAssumptions=*/true);
  if (const auto* table = dyn_cast<GlobalVariable>(address.getPointerOperand())) {
    const std::uint64_t last =
        layout.getTypeAllocSize(table->getValueType()) - layout.getTypeAllocSize(address.getResultElementType());
    Value* narrow = builder.CreateTrunc(offset, builder.getInt32Ty());
    offset = builder.CreateZExt(builder.CreateBinaryIntrinsic(Intrinsic::umin, narrow, builder.getInt32(last)),
                                offset->getType());
  }
  return builder.CreatePtrAdd(address.getPointerOperand(), offset);
}

void make_tables_bytes(Module& module) {
  for (GlobalVariable& table : module.globals()) {
    const auto* array = dyn_cast<ArrayType>(table.getValueType());
    if (!table.isConstant() || array == nullptr || array->getElementType()->isIntegerTy(8)) continue;
    table.setAlignment(module.getDataLayout().getPreferredAlign(&table));
    table.replaceInitializer(ReadByteArrayFromGlobal(&table, 0));
  }
}

}  // namespace

void adopt_routine(Function& routine, const MathSupport& support) {
  routine.setAttributes({});
  routine.setCallingConv(CallingConv::C);
  for (Instruction& instruction : make_early_inc_range(instructions(routine))) {
    // Routines compute every case and select one, so the others' operands may be anything.
    instruction.dropPoisonGeneratingAnnotations();
    instruction.dropUnknownNonDebugMetadata({LLVMContext::MD_loop, LLVMContext::MD_prof});
    if (isa<FPMathOperator>(instruction)) instruction.copyFastMathFlags(FastMathFlags());

    IRBuilder<> builder(&instruction);
    Value* replacement = nullptr;
    if (isa<AssumeInst>(instruction)) {
      instruction.eraseFromParent();
    } else if (auto* call = dyn_cast<IntrinsicInst>(&instruction)) {
      call->setAttributes({});
      replacement = respell(builder, *call, support);
    } else if (auto* address = dyn_cast<GetElementPtrInst>(&instruction)) {
      replacement = table_address(builder, *address);
    } else if (isa<FPToSIInst, FPToUIInst>(instruction)) {
      replacement = builder.CreateFreeze(builder.Insert(instruction.clone()));
    }
    if (replacement != nullptr) replace(instruction, replacement);
  }
  make_tables_bytes(*routine.getParent());
}

}  // namespace lanewise::compiler
