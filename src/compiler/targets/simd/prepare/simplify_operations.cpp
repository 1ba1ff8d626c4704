#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/IntegerDivision.h>
#include <cmath>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/prepare/prepare.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

Value* local_id(IRBuilderBase& builder, unsigned axis, std::optional<Dim3> size) {
  const auto extent = [&](unsigned of) -> Value* {
    if (size) return builder.getInt32((*size)[of]);
    return emit_at(builder, Op::GroupSize, of);
  };
  CallInst* index = emit(builder, Op::LocalIndex);
  // This holds in the lanes that only fill up the last gang too.
  if (size) index->addRangeRetAttr(ConstantRange(APInt(32, 0), APInt(32, alignTo(size->volume(), kMaxWidth))));
  Value* id = index;
  bool is_outermost = true;
  for (unsigned other = 0; other < 3; ++other) {
    if (size && (*size)[other] == 1) continue;
    if (other < axis) id = builder.CreateUDiv(id, extent(other));
    if (other > axis) is_outermost = false;
  }
  return is_outermost ? id : builder.CreateURem(id, extent(axis));
}

/// Rounds to f32 so that rounding the result to f16 is the same as rounding once: an inexact result is made odd.
Value* double_to_half(IRBuilderBase& builder, Value* value) {
  llvm::Type* type = value->getType();
  llvm::Type* words = type->getWithNewType(builder.getInt32Ty());
  Value* rounded = builder.CreateFPTrunc(value, type->getWithNewType(builder.getFloatTy()));
  Value* exact = builder.CreateUnaryIntrinsic(Intrinsic::fabs, value);
  Value* back = builder.CreateUnaryIntrinsic(Intrinsic::fabs, builder.CreateFPExt(rounded, type));
  Value* truncated = builder.CreateSub(builder.CreateBitCast(rounded, words),
                                       builder.CreateZExt(builder.CreateFCmpOGT(back, exact), words));
  Value* odd = builder.CreateOr(truncated, builder.CreateZExt(builder.CreateFCmpONE(back, exact), words));
  return builder.CreateFPTrunc(builder.CreateBitCast(odd, rounded->getType()),
                               type->getWithNewType(builder.getHalfTy()));
}

Value* to_double(IRBuilderBase& builder, Value* half) {
  llvm::Type* type = half->getType();
  return builder.CreateFPExt(builder.CreateFPExt(half, type->getWithNewType(builder.getFloatTy())),
                             type->getWithNewType(builder.getDoubleTy()));
}

/// LLVM would take a vector of these apart.
Value* saturating_conversion(IRBuilderBase& builder, Value* value, llvm::Type* type, bool is_signed) {
  if (value->getType()->getScalarType()->isHalfTy())
    value = builder.CreateFPExt(value, value->getType()->getWithNewType(builder.getFloatTy()));
  const unsigned bits = type->getScalarSizeInBits();
  const double limit = std::ldexp(1.0, static_cast<int>(is_signed ? bits - 1 : bits));
  Value* lowest = ConstantFP::get(value->getType(), is_signed ? -limit : 0);
  Value* raised = builder.CreateSelect(builder.CreateFCmpOGT(value, lowest), value, lowest);
  Value* result = builder.CreateSelect(
      builder.CreateFCmpOGE(value, ConstantFP::get(value->getType(), limit)),
      ConstantInt::get(type, is_signed ? APInt::getSignedMaxValue(bits) : APInt::getMaxValue(bits)),
      is_signed ? builder.CreateFPToSI(raised, type) : builder.CreateFPToUI(raised, type));
  return is_signed ? builder.CreateSelect(builder.CreateFCmpORD(value, value), result, Constant::getNullValue(type))
                   : result;
}

Value* field_of(IRBuilderBase& builder, Value* pair, unsigned field) {
  if (auto* swap = dyn_cast<AtomicCmpXchgInst>(pair)) {
    Value* old = IRBuilder<>(swap->getNextNode()).CreateExtractValue(swap, 0);
    return field == 0 ? old : builder.CreateICmpEQ(old, swap->getCompareOperand());
  }
  auto* checked = dyn_cast<WithOverflowInst>(pair);
  if (checked == nullptr) return nullptr;
  Value* result = builder.CreateBinOp(checked->getBinaryOp(), checked->getLHS(), checked->getRHS());
  if (field == 0) return result;
  const auto wide = [&](Value* value) {
    return builder.CreateIntCast(value, value->getType()->getExtendedType(), checked->isSigned());
  };
  Value* left = wide(checked->getLHS());
  Value* exact = builder.CreateBinOp(checked->getBinaryOp(), left, wide(checked->getRHS()));
  return builder.CreateICmpNE(exact, wide(result));
}

Value* simpler_intrinsic(IRBuilderBase& builder, IntrinsicInst& call) {
  const Intrinsic::ID id = call.getIntrinsicID();
  if (id == Intrinsic::fptosi_sat || id == Intrinsic::fptoui_sat)
    return saturating_conversion(builder, call.getArgOperand(0), call.getType(), id == Intrinsic::fptosi_sat);
  // These are how the optimizer spells the edges of an index, and shapes know only the plain forms.
  Value* first = call.arg_size() != 0 ? call.getArgOperand(0) : nullptr;
  if (id == Intrinsic::usub_sat)
    return builder.CreateSub(builder.CreateBinaryIntrinsic(Intrinsic::umax, first, call.getArgOperand(1)),
                             call.getArgOperand(1));
  if (id == Intrinsic::abs) return builder.CreateSelect(builder.CreateIsNeg(first), builder.CreateNeg(first), first);
  if (id != Intrinsic::fma || !call.getType()->getScalarType()->isHalfTy()) return nullptr;
  SmallVector<Value*, 3> wide;
  for (Value* operand : call.args()) wide.push_back(to_double(builder, operand));
  return double_to_half(builder, builder.CreateFAdd(builder.CreateFMul(wide[0], wide[1]), wide[2]));
}

