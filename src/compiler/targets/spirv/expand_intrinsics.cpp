#include <cmath>

#include "compiler/targets/spirv/steps.hpp"

namespace lanewise::compiler::spirv {
namespace {

using namespace llvm;

/// Rewrites one call. The result may hold simpler intrinsics, which are expanded in their turn.
class Expansion : IRBuilder<> {
 public:
  explicit Expansion(IntrinsicInst& call)
      : IRBuilder<>(&call),
        call_(call),
        id_(call.getIntrinsicID()),
        a_(call.getArgOperand(0)),
        b_(call.arg_size() > 1 ? call.getArgOperand(1) : nullptr),
        type_(a_->getType()),
        width_(type_->getScalarSizeInBits()) {}

  /// Null if the call is to stay.
  Value* run() {
    if (isa<WithOverflowInst>(call_)) return with_overflow();
    if (isa<SaturatingInst>(call_)) return saturating();
    if (const auto* order = dyn_cast<CmpIntrinsic>(&call_)) {
      // As a difference of two tests, this can make NVIDIA's compiler fail.
      Value* is_greater = CreateZExt(CreateICmp(order->getGTPredicate(), a_, b_), call_.getType());
      return CreateSelect(CreateICmp(order->getLTPredicate(), a_, b_), Constant::getAllOnesValue(call_.getType()),
                          is_greater);
    }
    if (const auto* extreme = dyn_cast<MinMaxIntrinsic>(&call_)) {
      return width_ > 64 ? CreateSelect(CreateICmp(extreme->getPredicate(), a_, b_), a_, b_) : nullptr;
    }
    switch (id_) {
      case Intrinsic::abs:
        return width_ > 64 ? CreateSelect(CreateIsNeg(a_), CreateNeg(a_), a_) : nullptr;
      case Intrinsic::ctpop:
      case Intrinsic::ctlz:
      case Intrinsic::cttz:
      case Intrinsic::bitreverse:
        return width_ == 32 ? nullptr : has_single_bit(width_) && width_ > 32 ? by_halves() : by_widening();
      case Intrinsic::bswap: {
        Values bytes = to_parts(*this, a_, 8);
        std::ranges::reverse(bytes);
        return from_parts(*this, bytes, type_);
      }
      case Intrinsic::fshl:
      case Intrinsic::fshr:
        return funnel_shift();
      case Intrinsic::fptosi_sat:
      case Intrinsic::fptoui_sat:
        return saturating_cast();
      case Intrinsic::is_fpclass:
        return is_in_class();
      case Intrinsic::copysign:
        return with_sign();
      case Intrinsic::round:
        return round_away();
      case Intrinsic::fmuladd:
        return CreateFAdd(CreateFMul(a_, b_), call_.getArgOperand(2));
      case Intrinsic::minimum:
      case Intrinsic::maximum:
        return extreme_or_nan();
      case Intrinsic::canonicalize:
      case Intrinsic::expect:
        return a_;
      default:
        return nullptr;
    }
  }

 private:
  Constant* number(std::uint64_t value) const { return ConstantInt::get(type_, value); }
  APInt sign() const { return APInt::getSignMask(width_); }
  Value* bits(Value* real) { return CreateBitCast(real, getIntNTy(width_)); }

  Value* count(Value* value) {
    const bool has_flag = id_ == Intrinsic::ctlz || id_ == Intrinsic::cttz;
    return has_flag ? CreateBinaryIntrinsic(id_, value, getFalse()) : CreateUnaryIntrinsic(id_, value);
  }

  Value* by_widening() {
    const unsigned wide = std::max(32U, bit_ceil(width_));
    Value* value = CreateZExt(a_, getIntNTy(wide));
    if (id_ == Intrinsic::cttz) value = CreateOr(value, APInt::getOneBitSet(wide, width_));
    value = count(value);
    if (id_ == Intrinsic::ctlz) value = CreateSub(value, getIntN(wide, wide - width_));
    if (id_ == Intrinsic::bitreverse) value = CreateLShr(value, wide - width_);
    return CreateTrunc(value, type_);
  }

  Value* by_halves() {
    Values halves = to_parts(*this, a_, width_ / 2);
    if (id_ == Intrinsic::ctlz) std::swap(halves[0], halves[1]);
    Value* first = count(halves[0]);
    Value* second = count(halves[1]);
    if (id_ == Intrinsic::bitreverse) return from_parts(*this, {second, first}, type_);
    Value* sum = CreateAdd(first, second);
    return CreateZExt(id_ == Intrinsic::ctpop ? sum : CreateSelect(CreateIsNull(halves[0]), sum, first), type_);
  }

  Value* funnel_shift() {
    Value* by = call_.getArgOperand(2);
    by = has_single_bit(width_) ? CreateAnd(by, width_ - 1) : CreateURem(by, number(width_));
    Value* rest = CreateSub(number(width_ - 1), by);
    return id_ == Intrinsic::fshl ? CreateOr(CreateShl(a_, by), CreateLShr(CreateLShr(b_, 1), rest))
                                  : CreateOr(CreateShl(CreateShl(a_, 1), rest), CreateLShr(b_, by));
  }

