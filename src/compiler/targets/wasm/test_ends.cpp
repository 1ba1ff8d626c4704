// `if (i < n)` asks whether any lane, and whether every lane, is below the bound. A vector comparison costs several
// instructions for each four lanes, but where the lanes count up, the first tells both.
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/wasm/steps.hpp"

namespace lanewise::compiler::wasm {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

constexpr unsigned kMaxDepth = 4;

/// The first of lanes that count up by one; otherwise null.
Value* first_of_run(IRBuilderBase& builder, Value* lanes) {
  Value* base = nullptr;
  Constant* offsets = nullptr;
  if (!match(lanes, m_Add(m_Value(base), m_Constant(offsets))) || getSplatValue(base) == nullptr) return nullptr;
  const auto* steps = dyn_cast<ConstantDataVector>(offsets);
  if (steps == nullptr || !all_of(seq(steps->getNumElements()), [&](std::uint64_t lane) {
        return steps->getElementAsAPInt(lane) == steps->getElementAsAPInt(0) + lane;
      }))
    return nullptr;
  return builder.CreateAdd(getSplatValue(base), steps->getElementAsConstant(0));
}

/// Whether all, or any, of a run is below a bound. Wrapping round takes a run through both the highest and lowest
/// number.
Value* test_below(IRBuilderBase& builder, Value* run, Value* bounds, bool is_signed, bool wants_all) {
  Value* bound = getSplatValue(bounds);
  Value* first = bound != nullptr ? first_of_run(builder, run) : nullptr;
  if (first == nullptr || !first->getType()->isIntegerTy(32)) return nullptr;
  if (is_signed) {
    first = builder.CreateXor(first, 1U << 31);
    bound = builder.CreateXor(bound, 1U << 31);
  }
  Value* span = builder.getInt32(cast<FixedVectorType>(run->getType())->getNumElements() - 1);
  if (wants_all) return builder.CreateICmpULT(first, builder.CreateBinaryIntrinsic(Intrinsic::usub_sat, bound, span));
  Value* wraps = builder.CreateICmpUGT(first, builder.CreateNot(span));
  return builder.CreateICmpULT(builder.CreateSelect(wraps, builder.getInt32(0), first), bound);
}

/// Null where the mask has no scalar test.
Value* test_mask(IRBuilderBase& builder, Value* mask, bool wants_all, unsigned depth = 0) {
  if (Value* same = getSplatValue(mask)) return same;
  if (depth++ == kMaxDepth) return nullptr;
  Value* left = nullptr;
  Value* right = nullptr;
  const auto opposite = [&](Value* test) { return test != nullptr ? builder.CreateNot(test) : nullptr; };
  if (match(mask, m_Not(m_Value(left)))) return opposite(test_mask(builder, left, !wants_all, depth));
  if (const bool is_and = match(mask, m_LogicalAnd(m_Value(left), m_Value(right)));
      is_and || match(mask, m_LogicalOr(m_Value(left), m_Value(right)))) {
    if (is_and != wants_all && getSplatValue(left) == nullptr && getSplatValue(right) == nullptr) return nullptr;
    left = test_mask(builder, left, wants_all, depth);
    right = left != nullptr ? test_mask(builder, right, wants_all, depth) : nullptr;
    return right != nullptr ? builder.CreateBinOp(is_and ? Instruction::And : Instruction::Or, left, right) : nullptr;
  }
  CmpPredicate order;
  if (!match(mask, m_ICmp(order, m_Value(left), m_Value(right)))) return nullptr;
  if (getSplatValue(left) != nullptr) {
    std::swap(left, right);
    order = CmpInst::getSwappedPredicate(order);
  }
  if (ICmpInst::isLT(order)) return test_below(builder, left, right, CmpInst::isSigned(order), wants_all);
  return ICmpInst::isGE(order) ? opposite(test_below(builder, left, right, CmpInst::isSigned(order), !wants_all))
                               : nullptr;
}

}  // namespace

void test_ends(KernelForm& kernel) {
  for (Function& function : *kernel.module) {
    for (ICmpInst* test : all_of_kind<ICmpInst>(function)) {
      Value* mask = nullptr;
      const bool wants_all = match(test->getOperand(1), m_AllOnes());
      if (!test->isEquality() || test->getType()->isVectorTy() ||
          !(wants_all || match(test->getOperand(1), m_Zero())) ||
          !match(test->getOperand(0), m_BitCast(m_Value(mask))) || !mask->getType()->isIntOrIntVectorTy(1))
        continue;
      IRBuilder<> builder(test);
      if (Value* holds = test_mask(builder, mask, wants_all))
        replace(*test, wants_all == (test->getPredicate() == CmpInst::ICMP_EQ) ? holds : builder.CreateNot(holds));
    }
  }
}

}  // namespace lanewise::compiler::wasm
