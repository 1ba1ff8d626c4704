// The primitives that work on components, and conversions. None of them is left undefined for any operand.
#include <numbers>

#include "compiler/wgsl/emit/emitter.hpp"
#include "compiler/wgsl/model/constants.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::wgsl {
namespace {

namespace Intrinsic = llvm::Intrinsic;
using llvm::CmpInst;
using llvm::ConstantFP;
using llvm::ConstantInt;
using llvm::Instruction;

enum class Form : std::uint8_t { Binary, Compare, Intrinsic };

/// A primitive that is one instruction, with its opcode, predicate or intrinsic for each sort of number.
struct Direct {
  Primitive primitive;
  Form form;
  unsigned for_real;
  unsigned for_signed = 0;
  unsigned for_unsigned = for_signed;
};

constexpr Direct kDirect[] = {
    {Primitive::Add, Form::Binary, Instruction::FAdd, Instruction::Add},
    {Primitive::Subtract, Form::Binary, Instruction::FSub, Instruction::Sub},
    {Primitive::Multiply, Form::Binary, Instruction::FMul, Instruction::Mul},
    {Primitive::And, Form::Binary, 0, Instruction::And},
    {Primitive::Or, Form::Binary, 0, Instruction::Or},
    {Primitive::Xor, Form::Binary, 0, Instruction::Xor},
    {Primitive::Equal, Form::Compare, CmpInst::FCMP_OEQ, CmpInst::ICMP_EQ},
    {Primitive::NotEqual, Form::Compare, CmpInst::FCMP_UNE, CmpInst::ICMP_NE},
    {Primitive::Less, Form::Compare, CmpInst::FCMP_OLT, CmpInst::ICMP_SLT, CmpInst::ICMP_ULT},
    {Primitive::LessEqual, Form::Compare, CmpInst::FCMP_OLE, CmpInst::ICMP_SLE, CmpInst::ICMP_ULE},
    {Primitive::Min, Form::Intrinsic, Intrinsic::minnum, Intrinsic::smin, Intrinsic::umin},
    {Primitive::Max, Form::Intrinsic, Intrinsic::maxnum, Intrinsic::smax, Intrinsic::umax},
    {Primitive::Floor, Form::Intrinsic, Intrinsic::floor},
    {Primitive::Ceil, Form::Intrinsic, Intrinsic::ceil},
    {Primitive::Trunc, Form::Intrinsic, Intrinsic::trunc},
    {Primitive::Round, Form::Intrinsic, Intrinsic::roundeven},
    {Primitive::Fma, Form::Intrinsic, Intrinsic::fma},
    {Primitive::CountOnes, Form::Intrinsic, 0, Intrinsic::ctpop},
    {Primitive::ReverseBits, Form::Intrinsic, 0, Intrinsic::bitreverse},
};

Value* emit_direct(llvm::IRBuilderBase& builder, const Direct& row, const Type* type, Values operands) {
  const unsigned code = type->is_float() ? row.for_real : type->is_signed() ? row.for_signed : row.for_unsigned;
  if (row.form == Form::Binary)
    return builder.CreateBinOp(static_cast<Instruction::BinaryOps>(code), operands[0], operands[1]);
  if (row.form == Form::Compare)
    return builder.CreateCmp(static_cast<CmpInst::Predicate>(code), operands[0], operands[1]);
  return builder.CreateIntrinsic(code, {operands[0]->getType()}, operands);
}

/// Dividing by zero, or the least integer by -1, is dividing by one.
Value* safe_divisor(llvm::IRBuilderBase& builder, Value* a, Value* b, bool is_signed) {
  llvm::Type* type = b->getType();
  Value* undefined = builder.CreateIsNull(b);
  if (is_signed) {
    Value* least = ConstantInt::get(type, llvm::APInt::getSignedMinValue(type->getScalarSizeInBits()));
    Value* is_least = builder.CreateICmpEQ(a, least);
    undefined = builder.CreateOr(
        undefined, builder.CreateAnd(is_least, builder.CreateICmpEQ(b, ConstantInt::getAllOnesValue(type))));
  }
  return builder.CreateSelect(undefined, ConstantInt::get(type, 1), b);
}

Value* emit_integer(llvm::IRBuilderBase& builder, Primitive primitive, bool is_signed, Value* a, Value* b) {
  const auto count = [&] {
    return builder.CreateAnd(builder.CreateZExt(b, a->getType()), a->getType()->getScalarSizeInBits() - 1);
  };
  switch (primitive) {
    case Primitive::Divide:
      return builder.CreateBinOp(is_signed ? Instruction::SDiv : Instruction::UDiv, a,
                                 safe_divisor(builder, a, b, is_signed));
    case Primitive::Remainder:
      return builder.CreateBinOp(is_signed ? Instruction::SRem : Instruction::URem, a,
                                 safe_divisor(builder, a, b, is_signed));
    case Primitive::Negate:
      return builder.CreateNeg(a);
    case Primitive::Not:
      return builder.CreateNot(a);
    case Primitive::Abs:
      return is_signed ? builder.CreateBinaryIntrinsic(Intrinsic::abs, a, builder.getFalse()) : a;
    case Primitive::ShiftLeft:
      return builder.CreateShl(a, count());
    case Primitive::ShiftRight:
      return builder.CreateBinOp(is_signed ? Instruction::AShr : Instruction::LShr, a, count());
    case Primitive::LeadingZeros:
      return builder.CreateBinaryIntrinsic(Intrinsic::ctlz, a, builder.getFalse());
    case Primitive::TrailingZeros:
      return builder.CreateBinaryIntrinsic(Intrinsic::cttz, a, builder.getFalse());
    default:
      internal_error("a primitive has no code for integers");
  }
}

/// Float scalars, through the math library.
class RealMath {
 public:
  RealMath(llvm::IRBuilderBase& builder, const Body& body, bool strict)
      : builder_(builder), body_(body), strict_(strict) {}

