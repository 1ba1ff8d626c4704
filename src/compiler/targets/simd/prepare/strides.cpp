#include "compiler/targets/simd/prepare/strides.hpp"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

constexpr unsigned kMaxDepth = 10;
/// Accesses further apart than this have nothing to do with each other.
constexpr unsigned kDistanceBits = 24;

void add_term(Linear& sum, Value* value, std::uint64_t factor, bool is_sketch, unsigned depth) {
  Value* left = nullptr;
  Value* right = nullptr;
  const APInt* number = nullptr;
  if (depth++ < kMaxDepth && value->getType()->getScalarSizeInBits() <= 64) {
    const auto add = [&](Value* part, std::uint64_t times) { add_term(sum, part, factor * times, is_sketch, depth); };
    if (match(value, m_APInt(number))) {
      sum.constant += factor * number->getSExtValue();
      return;
    }
    if (match(value, m_Add(m_Value(left), m_Value(right)))) {
      add(left, 1);
      return add(right, 1);
    }
    if (match(value, m_Mul(m_Value(left), m_APInt(number)))) return add(left, number->getSExtValue());
    if (match(value, m_Shl(m_Value(left), m_APInt(number))) && number->ult(number->getBitWidth()))
      return add(left, 1ULL << number->getZExtValue());
    if (isa<TruncInst>(value) || (is_sketch && isa<ZExtInst, SExtInst, MinMaxIntrinsic>(value)))
      return add(cast<User>(value)->getOperand(0), 1);
  }
  const Linear::Term term(value, factor);
  sum.terms.insert(upper_bound(sum.terms, term), term);
}

SmallVector<Linear::Term, 4> only_in(const Linear& a, const Linear& b) {
  SmallVector<Linear::Term, 4> terms;
  std::ranges::set_difference(a.terms, b.terms, std::back_inserter(terms));
  return terms;
}

}  // namespace

Value* stride_of(IRBuilderBase& builder, Value* value, const Loop& loop, unsigned depth) {
  if (loop.isLoopInvariant(value)) return Constant::getNullValue(value->getType());
  if (depth++ == kMaxDepth) return nullptr;
  auto& operation = *cast<Instruction>(value);
  if (auto* counter = dyn_cast<PHINode>(value)) {
    Value* step = nullptr;
    const bool counts =
        counter->getParent() == loop.getHeader() && loop.getLoopLatch() != nullptr &&
        match(counter->getIncomingValueForBlock(loop.getLoopLatch()), m_c_Add(m_Specific(counter), m_Value(step)));
    return counts && loop.isLoopInvariant(step) ? step : nullptr;
  }
  if (isa<ZExtInst, SExtInst, TruncInst>(value)) {
    Value* narrow = stride_of(builder, operation.getOperand(0), loop, depth);
    return narrow != nullptr ? builder.CreateSExtOrTrunc(narrow, value->getType()) : nullptr;
  }
  if (!isa<OverflowingBinaryOperator>(value)) return nullptr;
  const auto opcode = cast<BinaryOperator>(operation).getOpcode();
  Value* left = operation.getOperand(0);
  Value* right = operation.getOperand(1);
  if (opcode == Instruction::Add || opcode == Instruction::Sub) {
    right = stride_of(builder, right, loop, depth);
  } else if (!loop.isLoopInvariant(right)) {
    if (opcode == Instruction::Shl || !loop.isLoopInvariant(left)) return nullptr;
    std::swap(left, right);
  }
  left = stride_of(builder, left, loop, depth);
  return left != nullptr && right != nullptr ? builder.CreateBinOp(opcode, left, right) : nullptr;
}

Linear Linear::of(Value* value) {
  Linear sum;
  add_term(sum, value, 1, false, 0);
  return sum;
}

Linear Linear::sketch(Value* value) {
  Linear sum;
  add_term(sum, value, 1, true, 0);
  return sum;
}

std::optional<std::int64_t> difference(Value* from, Value* to) {
  if (from->getType() != to->getType() || from->getType()->getScalarSizeInBits() > 64) return std::nullopt;
  const Linear a = Linear::of(from);
  const Linear b = Linear::of(to);
  const std::int64_t step = SignExtend64(b.constant - a.constant, from->getType()->getIntegerBitWidth());
  return a.terms == b.terms && isInt<kDistanceBits>(step) ? std::optional(step) : std::nullopt;
}

std::optional<Distance> Distance::between(const Access& from, const Access& to) {
  if (const std::optional<std::int64_t> step = difference(from.base, to.base))
    return Distance{*step + to.offset - from.offset};
  const Linear a = Linear::of(from.base);
  const Linear b = Linear::of(to.base);
  const auto first = only_in(a, b);
  const auto second = only_in(b, a);
  if (first.size() != 1 || second.size() != 1 || a.constant + from.offset != b.constant + to.offset)
    return std::nullopt;
  auto* low = dyn_cast<CastInst>(first[0].first);
  auto* high = dyn_cast<CastInst>(second[0].first);
  const std::uint64_t scale = first[0].second;
  if (low == nullptr || high == nullptr || !isa<ZExtInst, SExtInst>(low) || !low->isSameOperationAs(high) ||
      scale != second[0].second || !isUInt<kDistanceBits>(scale))
    return std::nullopt;
  const std::optional<std::int64_t> step = difference(low->getOperand(0), high->getOperand(0));
  return step ? std::optional(Distance{*step * static_cast<std::int64_t>(scale), low, high}) : std::nullopt;
}

}  // namespace lanewise::compiler::simd
