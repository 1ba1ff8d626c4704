#include "compiler/passes/narrow_checks.hpp"

#include <llvm/IR/PatternMatch.h>

#include <numeric>

#include "compiler/passes/marks.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

constexpr std::size_t kMaxTerms = 8;
constexpr std::uint64_t kMaxScale = 1 << 20;

ICmpInst* test_within(Value* ok, Value* offset, unsigned depth = 0) {
  constexpr unsigned kMaxDepth = 3;
  if (match(ok, m_SpecificICmp(CmpInst::ICMP_ULT, m_Specific(offset), m_Value()))) return cast<ICmpInst>(ok);
  Value* a = nullptr;
  Value* b = nullptr;
  if (depth == kMaxDepth || !match(ok, m_And(m_Value(a), m_Value(b)))) return nullptr;
  ICmpInst* found = test_within(a, offset, depth + 1);
  return found != nullptr ? found : test_within(b, offset, depth + 1);
}

/// Takes apart what `Offset::emit` wrote. Returns the constant.
std::int64_t gather_terms(Value* offset, SmallVector<WideCheck::Term>& terms) {
  std::uint64_t constant = 0;
  for (unsigned parts = 0; offset != nullptr; ++parts) {
    Value* part = nullptr;
    Value* earlier = nullptr;
    if (parts == kMaxTerms || !match(offset, m_Add(m_Value(earlier), m_Value(part)))) {
      part = std::exchange(offset, nullptr);
    } else {
      offset = earlier;
    }
    Value* value = nullptr;
    std::uint64_t number = 0;
    if (match(part, m_ConstantInt(number))) {
      constant += number;
    } else if (match(part, m_Mul(m_Value(value), m_ConstantInt(number))) && number <= kMaxScale) {
      terms.push_back({value, number});
    } else {
      terms.push_back({part, 1});
    }
  }
  return static_cast<std::int64_t>(constant);
}

}  // namespace

std::optional<WideCheck> WideCheck::of(CallInst& guard) {
  Value* offset = nullptr;
  if (op_of(&guard) != Op::Guard || !match(guard.getArgOperand(0), m_PtrAdd(m_Value(), m_Value(offset))) ||
      !offset->getType()->isIntegerTy(64))
    return std::nullopt;
  WideCheck check{&guard, test_within(guard.getArgOperand(1), offset)};
  if (check.test == nullptr) return std::nullopt;

  const std::int64_t constant = gather_terms(offset, check.terms);
  for (const Term& term : check.terms) check.scale = std::gcd(check.scale, term.factor);
  if (check.scale == 0) return std::nullopt;
  for (Term& term : check.terms) term.factor /= check.scale;
  check.first = divideFloorSigned(constant, static_cast<std::int64_t>(check.scale));
  check.rest = constant - check.first * check.scale;

  Value* size = nullptr;
  std::uint64_t last_byte = 0;
  if (match(check.test->getOperand(1), m_Intrinsic<Intrinsic::usub_sat>(m_Value(size), m_ConstantInt(last_byte))) &&
      last_byte < check.scale - check.rest)
    check.whole_size = size;
  return check;
}

void WideCheck::narrow() const {
  IRBuilder<> builder(test);
  IntegerType* word = builder.getInt32Ty();
  const auto low = [&](std::uint64_t number) { return builder.getInt32(static_cast<std::uint32_t>(number)); };
  Value* index = low(first);
  for (const Term& term : terms)
    index = builder.CreateAdd(builder.CreateMul(builder.CreateTrunc(term.value, word), low(term.factor)), index);
  Value* bytes =
      whole_size != nullptr ? whole_size : builder.CreateAdd(test->getOperand(1), builder.getInt64(scale - 1 - rest));
  Value* count = builder.CreateTrunc(builder.CreateUDiv(bytes, builder.getInt64(scale)), word);
  replace_in_block(*test, builder.CreateICmpULT(index, count), *guard->getParent());

  builder.SetInsertPoint(guard);
  Value* start = cast<GEPOperator>(guard->getArgOperand(0))->getPointerOperand();
  Value* element = builder.CreateMul(builder.CreateZExt(index, builder.getInt64Ty()), builder.getInt64(scale));
  guard->setArgOperand(0, builder.CreatePtrAdd(start, builder.CreateAdd(element, builder.getInt64(rest))));
}

}  // namespace lanewise::compiler