  /// An f16 is worked out in f32.
  Value* operator()(Values operands) const {
    const auto widen = [&](Value* x) {
      return x->getType()->isHalfTy() ? builder_.CreateFPExt(x, builder_.getFloatTy()) : x;
    };
    Value* a = widen(operands.front());
    Value* b = operands.size() > 1 ? widen(operands[1]) : nullptr;
    Value* result = !strict_ && a->getType()->isFloatTy() ? approximate(a, b) : nullptr;
    if (result == nullptr) result = accurate(a, b);
    return result->getType()->isIntegerTy() ? result : builder_.CreateFPTrunc(result, operands.front()->getType());
  }

 private:
  Value* times(Value* a, double factor) const { return builder_.CreateFMul(a, ConstantFP::get(a->getType(), factor)); }
  Value* exp2(Value* a) const { return emit(builder_, Math::fast_exp2, {a}); }
  Value* log2(Value* a) const { return emit(builder_, Math::fast_log2, {a}); }

  /// What WGSL's accuracy lets the hardware do; null for the rest.
  Value* approximate(Value* a, Value* b) const {
    const auto* known = llvm::dyn_cast_or_null<ConstantFP>(b);
    switch (body_.primitive) {
      case Primitive::Divide:
        if (known != nullptr && known->getValue().getExactInverse(nullptr)) return nullptr;
        return emit(builder_, Math::fast_divide, {a, b});
      case Primitive::Sqrt:
        return emit(builder_, Math::fast_sqrt, {a});
      case Primitive::Pow:
        return known != nullptr ? small_power(a, *known) : nullptr;
      case Primitive::Library:
        return approximate_function(a);
      default:
        return nullptr;
    }
  }

  Value* small_power(Value* base, const ConstantFP& exponent) const {
    constexpr int kMostFactors = 8;
    Value* product = base;
    for (int factors = 1; factors <= kMostFactors; ++factors) {
      if (!exponent.isExactlyValue(factors)) continue;
      while (--factors > 0) product = builder_.CreateFMul(product, base);
      return product;
    }
    return nullptr;
  }

  Value* approximate_function(Value* a) const {
    switch (body_.math) {
      case Math::sin:
        return emit(builder_, Math::fast_sin, {a});
      case Math::cos:
        return emit(builder_, Math::fast_cos, {a});
      case Math::exp2:
        return exp2(a);
      case Math::exp:
        return exp2(times(a, std::numbers::log2e));
      case Math::log2:
        return log2(a);
      case Math::log:
        return times(log2(a), std::numbers::ln2);
      default:
        return nullptr;
    }
  }

