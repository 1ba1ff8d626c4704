// Tests of a whole gang that look only at the ends of each run, and so need no vector.
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/SaveAndRestore.h>

#include "compiler/targets/simd/lanes/division.hpp"
#include "compiler/targets/simd/lanes/values.hpp"

namespace lanewise::compiler::simd {

using namespace llvm;
using namespace llvm::PatternMatch;

namespace {

/// How far a condition is taken apart into `and` and `or`.
constexpr unsigned kMaxDepth = 6;

/// A range check also passes if the buffer is too large for the index to leave, but then its other half passes too.
bool is_size_test(Value* condition) {
  const APInt* bound = nullptr;
  return match(condition, m_SpecificICmp(CmpInst::ICMP_UGT, m_Value(), m_APInt(bound))) && bound->uge(INT32_MAX);
}

}  // namespace

ICmpInst* range_check_in(Value* condition) {
  Value* a = nullptr;
  Value* b = nullptr;
  if (match(condition, m_LogicalOr(m_Value(a), m_Value(b))))
    condition = is_size_test(a) ? b : is_size_test(b) ? a : condition;
  return match(condition, m_SpecificICmp(CmpInst::ICMP_ULT, m_Value(), m_Value())) ? cast<ICmpInst>(condition)
                                                                                   : nullptr;
}

Value* Values::test_no_wrap(Value* value, unsigned first, unsigned count, bool is_signed) {
  const Shape& shape = shapes_[value];
  const std::uint64_t span = shape.span(first, count);
  if (span == 0) return builder_.getTrue();
  const unsigned bits = value->getType()->getIntegerBitWidth();
  Value* limit = builder_.getInt((is_signed ? APInt::getSignedMaxValue(bits) : APInt::getMaxValue(bits)) - span);
  Value* lowest = lane(value, shape.extremes(first, count).first);
  return builder_.CreateICmp(is_signed ? CmpInst::ICMP_SLE : CmpInst::ICMP_ULE, lowest, limit);
}

Value* Values::test_quotient(Instruction& operation, unsigned first, unsigned count) {
  const Division division = *Division::of(operation);
  Value* dividend = operation.getOperand(0);
  llvm::Type* type = operation.getType();
  Value* one = ConstantInt::get(type, 1);
  Value* lowest = lane(dividend, shapes_[dividend].extremes(first, count).first);
  Value* divisor =
      division.constant != 0 ? ConstantInt::get(type, division.constant) : lane(operation.getOperand(1), first);
  Value* holds = test_no_wrap(dividend, first, count, division.is_signed);
  if (division.is_signed) holds = gang_.both(holds, builder_.CreateIsNotNeg(builder_.CreateOr(lowest, divisor)));

  Value* rest = nullptr;
  if (division.is_mask && division.constant == 0) {
    rest = builder_.CreateAnd(lowest, divisor);
    Value* mask = std::exchange(divisor, builder_.CreateAdd(divisor, one));
    holds = gang_.both(holds, builder_.CreateIsNull(builder_.CreateAnd(mask, divisor)));
  } else {
    rest = builder_.CreateURem(lowest, builder_.CreateSelect(builder_.CreateIsNull(divisor), one, divisor));
  }
  Value* span = ConstantInt::get(type, shapes_[dividend].span(first, count));
  return gang_.both(holds, builder_.CreateICmpULT(builder_.CreateAdd(rest, span), divisor));
}

Value* Values::test_guess(Instruction& operation) {
  const Shape& shape = shapes_[&operation];
  Value* first_operand = operation.getOperand(0);
  if (shape.guess == Guess::TakesEither) {
    Value* takes_first = holds_in(gang_.all_lanes(), first_operand, true);
    return gang_.either(takes_first, holds_in(gang_.all_lanes(), first_operand, false));
  }
  if (shape.guess == Guess::TakesFirst || shape.guess == Guess::TakesSecond) {
    const bool takes_first = shape.guess == Guess::TakesFirst;
    const auto* extreme = dyn_cast<MinMaxIntrinsic>(&operation);
    if (extreme == nullptr) return holds_in(gang_.all_lanes(), first_operand, takes_first);
    Value* test = test_comparison(CmpInst::getNonStrictPredicate(extreme->getPredicate()),
                                  operation.getOperand(takes_first ? 0 : 1), operation.getOperand(takes_first ? 1 : 0));
    return test != nullptr ? test : builder_.getFalse();
  }
  Value* holds = builder_.getTrue();
  for (unsigned first = 0; first < gang_.width; first += shape.run) {
    holds = gang_.both(holds, shape.guess == Guess::SameQuotient
                                  ? test_quotient(operation, first, shape.run)
                                  : test_no_wrap(first_operand, first, shape.run, shape.guess == Guess::NoSignedWrap));
  }
  return holds;
}

/// Null unless one side has a known shape, and the other is flat.
Value* Values::test_comparison(CmpInst::Predicate predicate, Value* a, Value* b) {
  const unsigned width = gang_.width;
  if (!shapes_[a].is_known() || !shapes_[b].is_known()) return nullptr;
  if (shapes_[a].flat_run(width) > shapes_[b].flat_run(width)) {
    std::swap(a, b);
    predicate = CmpInst::getSwappedPredicate(predicate);
  }
  const Shape& shape = shapes_[a];
  const unsigned run = std::min(shape.run, shapes_[b].flat_run(width));
  const unsigned bits = a->getType()->getIntegerBitWidth();
  if (run < 4 || bits < 8 || bits > 64 || shape.span(0, width) >> (bits - 2) != 0) return nullptr;

  Value* holds = gang_.both(shape_holds(a), shape_holds(b));
  for (unsigned first = 0; first < width; first += run) {
    const auto [low_lane, high_lane] = shape.extremes(first, run);
    Value* span = ConstantInt::get(a->getType(), shape.span(first, run));
    Value* lowest = lane(a, low_lane);
    Value* bound = lane(b, first);
    Value* test = nullptr;
    if (is_zero(span)) {
      test = builder_.CreateICmp(predicate, lowest, bound);
    } else if (predicate == CmpInst::ICMP_EQ) {
      test = builder_.getFalse();
    } else if (predicate == CmpInst::ICMP_NE) {
      test = builder_.CreateICmpUGT(builder_.CreateSub(bound, lowest), span);
    } else if (predicate == CmpInst::ICMP_ULT) {
      // The form of a range check. The bound rarely changes, so this leaves one comparison, which rules out a wrap too.
      test = builder_.CreateICmpULT(lowest, builder_.CreateBinaryIntrinsic(Intrinsic::usub_sat, bound, span));
    } else {
      Value* worst = ICmpInst::isLT(predicate) || ICmpInst::isLE(predicate) ? lane(a, high_lane) : lowest;
      test = builder_.CreateICmp(predicate, worst, bound);
      test = gang_.both(test, test_no_wrap(a, first, run, CmpInst::isSigned(predicate)));
    }
    holds = gang_.both(holds, test);
  }
  return holds;
}

Value* Values::holds_in(Value* lanes, Value* condition, bool wanted) {
  if (const Shape& shape = shapes_[condition]; shape.is_known()) {
    Value* holds = shape_holds(condition);
    for (unsigned first = 0; first < gang_.width; first += shape.flat_run(gang_.width)) {
      Value* value = lane(condition, first);
      holds = gang_.both(holds, wanted ? value : builder_.CreateNot(value));
    }
    return holds;
  }
  if (ICmpInst* check = range_check_in(condition); wanted && check != nullptr) condition = check;
  if (auto* test = dyn_cast<ICmpInst>(condition)) {
    const CmpInst::Predicate predicate = wanted ? test->getPredicate() : test->getInversePredicate();
    if (Value* holds = test_comparison(predicate, test->getOperand(0), test->getOperand(1))) return holds;
  }

  const SaveAndRestore deeper(depth_, depth_ + 1);
  Value* a = nullptr;
  Value* b = nullptr;
  if (depth_ <= kMaxDepth) {
    if (match(condition, m_Not(m_Value(a)))) return holds_in(lanes, a, !wanted);
    const bool is_and = match(condition, m_LogicalAnd(m_Value(a), m_Value(b)));
    if (is_and || match(condition, m_LogicalOr(m_Value(a), m_Value(b)))) {
      Value* first = holds_in(lanes, a, wanted);
      Value* second = holds_in(lanes, b, wanted);
      return is_and == wanted ? gang_.both(first, second) : gang_.either(first, second);
    }
  }
  return vector_holds_in(lanes, condition, wanted);
}

Value* Values::leaves_shape(Value* value) {
  Value* expected = expand(value);
  return builder_.CreateICmpNE(vector(value), expected);
}

Value* Values::shape_holds_in(Value* lanes, Value* value) {
  return builder_.CreateNot(gang_.any(gang_.both(lanes, leaves_shape(value))));
}

Value* Values::vector_holds_in(Value* lanes, Value* condition, bool wanted) {
  Value* failing = wanted ? builder_.CreateNot(vector(condition)) : vector(condition);
  return builder_.CreateNot(gang_.any(gang_.both(lanes, failing)));
}

}  // namespace lanewise::compiler::simd
