// The ranges of phis. A loop's variable is bounded by induction where the loop tests it, and otherwise by the number of
// trips that another variable allows.
#include "compiler/passes/range_steps.hpp"
#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {

using namespace llvm;
using namespace llvm::PatternMatch;

RangeSteps::Step RangeSteps::derive_phi(PHINode& phi, const Condition* known) {
  if (const auto found = assumed_.find(&phi); found != assumed_.end()) return found->second;
  const Counter counter = counter_of(phi);
  if (!counter.latches.empty() && !is_tested(counter)) {
    const std::optional<Step> each = increment(counter);
    if (const std::optional<Step> trips = each ? trips_so_far(*phi.getParent(), known) : std::nullopt) {
      const Step gained = apply(RangeOp::Multiply, *each, *trips);
      return apply(RangeOp::Add, incoming(phi, counter.entries), gained);
    }
  }
  // The rest does not depend on where the value is used.
  if (known != nullptr) return range(&phi, nullptr);
  return counter.latches.empty() ? incoming(phi, counter.entries) : by_induction(counter);
}

RangeSteps::Counter RangeSteps::counter_of(PHINode& phi) const {
  Counter counter{&phi};
  for (BasicBlock* from : phi.blocks()) {
    if (!dominators_.isReachableFromEntry(from)) continue;
    (dominators_.dominates(phi.getParent(), from) ? counter.latches : counter.entries).push_back(from);
  }
  return counter;
}

RangeSteps::Step RangeSteps::incoming(PHINode& phi, ArrayRef<BasicBlock*> ways) {
  std::optional<Step> all;
  for (BasicBlock* from : ways) {
    const Step one = range(phi.getIncomingValueForBlock(from), conditions_.along(from, phi.getParent()));
    all = all ? apply(RangeOp::Unite, *all, one) : one;
  }
  return *all;
}

bool RangeSteps::is_tested(const Counter& counter) {
  BasicBlock* header = counter.phi->getParent();
  Value* next = counter.phi->getIncomingValueForBlock(counter.latches.front());
  const auto is_own = [&](Value* side) {
    const auto own = m_Specific(counter.phi);
    return side == next || match(side, m_CombineOr(m_ZExtOrSExtOrSelf(own), m_Add(own, m_ConstantInt())));
  };
  for (const Condition* known = conditions_.along(counter.latches.front(), header); known != conditions_.in(header);
       known = known->earlier) {
    if (is_own(known->subject) || is_own(known->bound)) return true;
  }
  return false;
}

/// `value - phi`, where `value` is a sum with `phi` as one term.
std::optional<RangeSteps::Step> RangeSteps::gain(Value* value, PHINode& phi, const Condition* known, unsigned depth) {
  constexpr unsigned kMaxDepth = 4;
  if (value == &phi) return constant(0, phi.getType()->getIntegerBitWidth());
  auto* sum = dyn_cast<BinaryOperator>(value);
  const bool adds = sum != nullptr && sum->getOpcode() == Instruction::Add;
  if (depth == kMaxDepth || sum == nullptr || (!adds && sum->getOpcode() != Instruction::Sub)) return std::nullopt;
  for (unsigned side = 0; side < (adds ? 2 : 1); ++side) {
    if (const std::optional<Step> part = gain(sum->getOperand(side), phi, known, depth + 1))
      return apply(adds ? RangeOp::Add : RangeOp::Subtract, *part, range(sum->getOperand(1 - side), known));
  }
  return std::nullopt;
}

/// What each trip adds.
std::optional<RangeSteps::Step> RangeSteps::increment(const Counter& counter) {
  PHINode& phi = *counter.phi;
  if (assumed_.contains(&phi)) return std::nullopt;
  const Assumption anything(*this, phi, unknown(phi.getType()->getIntegerBitWidth()));
  std::optional<Step> all;
  for (BasicBlock* latch : counter.latches) {
    const auto one = gain(phi.getIncomingValueForBlock(latch), phi, conditions_.along(latch, phi.getParent()));
    if (!one) return std::nullopt;
    all = all ? apply(RangeOp::Unite, *all, *one) : one;
  }
  return all;
}

/// Guesses a range that holds the first value. The guess is right if a trip that starts within it ends within it.
RangeSteps::Step RangeSteps::by_induction(const Counter& counter) {
  PHINode& phi = *counter.phi;
  const Step first = incoming(phi, counter.entries);
  const unsigned bits = bits_of(first);
  std::optional<Step> each = increment(counter);
  const auto grows = m_CombineOr(m_Shl(m_Specific(&phi), m_Value()), m_c_Mul(m_Specific(&phi), m_Value()));
  if (match(phi.getIncomingValueForBlock(counter.latches.front()), grows)) each = constant(1, bits);
  // A variable without a step usually shrinks. If it starts at zero, it may at least stay far from wrapping.
  const Step most = !each && first == constant(0, bits) && bits >= 32 ? constant(1 << 30, bits) : first;
  const Step guess =
      each ? apply(RangeOp::Onward, first, *each) : apply(RangeOp::Unite, first, apply(RangeOp::UpTo, most));

  const Assumption assumption(*this, phi, guess);
  const Step next = incoming(phi, counter.latches);
  const Step holds = apply(RangeOp::Contains, guess, next, 1);
  const Step found = apply(RangeOp::Unite, first, next);
  return select(holds, found, unknown(bits));
}

/// How often the loop may have gone round, to judge by how far a variable that does not wrap has come.
std::optional<RangeSteps::Step> RangeSteps::trips_so_far(BasicBlock& header, const Condition* known) {
  for (PHINode& phi : header.phis()) {
    if (!phi.getType()->isIntegerTy(32) && !phi.getType()->isIntegerTy(64)) continue;
    const Counter counter = counter_of(phi);
    const std::optional<Step> each = is_tested(counter) ? increment(counter) : std::nullopt;
    if (!each) continue;
    const Step now = range(&phi, known);
    const Step distance = apply(RangeOp::Subtract, now, incoming(phi, counter.entries), kExactBits);
    const Step trips = apply(RangeOp::UpTo, apply(RangeOp::Divide, distance, *each, kExactBits), 0, 64);
    const Step never_wraps = fits(RangeOp::Add, range(&phi, nullptr), *each);
    return select(never_wraps, trips, unknown(64));
  }
  return std::nullopt;
}

}  // namespace lanewise::compiler