  Value* accurate(Value* a, Value* b) const {
    switch (body_.primitive) {
      case Primitive::Divide:
        return builder_.CreateFDiv(a, b);
      case Primitive::Remainder: {
        Value* whole = builder_.CreateUnaryIntrinsic(Intrinsic::trunc, builder_.CreateFDiv(a, b));
        return builder_.CreateFSub(a, builder_.CreateFMul(b, whole));
      }
      case Primitive::Sqrt:
        return builder_.CreateUnaryIntrinsic(Intrinsic::sqrt, a);
      case Primitive::Pow:
        return emit(builder_, Math::pow, {a, b});
      case Primitive::Atan2:
        return emit(builder_, Math::atan2, {a, b});
      case Primitive::Ldexp:
        return emit(builder_, Math::ldexp, {a, b});
      case Primitive::Exponent: {
        Value* exponent = builder_.CreateAdd(emit(builder_, Math::ilogb, {a}), builder_.getInt32(1));
        return builder_.CreateSelect(builder_.CreateFCmpOEQ(a, ConstantFP::getZero(a->getType())), builder_.getInt32(0),
                                     exponent);
      }
      default:
        return emit(builder_, body_.math, {a});
    }
  }

  llvm::IRBuilderBase& builder_;
  const Body& body_;
  bool strict_;
};

/// WGSL stops at the last integer that the float type holds too, where LLVM goes on to the integer type's end.
Value* real_to_integer(llvm::IRBuilderBase& builder, Value* value, const Type* from, const Type* to) {
  llvm::Type* type = value_type(builder, to);
  const bool is_signed = to->is_signed();
  Value* result = builder.CreateIntrinsic(is_signed ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat,
                                          {type, value->getType()}, {value});
  result = builder.CreateBinaryIntrinsic(is_signed ? Intrinsic::smin : Intrinsic::umin, result,
                                         ConstantInt::get(type, highest_in_both(from, to)));
  if (!is_signed || from->bits() != 16) return result;
  return builder.CreateBinaryIntrinsic(Intrinsic::smax, result, ConstantInt::getSigned(type, lowest_in_both(from, to)));
}

}  // namespace

Value* each_lane(llvm::IRBuilderBase& builder, Values operands, llvm::function_ref<Value*(Values)> scalar) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(operands.front()->getType());
  if (vector == nullptr) return scalar(operands);
  Value* result = nullptr;
  for (unsigned lane = 0; lane < vector->getNumElements(); ++lane) {
    Value* own =
        scalar(llvm::map_to_vector(operands, [&](Value* each) { return builder.CreateExtractElement(each, lane); }));
    if (result == nullptr) result = llvm::PoisonValue::get(vector->getWithNewType(own->getType()));
    result = builder.CreateInsertElement(result, own, lane);
  }
  return result;
}

Value* emit_arithmetic(llvm::IRBuilderBase& builder, const Expr& call, Values given, bool strict_float) {
  const Body& body = call.builtin->body;
  const auto operands = llvm::map_to_vector(given, [&](Value* operand) {
    const bool spreads = call.type->is(Kind::Vector) && !operand->getType()->isVectorTy();
    return spreads ? builder.CreateVectorSplat(call.type->count, operand) : operand;
  });
  if (body.primitive == Primitive::Select) return builder.CreateSelect(operands[2], operands[1], operands[0]);

  const Type* type = call.operands.front()->type;
  const auto* direct = std::ranges::find(kDirect, body.primitive, &Direct::primitive);
  if (direct != std::end(kDirect)) return emit_direct(builder, *direct, type, operands);
  if (!type->is_float())
    return emit_integer(builder, body.primitive, type->is_signed(), operands.front(), operands.back());
  if (body.primitive == Primitive::Negate) return builder.CreateFNeg(operands[0]);
  if (body.primitive == Primitive::Abs) return builder.CreateUnaryIntrinsic(Intrinsic::fabs, operands[0]);
  return each_lane(builder, operands, RealMath(builder, body, strict_float));
}

Value* emit_conversion(llvm::IRBuilderBase& builder, Value* value, const Type* from, const Type* to) {
  llvm::Type* type = value_type(builder, to);
  if (to->leaf()->is(Kind::Bool)) {
    return builder.CreateCmp(from->is_float() ? CmpInst::FCMP_UNE : CmpInst::ICMP_NE, value,
                             llvm::Constant::getNullValue(value->getType()));
  }
  if (from->is_float() && !to->is_float()) return real_to_integer(builder, value, from, to);
  return builder.CreateCast(llvm::CastInst::getCastOpcode(value, from->is_signed(), type, to->is_signed()), value,
                            type);
}

}  // namespace lanewise::compiler::wgsl