  /// The wrapped result, and whether it is not the true one.
  std::pair<Value*, Value*> checked() {
    const auto& operation = cast<BinaryOpIntrinsic>(call_);
    const bool is_signed = operation.isSigned();
    Value* result = CreateBinOp(operation.getBinaryOp(), a_, b_);
    if (operation.getBinaryOp() == Instruction::Mul) {
      const auto widen = [&](Value* value) { return CreateIntCast(value, getIntNTy(2 * width_), is_signed); };
      return {result, CreateICmpNE(CreateMul(widen(a_), widen(b_)), widen(result))};
    }
    const bool adds = operation.getBinaryOp() == Instruction::Add;
    if (!is_signed) return {result, adds ? CreateICmpULT(result, a_) : CreateICmpULT(a_, b_)};
    return {result, CreateIsNeg(CreateAnd(CreateXor(a_, result), CreateXor(b_, adds ? result : a_)))};
  }

  Value* with_overflow() {
    const auto [result, overflows] = checked();
    return CreateInsertValue(CreateInsertValue(PoisonValue::get(call_.getType()), result, 0), overflows, 1);
  }

  Value* saturating() {
    const auto [result, overflows] = checked();
    Value* limit = id_ == Intrinsic::uadd_sat   ? Constant::getAllOnesValue(type_)
                   : id_ == Intrinsic::usub_sat ? number(0)
                                                : CreateXor(CreateAShr(result, width_ - 1), sign());
    return CreateSelect(overflows, limit, result);
  }

  Value* saturating_cast() {
    Value* real = type_->isHalfTy() ? CreateFPExt(a_, getFloatTy()) : a_;
    llvm::Type* whole = call_.getType();
    const bool is_signed = id_ == Intrinsic::fptosi_sat;
    const unsigned digits = whole->getIntegerBitWidth() - (is_signed ? 1 : 0);
    const auto constant = [&](double value) { return ConstantFP::get(real->getType(), value); };
    const double past = std::ldexp(1.0, static_cast<int>(digits));

    Value* raised = CreateMaxNum(real, constant(is_signed ? -past : 0));
    Value* result = is_signed ? CreateFPToSI(raised, whole) : CreateFPToUI(raised, whole);
    Constant* largest = getInt(APInt::getLowBitsSet(whole->getIntegerBitWidth(), digits));
    result = CreateSelect(CreateFCmpOGE(real, constant(past)), largest, result);
    return is_signed ? CreateSelect(CreateFCmpUNO(real, real), Constant::getNullValue(whole), result) : result;
  }

  /// Each class is a range of the bits without the sign.
  Value* is_in_class() {
    const fltSemantics& format = type_->getFltSemantics();
    const APInt infinity = APFloat::getInf(format).bitcastToAPInt();
    const APInt normal = APFloat::getSmallestNormalized(format).bitcastToAPInt();
    const APInt quiet = APFloat::getQNaN(format).bitcastToAPInt();
    const APInt zero = APInt::getZero(width_);
    const std::tuple<FPClassTest, APInt, APInt> classes[] = {
        {fcZero, zero, zero + 1},        {fcSubnormal, zero + 1, normal}, {fcNormal, normal, infinity},
        {fcInf, infinity, infinity + 1}, {fcSNan, infinity + 1, quiet},   {fcQNan, quiet, sign()}};

    const auto wanted = static_cast<FPClassTest>(constant_operand(call_, 1));
    Value* size = CreateAnd(bits(a_), ~sign());
    Value* result = getFalse();
    for (const auto& [both_signs, first, end] : classes) {
      const FPClassTest signs = wanted & both_signs;
      if (signs == fcNone) continue;
      Value* tested = signs == both_signs ? size : bits(a_);
      const APInt start = signs != both_signs && (signs & fcNegative) != fcNone ? first | sign() : first;
      result = CreateOr(result, CreateICmpULT(CreateSub(tested, getInt(start)), getInt(end - first)));
    }
    return result;
  }

  Value* round_away() {
    APFloat below_half(type_->getFltSemantics(), "0.5");
    below_half.next(true);
    return CreateUnaryIntrinsic(Intrinsic::trunc,
                                CreateFAdd(a_, CreateCopySign(ConstantFP::get(type_, below_half), a_)));
  }

  /// The usual two masks and an `or` are miscompiled by lavapipe 22 on AVX-512.
  Value* with_sign() {
    Value* differs = CreateAnd(CreateXor(bits(a_), bits(b_)), sign());
    return CreateBitCast(CreateSelect(CreateIsNull(differs), bits(a_), CreateXor(bits(a_), sign())), type_);
  }

  Value* extreme_or_nan() {
    const bool is_minimum = id_ == Intrinsic::minimum;
    // Equal numbers differ at most in the sign of zero.
    Value* tie = CreateBitCast(is_minimum ? CreateOr(bits(a_), bits(b_)) : CreateAnd(bits(a_), bits(b_)), type_);
    Value* result = CreateSelect(CreateFCmpOEQ(a_, b_), tie, is_minimum ? CreateMinNum(a_, b_) : CreateMaxNum(a_, b_));
    return CreateSelect(CreateFCmpUNO(a_, b_), ConstantFP::getQNaN(type_), result);
  }

  IntrinsicInst& call_;
  Intrinsic::ID id_;
  Value* a_;
  Value* b_;
  llvm::Type* type_;
  unsigned width_;
};

}  // namespace

void expand_intrinsics(KernelForm& kernel) {
  for (bool changed = true; changed;) {
    changed = false;
    for (IntrinsicInst* call : all_of_kind<IntrinsicInst>(kernel.entry())) {
      if (call->getType()->isVoidTy()) {
        if (call->isAssumeLikeIntrinsic()) call->eraseFromParent();
      } else if (Value* value = call->arg_empty() ? nullptr : Expansion(*call).run()) {
        replace(*call, value);
        changed = true;
      }
    }
  }
}

}  // namespace lanewise::compiler::spirv
