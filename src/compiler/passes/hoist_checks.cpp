// A launch cannot prove a check whose index comes from data, such as a row of a sparse matrix. But where that index is
// linear in a loop's counter, each invocation can settle it before the loop. Those that pass run the loop without the
// check, and the others a copy that has it.
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "compiler/passes/llvm_passes.hpp"
#include "compiler/passes/loop_ranges.hpp"
#include "compiler/passes/loops.hpp"
#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

/// In a longer loop the checks weigh little, and a copy would cost compile time.
constexpr std::size_t kMaxLoopSize = 500;
constexpr std::size_t kMaxLoops = 16;
constexpr std::size_t kMaxTests = 32;

void add_terms(Value* ok, SmallSetVector<Value*, 8>& terms) {
  Value* a = nullptr;
  Value* b = nullptr;
  if (!match(ok, m_LogicalAnd(m_Value(a), m_Value(b)))) {
    terms.insert(ok);
    return;
  }
  add_terms(a, terms);
  add_terms(b, terms);
}

struct Plan {
  Loop* loop = nullptr;
  /// The comparisons that the promise settles.
  SmallVector<Instruction*> checks;
  LoopPromise promise;
  /// Once the tests are written: whether they pass, and what then stands for some of the loop's values.
  Value* passes = nullptr;
  SmallVector<std::pair<Instruction*, Value*>> replacements;
};

class Hoister {
 public:
  explicit Hoister(LlvmPasses& passes)
      : loops_(passes.get<LoopAnalysis>()),
        dominators_(passes.get<DominatorTreeAnalysis>()),
        evolution_(passes.get<ScalarEvolutionAnalysis>()),
        expander_(evolution_, "check") {
    expander_.disableCanonicalMode();
  }

  /// Takes the outermost loops that settle as many checks as the loops inside them would.
  SmallVector<Plan, 1> plans_within(Loop& loop) {
    SmallVector<Plan, 1> inner;
    std::size_t inner_checks = 0;
    for (Loop* child : loop) inner.append(plans_within(*child));
    for (const Plan& plan : inner) inner_checks += plan.checks.size();
    Plan own = plan_of(loop);
    if (own.checks.empty() || own.checks.size() < inner_checks) return inner;
    return {std::move(own)};
  }

  void write_tests(Plan& plan) {
    Instruction* end = plan.loop->getLoopPreheader()->getTerminator();
    IRBuilder<> builder(end);
    Value* all = builder.getTrue();
    for (const LoopPromise::Test& test : plan.promise.tests) {
      Value* value = expander_.expandCodeFor(test.value, nullptr, end);
      Value* passes = builder.CreateICmpULT(value, expander_.expandCodeFor(test.end, nullptr, end));
      // An index that no trip uses may be poison, which must not hide another test's failure.
      all = builder.CreateAnd(builder.CreateFreeze(passes), all);
    }
    plan.passes = all;
    for (Instruction* check : plan.checks) plan.replacements.emplace_back(check, builder.getTrue());
    for (Instruction* extension : instructions_of(*plan.loop)) {
      if (const SCEV* sum = unwrapped(*extension, plan.promise))
        plan.replacements.emplace_back(extension, expander_.expandCodeFor(sum, nullptr, extension));
    }
  }

 private:
  Plan plan_of(Loop& loop) {
    Plan plan{&loop};
    const SmallVector<Instruction*> code = instructions_of(loop);
    if (code.size() > kMaxLoopSize || !loop.isLoopSimplifyForm() || !loop.isSafeToClone() || meets_others(loop))
      return plan;
    SmallSetVector<Value*, 8> terms;
    for (Instruction* instruction : code) {
      const Use* pointer = pointer_operand(*instruction);
      if (pointer == nullptr || is_skipped_by_some_trips(*instruction->getParent())) continue;
      if (const CallInst* guard = as_op(getUnderlyingObject(*pointer), Op::Guard))
        add_terms(guard->getArgOperand(1), terms);
    }
    for (Value* term : terms) {
      auto* check = dyn_cast<ICmpInst>(term);
      if (check == nullptr || !loop.contains(check) || plan.promise.tests.size() >= kMaxTests) continue;
      const std::optional<LoopPromise> promise = promise_of(*check, loop, evolution_);
      if (!promise || !can_write(*promise, loop)) continue;
      plan.checks.push_back(check);
      plan.promise.append(*promise);
    }
    return plan;
  }

