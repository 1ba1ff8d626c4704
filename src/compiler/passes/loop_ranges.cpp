#include "compiler/passes/loop_ranges.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/PatternMatch.h>

namespace lanewise::compiler {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

/// Each counter doubles the tests.
constexpr std::size_t kMaxCorners = 4;
constexpr std::uint64_t kHalfRange = 1ULL << 31;

/// All its arithmetic has 64 bits. Steps, trips and the corners that pass are small enough that none of it wraps.
class Promiser : public SCEVRewriteVisitor<Promiser> {
 public:
  Promiser(const Loop& loop, ScalarEvolution& evolution)
      : SCEVRewriteVisitor(evolution), loop_(loop), wide_(llvm::Type::getInt64Ty(evolution.getContext())) {}

  std::optional<LoopPromise> below(const SCEV* index, const SCEV* end) {
    if (!SE.isLoopInvariant(end, &loop_)) return std::nullopt;
    if (index->getType() != wide_) {
      end = SE.getZeroExtendExpr(end, wide_);
      const SCEV* sum = as_wide_sum(index, false);
      promise_.widened.emplace_back(SE.getZeroExtendExpr(index, wide_), sum);
      require_corners(sum, 0, end);
    } else {
      require(end, 1ULL << 62);
      require_corners(visit(index), 0, end);
    }
    return failed_ ? std::nullopt : std::optional(promise_);
  }

  // NOLINTBEGIN(readability-identifier-naming): the visitor calls these.
  const SCEV* visitSignExtendExpr(const SCEVSignExtendExpr* extension) { return widen(*extension, true); }
  const SCEV* visitZeroExtendExpr(const SCEVZeroExtendExpr* extension) { return widen(*extension, false); }
  // NOLINTEND(readability-identifier-naming)

 private:
  const SCEV* number(std::uint64_t value) const { return SE.getConstant(wide_, value); }

  const SCEV* fail() {
    failed_ = true;
    return number(0);
  }

  void require(const SCEV* value, const SCEV* end) {
    if (!SE.isLoopInvariant(value, &loop_)) fail();
    if (!SE.isKnownPredicate(CmpInst::ICMP_ULT, value, end)) promise_.tests.push_back({value, end});
  }
  void require(const SCEV* value, std::uint64_t end) { require(value, number(end)); }

  const SCEV* widen(const SCEVCastExpr& extension, bool is_signed) {
    if (SE.isLoopInvariant(&extension, &loop_)) return &extension;
    if (extension.getType() != wide_) return fail();
    const SCEV* sum = as_wide_sum(extension.getOperand(), is_signed);
    require_corners(sum, is_signed ? kHalfRange : 0, number(2 * kHalfRange));
    promise_.widened.emplace_back(&extension, sum);
    return sum;
  }

  /// Its low half equals `narrow`.
  const SCEV* as_wide_sum(const SCEV* narrow, bool is_signed) {
    if (!narrow->getType()->isIntegerTy(32)) return fail();
    if (SE.isLoopInvariant(narrow, &loop_))
      return is_signed ? SE.getSignExtendExpr(narrow, wide_) : SE.getZeroExtendExpr(narrow, wide_);
    const auto* sum = dyn_cast<SCEVAddRecExpr>(narrow);
    if (sum == nullptr || !sum->isAffine() || !SE.isLoopInvariant(sum->getOperand(1), &loop_)) return fail();
    return SE.getAddRecExpr(as_wide_sum(sum->getStart(), is_signed), SE.getSignExtendExpr(sum->getOperand(1), wide_),
                            sum->getLoop(), SCEV::FlagAnyWrap);
  }

  void require_corners(const SCEV* value, std::uint64_t bias, const SCEV* end) {
    for (const SCEV* corner : corners_of(value)) require(SE.getAddExpr(corner, number(bias)), end);
  }

