#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/prepare/prepare.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

/// At most three numbers have the same rounded root, so this many steps from beside the square find either end.
constexpr int kSteps = 3;

/// The least number whose root is at least `bound` or, with `is_upper`, the greatest whose root is at most that.
Value* square_of(IRBuilderBase& builder, Value* bound, bool is_upper) {
  llvm::Type* real = bound->getType();
  IntegerType* bits = builder.getIntNTy(real->getScalarSizeInBits());
  const auto next_to = [&](Value* number, bool upwards) {
    Value* moved =
        builder.CreateAdd(builder.CreateBitCast(number, bits), ConstantInt::getSigned(bits, upwards ? 1 : -1));
    Value* is_at_end =
        builder.CreateFCmpOEQ(number, upwards ? ConstantFP::getInfinity(real) : ConstantFP::getZero(real));
    return builder.CreateSelect(is_at_end, number, builder.CreateBitCast(moved, real));
  };
  Value* square = next_to(builder.CreateFMul(bound, bound), !is_upper);
  for (int step = 0; step < kSteps; ++step) {
    Value* next = next_to(square, is_upper);
    Value* root = builder.CreateUnaryIntrinsic(Intrinsic::sqrt, next);
    square = builder.CreateSelect(builder.CreateFCmp(is_upper ? CmpInst::FCMP_OLE : CmpInst::FCMP_OGE, root, bound),
                                  next, square);
  }
  return builder.CreateSelect(builder.CreateFCmpOGT(bound, ConstantFP::getZero(real)), square, bound);
}

/// The test with the root on the left, as `<`, `<=`, `>` or `>=`, whatever it does with NaN.
CmpInst::Predicate order_of(const Use& root) {
  const auto* test = cast<FCmpInst>(root.getUser());
  return FCmpInst::getOrderedPredicate(root.getOperandNo() == 0 ? test->getPredicate() : test->getSwappedPredicate());
}

}  // namespace

void square_root_tests(KernelForm& kernel) {
  const ValueSet own = derived_from_ids(kernel.entry());
  const DominatorTree dominators(kernel.entry());
  const LoopInfo loops(dominators);
  for (IntrinsicInst* root : all_of_kind<IntrinsicInst>(kernel.entry())) {
    const Loop* loop = loops.getLoopFor(root->getParent());
    Value* square = nullptr;
    if (loop == nullptr || !match(root, m_Sqrt(m_Value(square))) || root->getType()->isHalfTy()) continue;
    const auto is_steady_test = [&](const Use& use) {
      if (!isa<FCmpInst>(use.getUser())) return false;
      Value* bound = use.getUser()->getOperand(1 - use.getOperandNo());
      return loop->isLoopInvariant(bound) && !own.contains(bound) &&
             is_contained({CmpInst::FCMP_OLT, CmpInst::FCMP_OLE, CmpInst::FCMP_OGT, CmpInst::FCMP_OGE}, order_of(use));
    };
    if (!all_of(root->uses(), is_steady_test) || !cannotBeOrderedLessThanZero(square, root->getDataLayout())) continue;
    IRBuilder<> builder(loop->getHeader()->getContext());
    builder.SetInsertPoint(dominators[loop->getHeader()]->getIDom()->getBlock()->getTerminator());
    for (Use& use : make_early_inc_range(root->uses())) {
      Use& bound = use.getUser()->getOperandUse(1 - use.getOperandNo());
      if (isa<Instruction>(bound) && !dominators.dominates(bound.get(), root)) continue;
      bound.set(square_of(builder, bound, is_contained({CmpInst::FCMP_OLE, CmpInst::FCMP_OGT}, order_of(use))));
      use.set(square);
    }
  }
  remove_dead_code(kernel.entry());
}

}  // namespace lanewise::compiler::simd