/// The optimizer trims from a mask the low bits that are zero anyway, and so hides that it takes a remainder.
Value* with_whole_mask(IRBuilderBase& builder, Instruction& value) {
  const auto* mask = dyn_cast<ConstantInt>(value.getOperand(1));
  if (mask == nullptr || !mask->getValue().isShiftedMask() || mask->getValue().isMask() || mask->isNegative())
    return nullptr;
  const unsigned zeros = computeKnownBits(value.getOperand(0), value.getDataLayout()).countMinTrailingZeros();
  if (zeros < mask->getValue().countr_zero()) return nullptr;
  return builder.CreateAnd(value.getOperand(0), mask->getValue() | (mask->getValue() - 1));
}

/// What replaces the instruction, or null.
Value* simpler(IRBuilderBase& builder, Instruction& value) {
  if (auto* call = dyn_cast<IntrinsicInst>(&value)) return simpler_intrinsic(builder, *call);
  if (value.getOpcode() == Instruction::And) return with_whole_mask(builder, value);
  if (auto* field = dyn_cast<ExtractValueInst>(&value))
    return field_of(builder, field->getAggregateOperand(), field->getIndices()[0]);
  if (auto* join = dyn_cast<PossiblyDisjointInst>(&value); join != nullptr && join->isDisjoint())
    return builder.CreateAdd(value.getOperand(0), value.getOperand(1));
  if (isa<FPTruncInst>(value) && value.getType()->getScalarType()->isHalfTy() &&
      value.getOperand(0)->getType()->getScalarType()->isDoubleTy())
    return double_to_half(builder, value.getOperand(0));
  if (isa<FreezeInst>(value) || op_of(&value) == Op::Opaque) return value.getOperand(0);
  if (math_of(&value) == Math::fast_sqrt) return builder.CreateUnaryIntrinsic(Intrinsic::sqrt, value.getOperand(0));
  if (math_of(&value) == Math::fast_divide) return builder.CreateFDiv(value.getOperand(0), value.getOperand(1));
  return nullptr;
}

void expand_wide_divisions(Function& entry) {
  for (BinaryOperator* value : all_of_kind<BinaryOperator>(entry)) {
    if (!value->isIntDivRem() || value->getType()->getScalarSizeInBits() <= 64) continue;
    const bool is_quotient = is_contained({Instruction::UDiv, Instruction::SDiv}, value->getOpcode());
    is_quotient ? expandDivision(value) : expandRemainder(value);
  }
}

}  // namespace

void pack_ids(KernelForm& kernel) {
  for (CallInst* id : calls_to(kernel.entry(), Op::LocalId)) {
    IRBuilder<> builder(id);
    replace(*id, local_id(builder, constant_operand(*id, 0), kernel.program.interface.workgroup_size));
  }
}

void fuse_products(KernelForm& kernel) {
  const auto is_fusable = [](Value* value) {
    auto* product = dyn_cast<BinaryOperator>(value);
    return product != nullptr && product->getOpcode() == Instruction::FMul && product->hasAllowContract() &&
           product->hasOneUse();
  };
  for (BinaryOperator* sum : all_of_kind<BinaryOperator>(kernel.entry())) {
    const bool subtracts = sum->getOpcode() == Instruction::FSub;
    if ((!subtracts && sum->getOpcode() != Instruction::FAdd) || !sum->hasAllowContract() || sum->getType()->isHalfTy())
      continue;
    const unsigned side = is_fusable(sum->getOperand(0)) ? 0 : 1;
    if (!is_fusable(sum->getOperand(side))) continue;
    IRBuilder<> builder(sum);
    auto* product = cast<Instruction>(sum->getOperand(side));
    Value* factor = product->getOperand(0);
    Value* addend = sum->getOperand(1 - side);
    if (subtracts) (side == 0 ? addend : factor) = builder.CreateFNeg(side == 0 ? addend : factor);
    replace(*sum, builder.CreateFMA(factor, product->getOperand(1), addend));
  }
  remove_dead_code(kernel.entry());
}

void simplify_operations(KernelForm& kernel) {
  Function& entry = kernel.entry();
  expand_wide_divisions(entry);
  EliminateUnreachableBlocks(entry);
  for (Instruction* value : all_of_kind<Instruction>(entry)) {
    IRBuilder<> builder(value);
    if (Value* better = simpler(builder, *value)) {
      replace(*value, better);
    } else if (auto* hint = dyn_cast<IntrinsicInst>(value);
               hint != nullptr && hint->isAssumeLikeIntrinsic() && hint->use_empty()) {
      hint->eraseFromParent();
    } else if (!op_of(value)) {
      value->dropPoisonGeneratingAnnotations();
    }
  }
  remove_dead_code(entry);
}

}  // namespace lanewise::compiler::simd
