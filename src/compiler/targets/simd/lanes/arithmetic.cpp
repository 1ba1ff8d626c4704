#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/targets/simd/lanes/driver.hpp"
#include "compiler/targets/simd/lanes/values.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

/// A double holds any two 32-bit integers' quotient closely enough to truncate it exactly.
Value* divide_as_doubles(IRBuilderBase& builder, Instruction::BinaryOps opcode, Value* a, Value* b) {
  const bool is_signed = opcode == Instruction::SDiv || opcode == Instruction::SRem;
  llvm::Type* words = a->getType()->getWithNewBitWidth(32);
  llvm::Type* doubles = a->getType()->getWithNewType(builder.getDoubleTy());
  const auto convert = [&](Value* value) {
    return builder.CreateCast(is_signed ? Instruction::SIToFP : Instruction::UIToFP,
                              builder.CreateIntCast(value, words, is_signed), doubles);
  };
  Value* dividend = convert(a);
  // The excess outweighs both roundings, so a whole quotient is reached, and is too small to reach the next.
  Value* exact =
      getSplatValue(b) != nullptr
          ? builder.CreateFMul(dividend, builder.CreateFDiv(ConstantFP::get(doubles, 1 + 0x1p-40), convert(b)))
          : builder.CreateFDiv(dividend, convert(b));
  Value* quotient =
      builder.CreateFreeze(builder.CreateCast(is_signed ? Instruction::FPToSI : Instruction::FPToUI, exact, words));
  quotient = builder.CreateIntCast(quotient, a->getType(), is_signed);
  return opcode == Instruction::SDiv || opcode == Instruction::UDiv
             ? quotient
             : builder.CreateSub(a, builder.CreateMul(quotient, b));
}

/// No vector unit divides integers, and LLVM would divide lane by lane, trapping on lanes that are switched off.
Value* divide(Gang& gang, Instruction::BinaryOps opcode, Value* a, Value* b) {
  IRBuilderBase& builder = gang.builder;
  const auto* known = isa<Constant>(b) ? dyn_cast_or_null<ConstantInt>(cast<Constant>(b)->getSplatValue()) : nullptr;
  const bool is_wide = a->getType()->getScalarSizeInBits() > 32;
  if (known != nullptr && !known->isZero() && !known->isMinusOne() && (!is_wide || known->getValue().isPowerOf2()))
    return builder.CreateBinOp(opcode, a, b);
  if (!is_wide) return divide_as_doubles(builder, opcode, a, b);

  const bool is_signed = opcode == Instruction::SDiv || opcode == Instruction::SRem;
  Value* is_large = builder.CreateIsNotNull(builder.CreateLShr(builder.CreateOr(a, b), 31));
  const auto small = [&] { return ValueList{divide_as_doubles(builder, opcode, a, b)}; };
  const auto large = [&] {
    const auto widen = [&](Value* value) {
      return builder.CreateIntCast(value, gang.vector_of(builder.getInt64Ty()), is_signed);
    };
    Value* divisor = known != nullptr
                         ? builder.getInt(is_signed ? known->getValue().sext(64) : known->getValue().zext(64))
                         : widen(b);
    Value* results = gang.for_each_lane(
        gang.mask, {widen(a), divisor}, builder.getInt64Ty(),
        [&](ArrayRef<Value*> scalars) { return builder.CreateBinOp(opcode, scalars[0], scalars[1]); });
    return ValueList{builder.CreateTrunc(results, a->getType())};
  };
  return gang.choose(builder.CreateNot(gang.any(gang.both(gang.mask, is_large))), small, large)[0];
}

/// One Newton step doubles the estimate's bits. At zero and infinity the step gives NaN, and the estimate is exact.
Value* refined_rsqrt(Gang& gang, Value* x) {
  IRBuilderBase& builder = gang.builder;
  Value* estimate = gang.isa.estimate_rsqrt(builder, x);
  Value* root = builder.CreateFMul(x, estimate);
  Value* error = builder.CreateFMA(builder.CreateFNeg(root), estimate, ConstantFP::get(x->getType(), 1));
  Value* refined = builder.CreateFMA(error, builder.CreateFMul(estimate, ConstantFP::get(x->getType(), 0.5)), estimate);
  return builder.CreateSelect(builder.CreateFCmpORD(error, error), refined, estimate);
}

