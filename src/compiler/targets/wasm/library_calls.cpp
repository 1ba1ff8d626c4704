#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/wasm/steps.hpp"

namespace lanewise::compiler::wasm {
namespace {

using namespace llvm;

/// Wasm's own minimum gives NaN if either operand is one. This compiles to `pmin`, which is also several times faster.
Value* extreme_number(IRBuilderBase& builder, Value* a, Value* b, bool is_minimum) {
  if (isa<Constant>(b)) std::swap(a, b);
  Value* a_unless_beaten =
      builder.CreateSelect(is_minimum ? builder.CreateFCmpOLT(b, a) : builder.CreateFCmpOLT(a, b), b, a);
  Value* is_nan = builder.CreateFCmpUNO(a, a);
  return match(is_nan, PatternMatch::m_Zero()) ? a_unless_beaten : builder.CreateSelect(is_nan, b, a_unless_beaten);
}

Value* round_away(IRBuilderBase& builder, Value* value) {
  Value* whole = builder.CreateUnaryIntrinsic(Intrinsic::trunc, value);
  Value* rest = builder.CreateFSub(value, whole);
  Value* step = builder.CreateUnaryIntrinsic(Intrinsic::trunc, builder.CreateFAdd(rest, rest));
  Value* is_exact = builder.CreateFCmpOEQ(value, whole);
  return builder.CreateSelect(is_exact, value, builder.CreateCopySign(builder.CreateFAdd(whole, step), value));
}

/// The low and high 64 bits of a wide integer.
struct Halves {
  Value* low;
  Value* high;

  Halves(IRBuilderBase& builder, Value* value, bool is_signed = false) {
    llvm::Type* half = value->getType()->getWithNewBitWidth(64);
    low = builder.CreateTrunc(value, half);
    high = builder.CreateTrunc(is_signed ? builder.CreateAShr(value, 64) : builder.CreateLShr(value, 64), half);
  }
};

Value* join(IRBuilderBase& builder, Value* low, Value* high, llvm::Type* type) {
  return builder.CreateOr(builder.CreateZExt(low, type), builder.CreateShl(builder.CreateZExt(high, type), 64));
}

Value* high_product(IRBuilderBase& builder, Value* a, Value* b) {
  const auto low = [&](Value* value) { return builder.CreateAnd(value, UINT32_MAX); };
  const auto high = [&](Value* value) { return builder.CreateLShr(value, 32); };
  const auto multiply_add = [&](Value* x, Value* y, Value* z) { return builder.CreateAdd(builder.CreateMul(x, y), z); };
  const std::array<Value*, 4> parts{low(a), high(a), low(b), high(b)};
  Value* first = multiply_add(parts[1], parts[2], high(builder.CreateMul(parts[0], parts[2])));
  Value* second = multiply_add(parts[0], parts[3], low(first));
  Value* sum = multiply_add(parts[1], parts[3], high(first));
  return builder.CreateAdd(sum, high(second));
}

Value* wide_product(IRBuilderBase& builder, BinaryOperator& product) {
  const Halves a(builder, product.getOperand(0));
  const Halves b(builder, product.getOperand(1));
  Value* high = high_product(builder, a.low, b.low);
  high = builder.CreateAdd(high, builder.CreateMul(a.low, b.high));
  high = builder.CreateAdd(high, builder.CreateMul(a.high, b.low));
  return join(builder, builder.CreateMul(a.low, b.low), high, product.getType());
}

/// LLVM expands wide shifts by constants, so this shifts by each power of two in the count.
Value* wide_shift(IRBuilderBase& builder, BinaryOperator& shift) {
  Value* result = shift.getOperand(0);
  Value* count = builder.CreateTrunc(shift.getOperand(1), shift.getType()->getWithNewBitWidth(32));
  for (unsigned step = 1; step < shift.getType()->getScalarSizeInBits(); step *= 2) {
    Value* shifted = builder.CreateBinOp(shift.getOpcode(), result, ConstantInt::get(shift.getType(), step));
    result = builder.CreateSelect(builder.CreateIsNotNull(builder.CreateAnd(count, step)), shifted, result);
  }
  return result;
}

/// What replaces the instruction, or null.
Value* expanded(IRBuilderBase& builder, Instruction& value) {
  if (auto* binary = dyn_cast<BinaryOperator>(&value);
      binary != nullptr && value.getType()->getScalarSizeInBits() > 64) {
    if (binary->getOpcode() == Instruction::Mul) return wide_product(builder, *binary);
    return binary->isShift() && !isa<Constant>(binary->getOperand(1)) ? wide_shift(builder, *binary) : nullptr;
  }
  const auto* call = dyn_cast<IntrinsicInst>(&value);
  switch (call != nullptr ? call->getIntrinsicID() : Intrinsic::not_intrinsic) {
    case Intrinsic::minnum:
    case Intrinsic::minimumnum:
      return extreme_number(builder, value.getOperand(0), value.getOperand(1), true);
    case Intrinsic::maxnum:
    case Intrinsic::maximumnum:
      return extreme_number(builder, value.getOperand(0), value.getOperand(1), false);
    case Intrinsic::round:
      return round_away(builder, value.getOperand(0));
    default:
      return nullptr;
  }
}

}  // namespace

void expand_library_calls(KernelForm& kernel) {
  for (Function& function : *kernel.module) {
    for (Instruction* value : all_of_kind<Instruction>(function)) {
      IRBuilder<> builder(value);
      if (Value* better = expanded(builder, *value)) replace(*value, better);
    }
  }
}

}  // namespace lanewise::compiler::wasm
