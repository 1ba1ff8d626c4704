#include <llvm/IR/PatternMatch.h>

#include "compiler/targets/spirv/steps.hpp"

namespace lanewise::compiler::spirv {
namespace {

using namespace llvm;

/// `estimate + residual * slope`. Zeros, infinities and NaN make a correction that is not small, and so stay.
Value* correct(IRBuilder<>& builder, Value* estimate, Value* residual, Value* slope) {
  const auto size = [&](Value* value) { return builder.CreateUnaryIntrinsic(Intrinsic::fabs, value); };
  Value* is_small = builder.CreateFCmpOLT(size(builder.CreateFMul(residual, slope)), size(estimate));
  return builder.CreateSelect(is_small, builder.CreateFMA(residual, slope, estimate), estimate);
}

Value* refine_quotient(IRBuilder<>& builder, Value* a, Value* b) {
  Value* quotient = emit(builder, Math::fast_divide, {a, b});
  Value* inverse = builder.CreateFDiv(ConstantFP::get(b->getType(), 1), b);
  return correct(builder, quotient, builder.CreateFMA(builder.CreateFNeg(b), quotient, a), inverse);
}

Value* refine_root(IRBuilder<>& builder, Value* x) {
  Value* root = emit(builder, Math::fast_sqrt, {x});
  Value* slope = builder.CreateFMul(emit(builder, Math::rsqrt, {x}), ConstantFP::get(x->getType(), 0.5));
  return correct(builder, root, builder.CreateFMA(builder.CreateFNeg(root), root, x), slope);
}

bool is_sum(const Value* value) {
  const auto* sum = dyn_cast<Instruction>(value);
  return sum != nullptr && is_contained({Instruction::FAdd, Instruction::FSub}, sum->getOpcode()) &&
         sum->hasAllowContract();
}

/// A product from outside the sum's loop stays, since inside it its factors would take two registers for one.
Instruction* product_for(Instruction& sum, unsigned operand, const LoopInfo& loops) {
  auto* product = dyn_cast<Instruction>(sum.getOperand(operand));
  const bool fits = product != nullptr && product->getOpcode() == Instruction::FMul && product->hasAllowContract() &&
                    loops.getLoopFor(product->getParent()) == loops.getLoopFor(sum.getParent());
  return fits ? product : nullptr;
}

}  // namespace

void refine_divisions(KernelForm& kernel) {
  using namespace PatternMatch;
  for (Instruction* instruction : all_of_kind<Instruction>(kernel.entry())) {
    if (!instruction->getType()->isFloatTy()) continue;
    IRBuilder<> builder(instruction);
    Value* a = nullptr;
    Value* b = nullptr;
    if (match(instruction, m_FDiv(m_Value(a), m_Value(b)))) {
      replace(*instruction, refine_quotient(builder, a, b));
    } else if (match(instruction, m_Sqrt(m_Value(a)))) {
      replace(*instruction, refine_root(builder, a));
    }
  }
}

void fuse_multiply_adds(KernelForm& kernel) {
  const LoopInfo loops{DominatorTree(kernel.entry())};
  for (BinaryOperator* sum : all_of_kind<BinaryOperator>(kernel.entry())) {
    if (!is_sum(sum)) continue;
    Instruction* left = product_for(*sum, 0, loops);
    Instruction* right = product_for(*sum, 1, loops);
    if (left != nullptr && right != nullptr && !left->hasOneUse() && right->hasOneUse()) left = nullptr;
    Instruction* product = left != nullptr ? left : right;
    if (product == nullptr) continue;

    IRBuilder<> builder(sum);
    Value* factor = product->getOperand(0);
    Value* addend = sum->getOperand(left != nullptr ? 1 : 0);
    if (sum->getOpcode() == Instruction::FSub) {
      Value*& subtracted = left != nullptr ? addend : factor;
      subtracted = builder.CreateFNeg(subtracted);
    }
    replace(*sum, builder.CreateFMA(factor, product->getOperand(1), addend));
  }
}

}  // namespace lanewise::compiler::spirv
