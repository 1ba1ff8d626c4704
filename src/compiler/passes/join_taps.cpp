// In `if (inside) sum += image[y * width + x + dx]`, each tap's index is known not to be negative only in its own
// branch. The least of them may well be negative, but it is then only a little so: with its sign, it is a base for them
// all.
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/address_sums.hpp"
#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

using Taps = SmallVector<const Address*>;

constexpr std::size_t kLeastTaps = 3;
/// What an access can add to its address by itself, in items of any size.
constexpr std::int64_t kMaxSpan = 1 << 16;
constexpr unsigned kMaxDepth = 10;

/// What gives the low half of a value from those of its two operands.
std::optional<Instruction::BinaryOps> wrapping_operation(Value* value) {
  const APInt* count = nullptr;
  if (match(value, m_AddLike(m_Value(), m_Value()))) return Instruction::Add;
  if (match(value, m_Sub(m_Value(), m_Value()))) return Instruction::Sub;
  if (match(value, m_Mul(m_Value(), m_Value()))) return Instruction::Mul;
  if (match(value, m_Shl(m_Value(), m_APInt(count))) && count->ult(32)) return Instruction::Shl;
  return std::nullopt;
}

/// Computes an index again at another place, where its parts may wrap.
class Rebuilder {
 public:
  Rebuilder(const Sum& index, Instruction& place, const DominatorTree& dominators)
      : builder_(&place), dominators_(dominators) {
    for (const auto& [first, second] : make_first_range(index.terms)) leaves_.insert_range(std::array{first, second});
  }

  /// Null if something that it needs is not there yet.
  Value* rebuild(Value* value, unsigned depth = 0) {
    if (!value->getType()->isIntegerTy(32) && !value->getType()->isIntegerTy(64)) return nullptr;
    if (isa<Constant>(value) || leaves_.contains(value)) {
      const bool is_there = dominators_.dominates(value, &*builder_.GetInsertPoint());
      return is_there ? builder_.CreateTrunc(value, builder_.getInt32Ty()) : nullptr;
    }
    if (depth == kMaxDepth) return nullptr;
    if (isa<TruncInst, ZExtInst, SExtInst>(value)) return rebuild(cast<Instruction>(value)->getOperand(0), depth + 1);
    const std::optional<Instruction::BinaryOps> operation = wrapping_operation(value);
    Value* a = operation ? rebuild(cast<Instruction>(value)->getOperand(0), depth + 1) : nullptr;
    Value* b = a != nullptr ? rebuild(cast<Instruction>(value)->getOperand(1), depth + 1) : nullptr;
    return b != nullptr ? builder_.CreateBinOp(*operation, a, b) : nullptr;
  }

 private:
  IRBuilder<> builder_;
  const DominatorTree& dominators_;
  SmallPtrSet<Value*, 8> leaves_;
};

void join(const Taps& taps, const DominatorTree& dominators) {
  const auto step_to = [&](const Address* tap) {
    return SignExtend64<32>(tap->index.constant - taps[0]->index.constant);
  };
  const auto [least, most] = std::ranges::minmax(taps, {}, step_to);
  auto* place = cast<Instruction>(taps[0]->pointer);
  for (const Address* tap : taps) place = dominators.findNearestCommonDominator(place, cast<Instruction>(tap->pointer));
  if (step_to(most) - step_to(least) > kMaxSpan || !dominators.dominates(least->root, place)) return;
  Value* index = Rebuilder(least->index, *place, dominators).rebuild(least->index_value);
  if (index == nullptr) return;

  IRBuilder<> builder(place);
  Value* offset = builder.CreateMul(builder.CreateSExt(index, builder.getInt64Ty()), builder.getInt64(least->scale));
  Value* base = builder.CreatePtrAdd(least->root, offset);
  for (const Address* tap : taps) {
    builder.SetInsertPoint(cast<Instruction>(tap->pointer));
    tap->pointer->replaceAllUsesWith(
        builder.CreatePtrAdd(base, builder.getInt64(least->bytes.constant + tap->distance_from(*least))));
  }
}

}  // namespace

void join_taps(Function& function, ArrayRef<Address> addresses) {
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  // Within one loop, so that no base takes registers through another.
  using Key = std::tuple<const Loop*, Value*, std::uint64_t, decltype(Sum::terms)>;
  std::map<Key, std::size_t> numbers;
  std::vector<Taps> rows;
  SmallPtrSet<Value*, 32> seen;
  for (const Address& address : addresses) {
    const auto* step = dyn_cast<GetElementPtrInst>(address.pointer);
    if (step == nullptr || address.scale == 0 || !address.bytes.terms.empty() || !seen.insert(address.pointer).second ||
        !dominators.isReachableFromEntry(step->getParent()))
      continue;
    const Key key{loops.getLoopFor(step->getParent()), address.root, address.scale, address.index.terms};
    const auto [found, is_new] = numbers.try_emplace(key, rows.size());
    (is_new ? rows.emplace_back() : rows[found->second]).push_back(&address);
  }
  for (const Taps& taps : rows) {
    if (taps.size() >= kLeastTaps) join(taps, dominators);
  }
}

}  // namespace lanewise::compiler