  SmallVector<const SCEV*, kMaxCorners> corners_of(const SCEV* value) {
    if (SE.isLoopInvariant(value, &loop_)) return {value};
    const auto* sum = dyn_cast<SCEVAddRecExpr>(value);
    if (sum == nullptr || !sum->isAffine()) return {fail()};
    SmallVector<const SCEV*, kMaxCorners> corners = corners_of(sum->getStart());
    if (2 * corners.size() > kMaxCorners) return {fail()};
    const SCEV* step = sum->getOperand(1);
    require(SE.getAddExpr(step, number(kHalfRange)), 2 * kHalfRange);
    const SCEV* span = SE.getMulExpr(step, last_trip(*sum->getLoop()));
    for (const SCEV* first : to_vector(corners)) corners.push_back(SE.getAddExpr(first, span));
    return corners;
  }

  /// The number of the last trip that a loop can make, counting from 0.
  const SCEV* last_trip(const Loop& loop) {
    const SCEV* last = SE.getSymbolicMaxBackedgeTakenCount(&loop);
    if (isa<SCEVCouldNotCompute>(last)) last = last_trip_unless_wrapping(loop);
    if (SE.getTypeSizeInBits(last->getType()) > 64) return fail();
    last = SE.getNoopOrZeroExtend(last, wide_);
    if (!SE.getUnsignedRangeMax(last).isIntN(32)) require(last, 2 * kHalfRange);
    return last;
  }

  /// LLVM cannot count `for (i = start; i < end; i += 32)`, since `i` might step over the end and wrap.
  const SCEV* last_trip_unless_wrapping(const Loop& loop) {
    const auto* latch = dyn_cast<BranchInst>(loop.getLoopLatch()->getTerminator());
    CmpPredicate test;
    Instruction* next = nullptr;
    Value* bound = nullptr;
    if (latch == nullptr || !latch->isConditional() ||
        !match(latch->getCondition(), m_ICmp(test, m_Instruction(next), m_Value(bound))) ||
        !next->getType()->isIntegerTy(32))
      return fail();
    const CmpInst::Predicate goes_on =
        latch->getSuccessor(0) == loop.getHeader() ? CmpInst::Predicate(test) : CmpInst::getInversePredicate(test);
    const auto* counter = dyn_cast<SCEVAddRecExpr>(SE.getSCEV(next));
    const APInt* step = nullptr;
    if (!ICmpInst::isLT(goes_on) || counter == nullptr || counter->getLoop() != &loop ||
        !match(next, m_Add(m_Value(), m_APInt(step))) || !step->isStrictlyPositive() ||
        counter->getStepRecurrence(SE) != SE.getConstant(*step))
      return fail();
    // With the counter and the bound from 0 to here, a sign makes no difference and the last step does not overflow.
    const std::uint64_t limit = kHalfRange - step->getZExtValue();
    const SCEV* start = SE.getMinusSCEV(counter->getStart(), SE.getConstant(*step));
    const SCEV* end = SE.getSCEV(bound);
    require(SE.getZeroExtendExpr(start, wide_), limit);
    require(SE.getZeroExtendExpr(end, wide_), limit);
    promise_.exact_steps.push_back(next);
    const SCEV* last = SE.getSMaxExpr(start, SE.getMinusSCEV(end, SE.getOne(end->getType())));
    return SE.getUDivExpr(SE.getMinusSCEV(last, start), SE.getConstant(*step));
  }

  const Loop& loop_;
  IntegerType* wide_;
  LoopPromise promise_;
  bool failed_ = false;
};

template <typename List>
void append_new(List& to, const List& from) {
  for (const auto& each : from) {
    if (!is_contained(to, each)) to.push_back(each);
  }
}

}  // namespace

void LoopPromise::append(const LoopPromise& other) {
  append_new(tests, other.tests);
  append_new(exact_steps, other.exact_steps);
  append_new(widened, other.widened);
}

std::optional<LoopPromise> promise_of(ICmpInst& check, const Loop& loop, ScalarEvolution& evolution) {
  const llvm::Type* type = check.getOperand(0)->getType();
  const bool is_less = check.getPredicate() == CmpInst::ICMP_ULT;
  if ((!is_less && check.getPredicate() != CmpInst::ICMP_UGT) || (!type->isIntegerTy(32) && !type->isIntegerTy(64)))
    return std::nullopt;
  return Promiser(loop, evolution)
      .below(evolution.getSCEV(check.getOperand(is_less ? 0 : 1)),
             evolution.getSCEV(check.getOperand(is_less ? 1 : 0)));
}

}  // namespace lanewise::compiler
