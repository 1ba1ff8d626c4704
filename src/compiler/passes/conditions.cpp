#include "compiler/passes/conditions.hpp"

#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {

using namespace llvm;
using namespace llvm::PatternMatch;

Conditions::Conditions(Function& function, const DominatorTree& dominators) : dominators_(dominators) {
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function)) {
    if (block->isEntryBlock()) continue;
    BasicBlock* from = block->getSinglePredecessor();
    const Condition* known = from != nullptr ? along(from, block) : in(dominators[block]->getIDom()->getBlock());
    blocks_[block] = known;
  }
}

const Condition* Conditions::along(BasicBlock* from, const BasicBlock* to) { return given_edge(in(from), from, to); }

const Condition* Conditions::given_edge(const Condition* known, BasicBlock* from, const BasicBlock* to,
                                        unsigned depth) {
  auto* branch = dyn_cast<BranchInst>(from->getTerminator());
  if (branch == nullptr || from->getUniqueSuccessor() != nullptr) return known;
  return given(known, branch->getCondition(), branch->getSuccessor(0) == to, depth);
}

const Condition* Conditions::given(const Condition* known, Value* test, bool truth, unsigned depth) {
  constexpr unsigned kMaxDepth = 8;
  if (depth++ == kMaxDepth) return known;
  Value* a = nullptr;
  Value* b = nullptr;
  if (auto* comparison = dyn_cast<ICmpInst>(test)) {
    const CmpInst::Predicate predicate = truth ? comparison->getPredicate() : comparison->getInversePredicate();
    return &*all_.insert({comparison->getOperand(0), predicate, comparison->getOperand(1), known}).first;
  }
  if (truth ? match(test, m_LogicalAnd(m_Value(a), m_Value(b))) : match(test, m_LogicalOr(m_Value(a), m_Value(b))))
    return given(given(known, a, truth, depth), b, truth, depth);
  if (match(test, m_Not(m_Value(a)))) return given(known, a, !truth, depth);
  if (const CallInst* opaque = as_op(test, Op::Opaque)) return given(known, opaque->getArgOperand(0), truth, depth);
  auto* phi = dyn_cast<PHINode>(test);
  return phi != nullptr ? given_phi(known, *phi, truth, depth) : known;
}

/// `a && b` is a phi, which is true only when it is reached by way of `b`.
const Condition* Conditions::given_phi(const Condition* known, PHINode& phi, bool truth, unsigned depth) {
  const Constant* opposite = ConstantInt::getBool(phi.getType(), !truth);
  const auto ways = to_vector(make_filter_range(
      phi.blocks(), [&](BasicBlock* from) { return phi.getIncomingValueForBlock(from) != opposite; }));
  // What held before a loop went round says nothing about the values of the next trip.
  if (ways.size() != 1 || dominators_.dominates(phi.getParent(), ways.front())) return known;
  const BasicBlock* to = phi.getParent();
  for (BasicBlock* from = ways.front(); from != nullptr; from = from->getSinglePredecessor()) {
    known = given_edge(known, from, std::exchange(to, from), depth);
    if (dominators_.dominates(from, phi.getParent())) break;
  }
  return given(known, phi.getIncomingValueForBlock(ways.front()), truth, depth);
}

}  // namespace lanewise::compiler
