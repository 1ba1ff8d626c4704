#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>

#include <numeric>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/prepare/access.hpp"
#include "compiler/targets/simd/prepare/prepare.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

constexpr unsigned kMaxDepth = 8;
/// Factors, constants and terms have at most this many bits, so that no sum of their products overflows.
constexpr unsigned kFactorBits = 20;
constexpr unsigned kTermBits = 36;

/// An access's offset in its variable, as a sum of whole numbers. Nothing in it wraps round, so it tells the field.
struct Offset {
  /// The pointer under the guard, if there is one.
  Use* pointer = nullptr;
  SmallVector<std::pair<Value*, std::int64_t>, 2> terms;
  std::int64_t constant = 0;
};

bool add_term(Offset& sum, Value* value, std::int64_t factor, const DataLayout& layout, unsigned depth = 0) {
  if (!isInt<kFactorBits>(factor) || value->getType()->getIntegerBitWidth() > 64) return false;
  const auto bits_of = [&](Value* number) { return ComputeMaxSignificantBits(number, layout); };
  const auto add = [&](Value* part, std::int64_t times) {
    return add_term(sum, part, factor * times, layout, depth + 1);
  };
  const unsigned room = value->getType()->getIntegerBitWidth();
  Value* left = nullptr;
  Value* right = nullptr;
  const APInt* number = nullptr;
  if (match(value, m_APInt(number))) {
    if (!number->isSignedIntN(kFactorBits)) return false;
    sum.constant += factor * number->getSExtValue();
    return true;
  }
  if (depth < kMaxDepth) {
    if (match(value, m_SExt(m_Value(left))) ||
        (match(value, m_ZExt(m_Value(left))) && isKnownNonNegative(left, layout)))
      return add(left, 1);
    if (match(value, m_Add(m_Value(left), m_Value(right))) && std::max(bits_of(left), bits_of(right)) < room)
      return add(left, 1) && add(right, 1);
    if (match(value, m_Mul(m_Value(left), m_APInt(number))) && number->isSignedIntN(kFactorBits) &&
        bits_of(left) + number->getSignificantBits() <= room)
      return add(left, number->getSExtValue());
    if (match(value, m_Shl(m_Value(left), m_APInt(number))) && number->ult(kFactorBits) &&
        bits_of(left) + number->getZExtValue() <= room)
      return add(left, std::int64_t{1} << number->getZExtValue());
  }
  sum.terms.emplace_back(value, factor);
  return bits_of(value) <= kTermBits;
}

std::optional<Offset> offset_of(Instruction& access) {
  Offset offset{pointer_operand(access)};
  if (CallInst* guard = as_op(*offset.pointer, Op::Guard)) offset.pointer = &guard->getArgOperandUse(0);
  Value* pointer = *offset.pointer;
  for (Value* index = nullptr; match(pointer, m_PtrAdd(m_Value(pointer), m_Value(index)));) {
    if (!add_term(offset, index, 1, access.getDataLayout())) return std::nullopt;
  }
  return isa<GlobalVariable>(pointer) ? std::optional(offset) : std::nullopt;
}

/// `looked_up` holds the indices that come from memory. One move for each lane serves those better.
void split(GlobalVariable& variable, ArrayRef<Instruction*> accesses, const ValueSet& looked_up) {
  const DataLayout& layout = variable.getDataLayout();
  const auto bytes_of = [&](Instruction* access) -> std::int64_t {
    return isa<LoadInst, StoreInst>(access) ? layout.getTypeStoreSize(getLoadStoreType(access)).getFixedValue() : 0;
  };
  const std::int64_t field = bytes_of(accesses[0]);
  if (!isPowerOf2_64(field)) return;
  SmallVector<Offset> offsets;
  std::int64_t element = 0;
  for (Instruction* access : accesses) {
    const std::optional<Offset> offset = offset_of(*access);
    if (!offset || bytes_of(access) != field || offset->constant % field != 0) return;
    for (const auto& [index, factor] : offset->terms) {
      if (looked_up.contains(index)) return;
      element = std::gcd(element, factor);
    }
    offsets.push_back(*offset);
  }
  const auto size = static_cast<std::int64_t>(layout.getTypeAllocSize(variable.getValueType()));
  if (element <= field || element % field != 0 || size % element != 0) return;

  for (const Offset& offset : offsets) {
    IRBuilder<> builder(cast<Instruction>(offset.pointer->getUser()));
    const std::int64_t whole = divideFloorSigned(offset.constant, element);
    Value* sum = builder.getInt64((offset.constant - whole * element) * (size / element) + whole * field);
    for (const auto& [index, factor] : offset.terms) {
      Value* wide = builder.CreateSExt(index, sum->getType());
      sum = builder.CreateAdd(builder.CreateMul(wide, builder.getInt64(factor / element * field)), sum);
    }
    offset.pointer->set(builder.CreatePtrAdd(&variable, sum));
  }
}

}  // namespace

void split_into_planes(KernelForm& kernel) {
  const ValueSet own = derived_from_ids(kernel.entry());
  MapVector<GlobalVariable*, SmallVector<Instruction*>> by_variable;
  SmallVector<Value*> loads;
  for (Instruction& access : instructions(kernel.entry())) {
    const Use* pointer = pointer_operand(access);
    if (pointer == nullptr) continue;
    if (own.contains(&access)) loads.push_back(&access);
    if ((*pointer)->getType()->getPointerAddressSpace() != kWorkgroup) continue;
    auto* variable = dyn_cast<GlobalVariable>(base_of(*pointer));
    if (variable == nullptr) return;
    if (!variable->isDeclaration()) by_variable[variable].push_back(&access);
  }
  const ValueSet looked_up = derived_from(std::move(loads));
  for (const auto& [variable, accesses] : by_variable) split(*variable, accesses, looked_up);
  remove_dead_code(kernel.entry());
}

}  // namespace lanewise::compiler::simd