  /// Its accesses are often out of range on those trips, and the checked copy is slow.
  bool is_skipped_by_some_trips(const BasicBlock& block) const {
    return !is_on_every_trip(block, *loops_.getLoopFor(&block), dominators_);
  }

  bool can_write(const LoopPromise& promise, const Loop& loop) const {
    const Instruction* end = loop.getLoopPreheader()->getTerminator();
    return all_of(promise.tests, [&](const LoopPromise::Test& test) {
      return expander_.isSafeToExpandAt(test.value, end) && expander_.isSafeToExpandAt(test.end, end);
    });
  }

  /// An index that takes constant steps and does not wrap can be counted in 64 bits. Its unrolled accesses then differ
  /// by constants.
  const SCEV* unwrapped(Instruction& extension, const LoopPromise& promise) const {
    if (!isa<ZExtInst, SExtInst>(extension) || !extension.getType()->isIntegerTy(64)) return nullptr;
    const auto* found =
        find_if(promise.widened, [&](const auto& pair) { return pair.first == evolution_.getSCEV(&extension); });
    const auto* sum = found != promise.widened.end() ? dyn_cast<SCEVAddRecExpr>(found->second) : nullptr;
    return sum != nullptr && sum->getLoop()->contains(&extension) && isa<SCEVConstant>(sum->getOperand(1)) ? sum
                                                                                                           : nullptr;
  }

  const LoopInfo& loops_;
  const DominatorTree& dominators_;
  ScalarEvolution& evolution_;
  SCEVExpander expander_;
};

/// The loop must be closed: only phis at its exits use its values.
void split(const Plan& plan) {
  const Loop& loop = *plan.loop;
  ValueToValueMapTy copies;
  SmallVector<BasicBlock*> checked;
  for (BasicBlock* block : loop.blocks()) {
    copies[block] = checked.emplace_back(CloneBasicBlock(block, copies, "", block->getParent()));
  }
  remapInstructionsInBlocks(checked, copies);
  SmallVector<Loop::Edge> exits;
  loop.getExitEdges(exits);
  for (const auto& [from, to] : exits) {
    for (PHINode& phi : to->phis()) {
      Value* value = phi.getIncomingValueForBlock(from);
      phi.addIncoming(copies.count(value) != 0 ? &*copies[value] : value, cast<BasicBlock>(copies[from]));
    }
  }
  for (const Loop* each : loop.getLoopsInPreorder())
    forbid_unrolling(*cast<BasicBlock>(copies[each->getLoopLatch()])->getTerminator());

  Instruction* entry = loop.getLoopPreheader()->getTerminator();
  IRBuilder<>(entry).CreateCondBr(plan.passes, loop.getHeader(), cast<BasicBlock>(copies[loop.getHeader()]),
                                  MDBuilder(entry->getContext()).createLikelyBranchWeights());
  entry->eraseFromParent();
  for (const auto& [old, value] : plan.replacements) old->replaceAllUsesWith(value);
  for (Instruction* step : plan.promise.exact_steps) {
    step->setHasNoSignedWrap();
    step->setHasNoUnsignedWrap();
  }
}

}  // namespace

bool hoist_checks(LlvmPasses& passes) {
  if (calls_to(passes.function(), Op::Guard).empty()) return false;
  passes.run("loop-simplify,lcssa");
  SmallVector<Plan, 1> plans;
  {
    Hoister hoister(passes);
    for (Loop* loop : passes.get<LoopAnalysis>()) plans.append(hoister.plans_within(*loop));
    plans.truncate(std::min(plans.size(), kMaxLoops));
    for (Plan& plan : plans) hoister.write_tests(plan);
  }
  for (const Plan& plan : plans) split(plan);
  passes.invalidate();
  return !plans.empty();
}

}  // namespace lanewise::compiler
