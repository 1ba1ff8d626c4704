#include "compiler/passes/address_sums.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>

namespace lanewise::compiler {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

constexpr unsigned kMaxDepth = 10;
constexpr std::size_t kMaxTerms = 16;
constexpr Align kVectorAlign = Align::Constant<16>();

std::optional<Sum> product(const Sum& a, const Sum& b, unsigned bits) {
  if (!a.terms.empty() && !b.terms.empty() && !(a.is_linear() && b.is_linear())) return std::nullopt;
  Sum result;
  result.add(a, b.constant, bits);
  result.add({b.terms}, a.constant, bits);
  for (const auto& [x, times] : a.terms) {
    for (const auto& [y, factor] : b.terms) result.add({{{std::minmax(x.first, y.first), times}}}, factor, bits);
  }
  return result;
}

Sum expand(Value* value, unsigned bits, unsigned depth = 0) {
  if (const auto* number = dyn_cast<ConstantInt>(value))
    return {{}, number->getValue().zextOrTrunc(bits).getZExtValue()};
  const auto part = [&](Value* operand) { return expand(operand, bits, depth + 1); };
  Value* a = nullptr;
  Value* b = nullptr;
  const APInt* count = nullptr;
  std::optional<Sum> sum;
  if (depth == kMaxDepth) {
    sum = std::nullopt;
  } else if (isa<TruncInst, ZExtInst, SExtInst>(value)) {
    a = cast<Instruction>(value)->getOperand(0);
    if (a->getType()->getIntegerBitWidth() >= bits) sum = part(a);
  } else if (match(value, m_AddLike(m_Value(a), m_Value(b))) || match(value, m_Sub(m_Value(a), m_Value(b)))) {
    (sum = part(a))->add(part(b), isa<SubOperator>(value) ? ~0ULL : 1, bits);
  } else if (match(value, m_Shl(m_Value(a), m_APInt(count))) && count->ult(bits)) {
    sum = product(part(a), {{}, 1ULL << count->getZExtValue()}, bits);
  } else if (match(value, m_Mul(m_Value(a), m_Value(b)))) {
    sum = product(part(a), part(b), bits);
  }
  return sum && sum->terms.size() <= kMaxTerms ? *sum : Sum{{{{value, nullptr}, 1}}};
}

bool is_later(const Instruction& a, const Instruction& b) {
  return a.getParent() == b.getParent() ? b.comesBefore(&a) : a.getParent()->getNumber() > b.getParent()->getNumber();
}

}  // namespace

void Sum::add(const Sum& other, std::uint64_t factor, unsigned bits) {
  constant = (constant + other.constant * factor) & maxUIntN(bits);
  for (const auto& [term, times] : other.terms) {
    if ((terms[term] = (terms[term] + times * factor) & maxUIntN(bits)) == 0) terms.erase(term);
  }
}

bool Sum::is_linear() const {
  return none_of(make_first_range(terms), [](Term term) { return term.second != nullptr; });
}

Align Sum::alignment(const DataLayout& layout) const {
  Align least = commonAlignment(kVectorAlign, constant);
  const auto zeros = [&](Value* x) {
    return x != nullptr ? std::min(computeKnownBits(x, layout).countMinTrailingZeros(), 8U) : 0;
  };
  for (const auto& [term, times] : terms)
    least = commonAlignment(least, times << (zeros(term.first) + zeros(term.second)));
  return least;
}

Address::Address(Value* place) : pointer(place), root(place) {
  for (GetElementPtrInst* step = nullptr; (step = dyn_cast<GetElementPtrInst>(root)) != nullptr;
       root = step->getPointerOperand()) {
    if (step->getNumIndices() != 1 || !step->getOperand(1)->getType()->isIntegerTy(64)) break;
    bytes.add(expand(step->getOperand(1), 64), step->getDataLayout().getTypeAllocSize(step->getSourceElementType()),
              64);
  }
  // Of several, the one that is computed last is most likely to differ between neighbours.
  Instruction* widened = nullptr;
  for (const auto& [value, other] : make_first_range(bytes.terms)) {
    auto* wide = dyn_cast<ZExtInst>(value);
    if (other != nullptr || wide == nullptr || !wide->hasNonNeg() || !wide->getSrcTy()->isIntegerTy(32)) continue;
    if (widened == nullptr || is_later(*wide, *widened)) widened = wide;
  }
  if (widened == nullptr) return;
  scale = bytes.terms.extract({widened, nullptr}).mapped();
  index_value = widened->getOperand(0);
  index = expand(index_value, 32);
}

Align Address::alignment(const DataLayout& layout) const {
  const Align of_index = commonAlignment(kVectorAlign, scale * index.alignment(layout).value());
  return std::min({root->getPointerAlignment(layout), bytes.alignment(layout), of_index});
}

std::int64_t Address::distance_from(const Address& other) const {
  return static_cast<std::int64_t>(bytes.constant - other.bytes.constant +
                                   scale * SignExtend64<32>(index.constant - other.index.constant));
}

}  // namespace lanewise::compiler
