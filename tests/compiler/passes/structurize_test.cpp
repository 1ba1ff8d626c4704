#include "compiler/passes/structurize.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SourceMgr.h>

#include <random>

#include "compiler/passes/passes.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

/// The values that `@f` passes to `@note` for one argument, up to a limit.
std::vector<std::uint64_t> trace(Function& function, std::uint32_t argument) {
  DenseMap<Value*, Constant*> values{{function.getArg(0), ConstantInt::get(function.getArg(0)->getType(), argument)}};
  const auto get = [&](Value* value) { return isa<Constant>(value) ? cast<Constant>(value) : values.lookup(value); };
  std::vector<std::uint64_t> notes;
  for (BasicBlock *block = &function.front(), *from = nullptr; block != nullptr && notes.size() < 400;) {
    std::vector<Constant*> incoming;
    for (PHINode& phi : block->phis()) incoming.push_back(get(phi.getIncomingValueForBlock(from)));
    for (auto [phi, value] : zip(block->phis(), incoming)) values[&phi] = value;
    for (Instruction& step : make_range(block->getFirstNonPHIIt(), block->getTerminator()->getIterator())) {
      const auto operands = map_to_vector(step.operand_values(), get);
      if (isa<CallInst>(step)) {
        notes.push_back(cast<ConstantInt>(operands[0])->getZExtValue());
      } else {
        values[&step] = ConstantFoldInstOperands(&step, operands, function.getDataLayout());
      }
    }
    from = block;
    if (auto* choice = dyn_cast<SwitchInst>(from->getTerminator())) {
      block = choice->findCaseValue(cast<ConstantInt>(get(choice->getCondition())))->getCaseSuccessor();
    } else if (auto* branch = dyn_cast<BranchInst>(from->getTerminator())) {
      block = branch->getSuccessor(branch->isConditional() && cast<ConstantInt>(get(branch->getCondition()))->isZero());
    } else {
      block = nullptr;
    }
  }
  notes.resize(std::min<std::size_t>(notes.size(), 400));
  return notes;
}

/// Checks that the edges are those that the constructs describe. Gives the depth.
int check_shape(const Sequence& sequence, std::size_t& blocks) {
  int depth = 0;
  EXPECT_TRUE(sequence.empty() || sequence.size() % 2 == 1);
  for (std::size_t i = 0; i < sequence.size(); ++i) {
    const Construct& construct = sequence[i];
    EXPECT_EQ(construct.kind == Construct::Kind::Block, i % 2 == 0);
    if (construct.kind == Construct::Kind::Block) {
      ++blocks;
      continue;
    }
    BasicBlock* before = sequence[i - 1].block;
    BasicBlock* after = sequence[i + 1].block;
    if (construct.kind == Construct::Kind::If) {
      EXPECT_EQ(construct.block, before);
      EXPECT_TRUE(after->hasNPredecessors(2));
      for (const auto& [index, arm] : {std::pair{0, &construct.body}, std::pair{1, &construct.otherwise}}) {
        EXPECT_EQ(before->getTerminator()->getSuccessor(index), arm->empty() ? after : arm->front().block);
        EXPECT_TRUE(arm->empty() || arm->back().block->getSingleSuccessor() == after);
      }
    } else {
      EXPECT_EQ(construct.block, construct.body.back().block);
      EXPECT_EQ(before->getSingleSuccessor(), construct.body.front().block);
      EXPECT_EQ(after->getSinglePredecessor(), construct.block);
      EXPECT_TRUE(is_contained(successors(construct.block), construct.body.front().block));
    }
    depth = std::max({depth, 1 + check_shape(construct.body, blocks), 1 + check_shape(construct.otherwise, blocks)});
  }
  return depth;
}

