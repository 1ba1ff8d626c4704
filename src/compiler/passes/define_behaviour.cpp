#include <llvm/IR/Constants.h>

#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

/// As NVIDIA hardware does it: a count of the width or more shifts every bit out.
void define_shift(BinaryOperator& shift) {
  IRBuilder<> builder(&shift);
  Value* count = shift.getOperand(1);
  llvm::Type* type = shift.getType();
  Constant* last = ConstantInt::get(type, type->getScalarSizeInBits() - 1);
  Value* fits = builder.CreateICmpULE(count, last);
  if (auto* known = dyn_cast<Constant>(fits); known != nullptr && known->isAllOnesValue()) return;
  if (shift.getOpcode() == Instruction::AShr) {
    shift.setOperand(1, builder.CreateSelect(fits, count, last));
    return;
  }
  Value* shifted = builder.CreateBinOp(shift.getOpcode(), shift.getOperand(0), count);
  replace(shift, builder.CreateSelect(fits, shifted, Constant::getNullValue(type)));
}

/// Divides by one instead of by zero, and instead of by -1 where the quotient would overflow.
void define_division(BinaryOperator& division) {
  Value* divisor = division.getOperand(1);
  if (auto* known = dyn_cast<ConstantInt>(divisor); known != nullptr && !known->isZero() && !known->isMinusOne())
    return;
  IRBuilder<> builder(&division);
  llvm::Type* type = division.getType();
  Value* unsafe = builder.CreateIsNull(divisor);
  // The site is numbered after inlining, when the user's line is known.
  emit(builder, Op::Report, {type->isVectorTy() ? builder.CreateOrReduce(unsafe) : unsafe, builder.getInt32(0)});
  if (division.getOpcode() == Instruction::SDiv || division.getOpcode() == Instruction::SRem) {
    Constant* lowest = ConstantInt::get(type, APInt::getSignedMinValue(type->getScalarSizeInBits()));
    Value* overflows = builder.CreateAnd(builder.CreateICmpEQ(division.getOperand(0), lowest),
                                         builder.CreateICmpEQ(divisor, Constant::getAllOnesValue(type)));
    unsafe = builder.CreateOr(unsafe, overflows);
  }
  division.setOperand(1, builder.CreateSelect(unsafe, ConstantInt::get(type, 1), divisor));
}

/// As PTX's `cvt.rzi`: saturates at 32 or 64 bits. NaN gives 0 between 32-bit types, and otherwise the top bit.
void define_conversion(CastInst& cast) {
  IRBuilder<> builder(&cast);
  Value* real = cast.getOperand(0);
  const unsigned bits = std::max(32U, cast.getType()->getScalarSizeInBits());
  llvm::Type* wide = cast.getType()->getWithNewBitWidth(bits);
  const Intrinsic::ID id = isa<FPToSIInst>(cast) ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat;
  Value* whole = builder.CreateIntrinsic(id, {wide, real->getType()}, {real});
  if (bits > 32 || real->getType()->getScalarType()->isDoubleTy()) {
    whole = builder.CreateSelect(builder.CreateFCmpUNO(real, real), ConstantInt::get(wide, APInt::getSignMask(bits)),
                                 whole);
  }
  replace(cast, builder.CreateTrunc(whole, cast.getType()));
}

void define_intrinsic(IntrinsicInst& call) {
  IRBuilder<> builder(&call);
  switch (call.getIntrinsicID()) {
    case Intrinsic::ctlz:
    case Intrinsic::cttz:
    case Intrinsic::abs:
      call.setArgOperand(1, builder.getFalse());
      break;
    case Intrinsic::fmuladd:
      replace(call, builder.CreateFAdd(builder.CreateFMul(call.getArgOperand(0), call.getArgOperand(1)),
                                       call.getArgOperand(2)));
      break;
    case Intrinsic::expect:
    case Intrinsic::expect_with_probability:
      replace(call, call.getArgOperand(0));
      break;
    case Intrinsic::is_constant:
      replace(call, builder.getFalse());
      break;
    case Intrinsic::trap:
    case Intrinsic::debugtrap:
      emit(builder, Op::Fail,
           {builder.getInt32(static_cast<unsigned>(FaultKind::Trap)), ConstantPointerNull::get(builder.getPtrTy())});
      call.eraseFromParent();
      break;
    // A wrong assumption would let the optimizer remove a check.
    case Intrinsic::assume:
    case Intrinsic::lifetime_start:
    case Intrinsic::lifetime_end:
    case Intrinsic::experimental_noalias_scope_decl:
      call.eraseFromParent();
      break;
    default:
      break;
  }
}

