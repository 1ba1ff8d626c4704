// LLVM loses track of which 32-bit sums do not wrap, and so widens each index by itself. But two indices that are both
// known not to be negative differ by exactly what they differ by modulo 2^32, however they were computed.
#include "compiler/passes/join_addresses.hpp"

#include <llvm/Support/KnownBits.h>

#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

constexpr unsigned kMaxDepth = 10;
constexpr std::size_t kMaxTerms = 16;
constexpr Align kVectorAlign = Align::Constant<16>();

/// A polynomial modulo 2^bits. A term is a product of two values, or one value and null.
struct Sum {
  using Term = std::pair<Value*, Value*>;

  std::map<Term, std::uint64_t> terms;
  std::uint64_t constant = 0;

  void add(const Sum& other, std::uint64_t factor, unsigned bits) {
    constant = (constant + other.constant * factor) & maxUIntN(bits);
    for (const auto& [term, times] : other.terms) {
      if ((terms[term] = (terms[term] + times * factor) & maxUIntN(bits)) == 0) terms.erase(term);
    }
  }

  bool is_linear() const {
    return none_of(make_first_range(terms), [](Term term) { return term.second != nullptr; });
  }

  /// A power of two that divides it.
  Align alignment(const DataLayout& layout) const {
    Align least = commonAlignment(kVectorAlign, constant);
    const auto zeros = [&](Value* x) {
      return x != nullptr ? std::min(computeKnownBits(x, layout).countMinTrailingZeros(), 8U) : 0;
    };
    for (const auto& [term, times] : terms)
      least = commonAlignment(least, times << (zeros(term.first) + zeros(term.second)));
    return least;
  }
};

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

/// `root + bytes + scale * index`, where the 32-bit index is not negative.
struct Address {
  explicit Address(Value* place) : pointer(place), root(place) {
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
    index = expand(widened->getOperand(0), 32);
  }

  static bool is_later(const Instruction& a, const Instruction& b) {
    return a.getParent() == b.getParent() ? b.comesBefore(&a) : a.getParent()->getNumber() > b.getParent()->getNumber();
  }

  Align alignment(const DataLayout& layout) const {
    const Align of_index = commonAlignment(kVectorAlign, scale * index.alignment(layout).value());
    return std::min({root->getPointerAlignment(layout), bytes.alignment(layout), of_index});
  }

  /// The bytes from `other`, where only their constants differ.
  std::int64_t distance_from(const Address& other) const {
    return static_cast<std::int64_t>(bytes.constant - other.bytes.constant +
                                     scale * SignExtend64<32>(index.constant - other.index.constant));
  }

  Value* pointer;
  Value* root;
  Sum bytes;
  std::uint64_t scale = 0;
  Sum index;
};

/// A row of a matrix is the row before it plus the pitch.
Value* step_from(IRBuilder<>& builder, const Address& earlier, const Address& address) {
  Sum gap = address.index;
  gap.add(earlier.index, ~0ULL, 32);
  if (gap.terms.size() != 1 || gap.constant != 0 || !gap.is_linear() || gap.terms.begin()->second != 1) return nullptr;
  Value* pitch = gap.terms.begin()->first.first;
  Value* wide = builder.CreateSExt(builder.CreateTrunc(pitch, builder.getInt32Ty()), builder.getInt64Ty());
  Value* row = builder.CreatePtrAdd(earlier.pointer, builder.CreateMul(wide, builder.getInt64(address.scale)));
  return builder.CreatePtrAdd(row, builder.getInt64(address.distance_from(earlier)));
}

/// LLVM's own search gives up after six steps.
KnownBits known_bits(Value* value, const DataLayout& layout, unsigned depth = 0) {
  const auto operand = [&](unsigned index) {
    return known_bits(cast<Instruction>(value)->getOperand(index), layout, depth + 1);
  };
  if (depth == kMaxDepth) return computeKnownBits(value, layout);
  if (match(value, m_Or(m_Value(), m_Value()))) return operand(0) | operand(1);
  if (match(value, m_Shl(m_Value(), m_ConstantInt()))) return KnownBits::shl(operand(0), operand(1));
  if (isa<ZExtInst>(value)) return operand(0).zext(value->getType()->getScalarSizeInBits());
  return computeKnownBits(value, layout);
}

/// LLVM turns a sum into an `or` where no bits meet, and may then forget that they do not.
void restore_sums(Function& entry) {
  for (PossiblyDisjointInst* either : all_of_kind<PossiblyDisjointInst>(entry)) {
    const auto* constant = dyn_cast<ConstantInt>(either->getOperand(1));
    if (!either->isDisjoint() && constant != nullptr &&
        constant->getValue().isSubsetOf(known_bits(either->getOperand(0), entry.getDataLayout()).Zero))
      either->setIsDisjoint(true);
  }
}

void join_block(BasicBlock& block) {
  using Terms = decltype(Sum::terms);
  std::map<std::tuple<Value*, Terms, std::uint64_t>, std::vector<Address>> arrays;
  for (Instruction& access : block) {
    Use* pointer = pointer_operand(access);
    if (pointer == nullptr || as_op(*pointer, Op::Guard)) continue;
    const unsigned space = (*pointer)->getType()->getPointerAddressSpace();
    if (space != kBuffer && space != kWorkgroup) continue;
    Address address(*pointer);
    const Align alignment = address.alignment(block.getDataLayout());
    if (isa<LoadInst, StoreInst>(access))
      setLoadStoreAlignment(&access, std::max(getLoadStoreAlignment(&access), alignment));

    IRBuilder<> builder(&access);
    std::vector<Address>& rows = arrays[{address.root, address.bytes.terms, address.scale}];
    const auto row = find_if(rows, [&](const Address& other) { return other.index.terms == address.index.terms; });
    if (row != rows.end()) {
      pointer->set(builder.CreatePtrAdd(row->pointer, builder.getInt64(address.distance_from(*row))));
      continue;
    }
    if (Value* next = rows.empty() || space != kBuffer ? nullptr : step_from(builder, rows.back(), address))
      pointer->set(address.pointer = next);
    rows.push_back(std::move(address));
  }
}

}  // namespace

void join_addresses(KernelForm& kernel) {
  restore_sums(kernel.entry());
  for (BasicBlock& block : kernel.entry()) join_block(block);
  run_llvm_passes(kernel.entry(), "dce");
}

}  // namespace lanewise::compiler
