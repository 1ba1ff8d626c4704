#include "compiler/passes/counted_loops.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/steady_values.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

std::optional<CountedLoop> as_counted_loop(const Loop& loop, BasicBlock& exiting) {
  CountedLoop found{.test = dyn_cast<BranchInst>(exiting.getTerminator()), .latch = loop.getLoopLatch()};
  CmpPredicate predicate;
  Value* counter = nullptr;
  if (found.test == nullptr || found.latch == nullptr ||
      !match(found.test->getCondition(), m_ICmp(predicate, m_Value(counter), m_Value(found.bound))))
    return std::nullopt;
  found.predicate = predicate;
  if (!loop.contains(found.test->getSuccessor(0))) found.predicate = CmpInst::getInversePredicate(predicate);

  auto* phi = dyn_cast<PHINode>(counter);
  if (phi == nullptr || phi->getParent() != loop.getHeader() || !phi->getType()->isIntegerTy() ||
      phi->getType()->getIntegerBitWidth() > 64)
    return std::nullopt;
  found.next = phi->getIncomingValueForBlock(found.latch);
  if (!match(found.next, m_c_Add(m_Specific(phi), m_Value(found.step)))) return std::nullopt;
  if (BasicBlock* entry = loop.getLoopPredecessor()) found.start = phi->getIncomingValueForBlock(entry);
  found.is_innermost = loop.isInnermost();
  return found;
}

}  // namespace

std::vector<CountedLoop> counted_loops(Function& function) {
  const LoopInfo loops{DominatorTree(function)};
  std::vector<CountedLoop> found;
  for (BasicBlock& block : function) {
    const Loop* loop = loops.getLoopFor(&block);
    if (loop == nullptr || !loop->isLoopExiting(&block)) continue;
    if (const std::optional<CountedLoop> one = as_counted_loop(*loop, block)) found.push_back(*one);
  }
  return found;
}

bool strides_by_grid(const Program& program, const CountedLoop& loop) {
  return launch_inputs_of(program, loop.step).grid;
}

SmallVector<Instruction*> arguments_of_length(const Program& program, const CountedLoop& loop) {
  SmallVector<Instruction*> arguments;
  if (!loop.is_innermost || loop.start == nullptr) return {};
  for (Value* part : {loop.start, loop.step, loop.bound}) {
    if (isa<Constant>(part)) continue;
    const LaunchInputs inputs = launch_inputs_of(program, part);
    if (inputs.grid || inputs.arguments.empty()) return {};
    append_range(arguments, inputs.arguments);
  }
  return arguments;
}

void leave_after_one_trip(ArrayRef<BranchInst*> tests) {
  if (tests.empty()) return;
  const LoopInfo loops{DominatorTree(*tests.front()->getFunction())};
  for (BranchInst* test : tests) {
    const Loop& loop = *loops.getLoopFor(test->getParent());
    BasicBlock* header = loop.getHeader();
    IRBuilder<> builder(header, header->begin());
    PHINode* is_first = builder.CreatePHI(builder.getInt1Ty(), 2);
    for (BasicBlock* from : predecessors(header)) is_first->addIncoming(builder.getInt1(!loop.contains(from)), from);
    builder.SetInsertPoint(test);
    Value* leaves = builder.getInt1(!loop.contains(test->getSuccessor(0)));
    test->setCondition(builder.CreateSelect(is_first, test->getCondition(), leaves));
  }
}

}  // namespace lanewise::compiler