/// Control that runs off the end of a function returns zero.
void define_unreachable(UnreachableInst& end) {
  if (auto* before = dyn_cast_or_null<CallInst>(end.getPrevNode())) {
    if (before->doesNotReturn() || op_of(before) == Op::Fail) return;
  }
  llvm::Type* type = end.getFunction()->getReturnType();
  IRBuilder<>(&end).Insert(
      ReturnInst::Create(end.getContext(), type->isVoidTy() ? nullptr : Constant::getNullValue(type)));
  end.eraseFromParent();
}

/// Keeps only what calls need in order to be inlined.
AttributeList without_promises(LLVMContext& context, AttributeList attributes, unsigned parameters) {
  AttributeList kept;
  for (unsigned i = 0; i < parameters; ++i) {
    if (!attributes.hasParamAttr(i, Attribute::ByVal)) continue;
    kept = kept.addParamAttribute(context, i, attributes.getParamAttr(i, Attribute::ByVal));
    if (attributes.hasParamAttr(i, Attribute::Alignment)) {
      kept = kept.addParamAttribute(context, i, attributes.getParamAttr(i, Attribute::Alignment));
    }
  }
  return kept;
}

void drop_promise_of_progress(Instruction& branch) {
  MDNode* loop = branch.getMetadata(LLVMContext::MD_loop);
  if (loop == nullptr) return;
  for (unsigned i = 1; i < loop->getNumOperands(); ++i) {
    auto* property = dyn_cast_or_null<MDTuple>(loop->getOperand(i));
    auto* name =
        property != nullptr && property->getNumOperands() > 0 ? dyn_cast<MDString>(property->getOperand(0)) : nullptr;
    if (name != nullptr && name->getString() == "llvm.loop.mustprogress") {
      loop->replaceOperandWith(i, MDNode::get(loop->getContext(), MDString::get(loop->getContext(), "lw.loop")));
    }
  }
}

void define_instruction(Instruction& instruction) {
  instruction.dropPoisonGeneratingAnnotations();
  instruction.dropUnknownNonDebugMetadata({LLVMContext::MD_loop, LLVMContext::MD_nontemporal});
  if (instruction.isShift()) {
    define_shift(cast<BinaryOperator>(instruction));
  } else if (instruction.isIntDivRem()) {
    define_division(cast<BinaryOperator>(instruction));
  } else if (isa<FPToSIInst, FPToUIInst>(instruction)) {
    define_conversion(cast<CastInst>(instruction));
  } else if (auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction)) {
    define_intrinsic(*intrinsic);
  } else if (auto* call = dyn_cast<CallInst>(&instruction); call != nullptr && !call->isInlineAsm()) {
    call->setAttributes(without_promises(call->getContext(), call->getAttributes(), call->arg_size()));
  } else if (instruction.isTerminator()) {
    drop_promise_of_progress(instruction);
  }
}

}  // namespace

void define_behaviour(KernelForm& kernel) {
  // LLVM would fold a load from a table to poison where the index is out of range.
  for (GlobalVariable& global : kernel.module->globals()) global.setExternallyInitialized(true);
  if (kernel.program.interface.language != Language::Cuda) return;

  constexpr StringLiteral kDone = "lw.defined";
  for (Function& function : *kernel.module) {
    if (function.isDeclaration() || function.hasFnAttribute(kDone)) continue;
    for (UnreachableInst* end : all_of_kind<UnreachableInst>(function)) define_unreachable(*end);
    function.setAttributes(without_promises(*kernel.context, function.getAttributes(), function.arg_size()));
    function.addFnAttr(Attribute::NullPointerIsValid);
    function.addFnAttr(kDone);
    for (Instruction* instruction : all_of_kind<Instruction>(function)) define_instruction(*instruction);
  }
}

}  // namespace lanewise::compiler