class Structurize : public testing::Test {
 protected:
  /// Each block stirs one of three variables, notes it, and ends with its line of `endings`, which may test `%c` or
  /// switch on `%s`. Blocks are named b0, b1 and so on.
  Function& build(const std::vector<std::string>& endings) {
    std::string text = "declare void @note(i32)\ndefine void @f(i32 %x) {\n";
    for (int i = 0; i < 3; ++i) text += fmt::format("%v{0} = alloca i32\nstore i32 %x, ptr %v{0}\n", i);
    text += "br label %b0\n";
    for (std::size_t i = 0; i < endings.size(); ++i) {
      text += fmt::format(
          "b{0}: %a{0} = load i32, ptr %v{1}\n %e{0} = load i32, ptr %v{2}\n %m{0} = mul i32 %a{0}, 1664525\n"
          "%p{0} = add i32 %m{0}, %e{0}\n %n{0} = add i32 %p{0}, {3}\n store i32 %n{0}, ptr %v{1}\n"
          "call void @note(i32 %n{0})\n %s{0} = lshr i32 %n{0}, 29\n %c{0} = icmp ult i32 %n{0}, {4}\n",
          i, i % 3, i / 3 % 3, 1013904223 + i, endings.size() > 100 ? 1U << 24 : 1U << 31);
      text += fmt::format(fmt::runtime(endings[i]), fmt::arg("c", fmt::format("i1 %c{}", i)),
                          fmt::arg("s", fmt::format("i32 %s{}", i)));
      text += '\n';
    }
    SMDiagnostic problem;
    module_ = parseAssemblyString(text + "}", problem, context_);
    if (!module_) throw std::logic_error(problem.getMessage().str());
    run_llvm_passes(*module_->getFunction("f"), "mem2reg");
    return *module_->getFunction("f");
  }

  /// Gives the depth.
  static int check(Function& function) {
    std::vector<std::vector<std::uint64_t>> expected;
    for (std::uint32_t x = 1; x < 7; ++x) expected.push_back(trace(function, x * 2654435761U));
    const Sequence sequence = structurize(function);
    EXPECT_FALSE(verifyFunction(function, &errs()));
    std::size_t blocks = 0;
    const int depth = check_shape(sequence, blocks);
    EXPECT_EQ(blocks, function.size());
    EXPECT_TRUE(isa<ReturnInst>(sequence.back().block->getTerminator()));
    const DominatorTree dominators(function);
    const LoopInfo loops(dominators);
    for (const Loop* loop : loops) EXPECT_TRUE(loop->isRecursivelyLCSSAForm(dominators, loops));
    for (std::uint32_t x = 1; x < 7 && !HasFailure(); ++x) EXPECT_EQ(trace(function, x * 2654435761U), expected[x - 1]);
    return depth;
  }

  static std::string go(std::size_t to) { return fmt::format("br label %b{}", to); }
  static std::string fork(std::size_t a, std::size_t b) {
    return fmt::format("br {{c}}, label %b{}, label %b{}", a, b);
  }

  /// Adds blocks whose edges go mostly forward, and all to the added blocks.
  static void add_random(std::vector<std::string>& endings, std::mt19937& random) {
    const std::size_t first = endings.size();
    const std::size_t count = 2 + random() % 24;
    for (std::size_t i = 0; i < count; ++i) {
      const auto target = [&] { return first + (random() % 5 == 0 ? random() : i + 1 + random() % 4) % count; };
      const std::size_t a = target();
      const std::size_t b = target();
      const auto kind = random() % 16;
      endings.push_back(kind == 0   ? "ret void"
                        : kind == 1 ? "unreachable"
                        : kind == 2 ? fmt::format("switch {{s}}, label %b{} [i32 0, label %b{} i32 1, label %b{} "
                                                  "i32 5, label %b{}]",
                                                  a, b, target(), b)
                        : kind < 6  ? go(a)
                                    : fork(a, b));
    }
  }

 private:
  LLVMContext context_;
  std::unique_ptr<Module> module_;
};

TEST_F(Structurize, RandomGraphsKeepTheirMeaning) {
  for (unsigned seed = 0; seed < 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::vector<std::string> endings;
    add_random(endings, random);
    check(build(endings));
  }
}

TEST_F(Structurize, StructuredFlowGainsNothing) {
  // An if-else whose arms hold a loop and an if, all inside a loop.
  Function& function = build({fork(1, 3), fork(1, 2), go(6), fork(5, 4), go(5), go(6), fork(7, 0), "ret void"});
  EXPECT_EQ(check(function), 3);
  const auto is_test = [](Instruction& step) { return isa<BranchInst>(step) && step.getNumSuccessors() == 2; };
  EXPECT_EQ(count_if(instructions(function), is_test), 4);
  EXPECT_TRUE(none_of(instructions(function),
                      [](Instruction& step) { return step.getType()->isIntegerTy(1) && !isa<ICmpInst>(step); }));
}

TEST_F(Structurize, ManyEarlyReturnsDoNotNestWithoutEnd) {
  for (unsigned seed = 0; seed < 30 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::vector<std::string> endings{go(2), "ret void"};
    while (endings.size() < (seed == 0 ? 3000 : 110)) endings.push_back(fork(1, endings.size() + 1));
    std::mt19937 random(seed);
    add_random(endings, random);
    EXPECT_LT(check(build(endings)), 130);
  }
}

}  // namespace
}  // namespace lanewise::compiler
