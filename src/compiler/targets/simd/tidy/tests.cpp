#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>

#include <map>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/tidy/tidy.hpp"

namespace lanewise::compiler::simd {

using namespace llvm;
using namespace llvm::PatternMatch;

namespace {

/// Tests further apart than this stay apart: one for both would fail more often.
constexpr std::int64_t kMaxMergedSpan = 1024;

/// `root + offset`.
struct Offset {
  Value* root;
  APInt offset;

  explicit Offset(Value* value) : root(value), offset(value->getType()->getIntegerBitWidth(), 0) {
    const APInt* constant = nullptr;
    Value* rest = nullptr;
    if (!match(value, m_Add(m_Value(rest), m_APInt(constant)))) return;
    root = rest;
    offset = *constant;
  }
};

Value* plus(IRBuilderBase& builder, Value* value, const APInt& offset) {
  return offset.isZero() ? value : builder.CreateAdd(value, builder.getInt(offset));
}

/// Null if no operand has an offset.
Value* with_offset_outside(BinaryOperator& operation) {
  IRBuilder<> builder(&operation);
  const Offset left(operation.getOperand(0));
  const Offset right(operation.getOperand(1));
  if (left.offset.isZero() && right.offset.isZero()) return nullptr;
  const auto* constant = dyn_cast<ConstantInt>(right.root);
  switch (operation.getOpcode()) {
    case Instruction::Add:
      if (constant != nullptr) return plus(builder, left.root, left.offset + right.offset + constant->getValue());
      return plus(builder, builder.CreateAdd(left.root, right.root), left.offset + right.offset);
    case Instruction::Sub:
      return plus(builder, builder.CreateSub(left.root, right.root), left.offset - right.offset);
    case Instruction::Mul:
    case Instruction::Shl:
      if (constant == nullptr || !right.offset.isZero()) return nullptr;
      return plus(
          builder, builder.CreateBinOp(operation.getOpcode(), left.root, right.root),
          isa<ShlOperator>(operation) ? left.offset << constant->getValue() : left.offset * constant->getValue());
    default:
      return nullptr;
  }
}

/// The tests that must all pass for one branch.
class Conjunction {
 public:
  explicit Conjunction(BranchInst& branch) : builder_(&branch) {
    SmallPtrSet<Value*, 32> seen;
    for (SmallVector<Value*> pending{branch.getCondition()}; !pending.empty();) {
      Value* test = pending.pop_back_val();
      if (!seen.insert(test).second) continue;
      if (match(test, m_And(m_Value(), m_Value()))) {
        append_range(pending, cast<User>(test)->operand_values());
      } else if (!add_range(test) && !add_window(test)) {
        others_.push_back(test);
      }
    }
  }

  SmallVector<Value*> merged() {
    SmallVector<Value*> tests = others_;
    for (const Window& window : windows_) {
      llvm::Type* type = window.root->getType();
      Value* span = ConstantInt::get(type, window.last - window.first);
      tests.push_back(
          builder_.CreateICmpULT(plus(builder_, window.root, APInt(type->getIntegerBitWidth(), window.first, true)),
                                 builder_.CreateBinaryIntrinsic(Intrinsic::usub_sat, window.bound, span)));
    }
    for (const auto& [root, allowed] : ranges_) {
      if (any_of(windows_,
                 [&](const Window& window) { return window.root == root && allowed.contains(window.roots()); }))
        continue;
      CmpInst::Predicate predicate{};
      APInt bound;
      APInt offset;
      allowed.getEquivalentICmp(predicate, bound, offset);
      tests.push_back(builder_.CreateICmp(predicate, plus(builder_, root, offset), builder_.getInt(bound)));
    }
    return tests;
  }

 private:
  /// Everything from `root + first` to `root + last` is below `bound`, and does not wrap round.
  struct Window {
    Value* root;
    Value* bound;
    std::int64_t first;
    std::int64_t last;

    /// The roots that can pass, whatever the bound is.
    ConstantRange roots() const {
      const unsigned bits = root->getType()->getIntegerBitWidth();
      return ConstantRange(APInt(bits, -first, true), APInt(bits, -last - 1, true));
    }
  };

  /// A comparison with a constant.
  bool add_range(Value* test) {
    CmpPredicate predicate;
    Value* value = nullptr;
    const APInt* bound = nullptr;
    if (!match(test, m_ICmp(predicate, m_Value(value), m_APInt(bound)))) return false;
    const Offset index(value);
    const ConstantRange allowed = ConstantRange::makeExactICmpRegion(predicate, *bound).subtract(index.offset);
    for (auto& [root, known] : ranges_) {
      const std::optional<ConstantRange> both = root == index.root ? known.exactIntersectWith(allowed) : std::nullopt;
      if (!both) continue;
      known = *both;
      return true;
    }
    ranges_.emplace_back(index.root, allowed);
    return true;
  }

  bool add_window(Value* test) {
    Value* value = nullptr;
    Value* bound = nullptr;
    if (!match(test, m_SpecificICmp(CmpInst::ICMP_ULT, m_Value(value), m_Value(bound)))) return false;
    if (!value->getType()->isIntegerTy(32) && !value->getType()->isIntegerTy(64)) return false;
    std::uint64_t span = 0;
    Value* whole = nullptr;
    if (match(bound, m_Intrinsic<Intrinsic::usub_sat>(m_Value(whole), m_ConstantInt(span)))) bound = whole;
    const Offset index(value);
    if (span > kMaxMergedSpan || !index.offset.isSignedIntN(24)) return false;
    const std::int64_t first = index.offset.getSExtValue();
    const std::int64_t last = first + static_cast<std::int64_t>(span);
    for (Window& known : windows_) {
      const Window both{index.root, bound, std::min(known.first, first), std::max(known.last, last)};
      if (known.root != both.root || known.bound != bound || both.last - both.first > kMaxMergedSpan) continue;
      known = both;
      return true;
    }
    windows_.push_back({index.root, bound, first, last});
    return true;
  }

  IRBuilder<> builder_;
  SmallVector<Window> windows_;
  SmallVector<std::pair<Value*, ConstantRange>> ranges_;
  SmallVector<Value*> others_;
};

/// The depth of the loop in which a test changes, once `hoist_invariants` has run.
unsigned depth_of(Value* value, const LoopInfo& loops, unsigned steps = 2) {
  auto* own = dyn_cast<Instruction>(value);
  if (own == nullptr) return 0;
  if (steps == 0 || !isa<ICmpInst, BinaryOperator, SaturatingInst>(own)) return loops.getLoopDepth(own->getParent());
  return std::max(depth_of(own->getOperand(0), loops, steps - 1), depth_of(own->getOperand(1), loops, steps - 1));
}

}  // namespace

void expose_offsets(Function& function) {
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function)) {
    for (Instruction& value : make_early_inc_range(*block)) {
      auto* operation = dyn_cast<BinaryOperator>(&value);
      if (operation == nullptr || !value.getType()->isIntegerTy()) continue;
      if (Value* better = with_offset_outside(*operation)) replace(value, better);
    }
  }
}

void merge_tests(Function& function) {
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  for (BranchInst* branch : all_of_kind<BranchInst>(function)) {
    if (!branch->hasMetadata(kSpeculates)) continue;
    std::multimap<unsigned, Value*> by_depth;
    for (Value* test : Conjunction(*branch).merged()) by_depth.emplace(depth_of(test, loops), test);
    branch->setCondition(IRBuilder<>(branch).CreateAnd(to_vector(make_second_range(by_depth))));
  }
}

}  // namespace lanewise::compiler::simd