Value* rsqrt(Gang& gang, Value* x) {
  const unsigned step = gang.isa.words();
  if (gang.isa.estimate_rsqrt == nullptr || x->getType() != gang.vector_of(gang.builder.getFloatTy()) ||
      gang.width < step)
    return gang.builder.CreateFDiv(ConstantFP::get(x->getType(), 1),
                                   gang.builder.CreateUnaryIntrinsic(Intrinsic::sqrt, x));
  ValueList parts;
  for (unsigned first = 0; first < gang.width; first += step)
    parts.push_back(refined_rsqrt(gang, gang.slice(x, first, step)));
  return gang.concatenate(parts);
}

/// The routine is long, and all in 64-bit integers, which such processors barely vectorize. So each lane calls it.
Value* call_software_fma(Gang& gang, ArrayRef<Value*> operands) {
  IRBuilderBase& builder = gang.builder;
  llvm::Type* real = builder.getDoubleTy();
  const FunctionCallee routine =
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(kSoftwareFma, real, real, real, real);
  const auto call = [&](ArrayRef<Value*> scalars) -> Value* { return builder.CreateCall(routine, scalars); };
  return operands[0]->getType()->isVectorTy() ? gang.for_each_lane(gang.mask, operands, real, call) : call(operands);
}

}  // namespace

Value* rebuild(Gang& gang, Instruction& operation, ArrayRef<Value*> operands) {
  IRBuilderBase& builder = gang.builder;
  const bool is_vector = any_of(operands, [](Value* operand) { return operand->getType()->isVectorTy(); });
  llvm::Type* type = is_vector ? gang.vector_of(operation.getType()) : operation.getType();
  const IRBuilderBase::FastMathFlagGuard restore(builder);
  if (isa<FPMathOperator>(operation)) builder.setFastMathFlags(operation.getFastMathFlags());

  if (auto* binary = dyn_cast<BinaryOperator>(&operation)) {
    if (is_vector && binary->isIntDivRem()) return divide(gang, binary->getOpcode(), operands[0], operands[1]);
    return builder.CreateBinOp(binary->getOpcode(), operands[0], operands[1]);
  }
  if (auto* conversion = dyn_cast<CastInst>(&operation))
    return builder.CreateCast(conversion->getOpcode(), operands[0], type);
  if (auto* test = dyn_cast<CmpInst>(&operation))
    return builder.CreateCmp(test->getPredicate(), operands[0], operands[1]);
  if (isa<SelectInst>(operation)) return builder.CreateSelect(operands[0], operands[1], operands[2]);
  if (isa<UnaryOperator>(operation)) return builder.CreateFNeg(operands[0]);
  // An exchange stands for the old value that it read.
  if (isa<ExtractValueInst, FreezeInst>(operation)) return operands[0];
  if (math_of(&operation) == Math::rsqrt) return rsqrt(gang, operands[0]);
  auto* call = dyn_cast<IntrinsicInst>(&operation);
  if (call == nullptr || (is_vector && !isTriviallyVectorizable(call->getIntrinsicID()))) {
    const StringRef name =
        isa<CallInst>(operation) ? cast<CallInst>(operation).getCalledOperand()->getName() : operation.getOpcodeName();
    fail(ErrorKind::Unsupported, "the CPU has no vector form of {}", name.str());
  }
  if (call->getIntrinsicID() == Intrinsic::fma && call->getType()->isDoubleTy() && !gang.isa.fused_multiply_add)
    return call_software_fma(gang, operands);
  return builder.CreateIntrinsic(type, call->getIntrinsicID(), operands);
}

}  // namespace lanewise::compiler::simd
