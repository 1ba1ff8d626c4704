// Writes the steps of a `RangeProof` that bound a function's integers.
#pragma once

#include <deque>
#include <map>

#include "compiler/passes/conditions.hpp"
#include "core/program.hpp"

namespace lanewise::compiler {

class RangeSteps {
 public:
  using Step = std::uint32_t;

  /// The steps are added to the program's proof.
  RangeSteps(llvm::Function& function, Program& program);

  /// What a scalar integer can be while that block runs.
  Step in_block(llvm::Value* value, const llvm::BasicBlock* block) { return range(value, conditions_.in(block)); }

  Step step(RangeStep step);
  Step constant(std::int64_t value, unsigned bits) { return leaf(RangeOp::Constant, bits, value); }
  Step unknown(unsigned bits) { return leaf(RangeOp::Unknown, bits); }
  /// In the width of `a`, unless `bits` is given.
  Step apply(RangeOp op, Step a, Step b = 0, unsigned bits = 0);
  Step compare(Step a, llvm::CmpInst::Predicate predicate, Step b);
  /// Whether the exact result of an operation fits the width of `a`.
  Step fits(RangeOp op, Step a, Step b);

  /// How many the launch has, in 64 bits.
  Step threads();

  /// Past this, each further value is unknown. That bounds the time of compiling and of launching.
  bool is_full() const;

 private:
  using Memo = llvm::DenseMap<std::pair<llvm::Value*, const Condition*>, Step>;

  /// A loop's variable, as it enters the loop and as it goes round.
  struct Counter {
    llvm::PHINode* phi;
    llvm::SmallVector<llvm::BasicBlock*, 2> entries;
    llvm::SmallVector<llvm::BasicBlock*, 2> latches;
  };

  /// While it lives, a phi is taken to lie in that range.
  class Assumption {
   public:
    Assumption(RangeSteps& steps, llvm::PHINode& phi, Step range) : steps_(steps), phi_(phi) {
      steps.assumed_[&phi] = range;
      steps.memos_.emplace_back();
    }
    Assumption(const Assumption&) = delete;
    ~Assumption() {
      steps_.assumed_.erase(&phi_);
      steps_.memos_.pop_back();
    }

   private:
    RangeSteps& steps_;
    llvm::PHINode& phi_;
  };

  // range_steps.cpp
  unsigned bits_of(Step step) const { return proof_.steps[step].bits; }
  Step leaf(RangeOp op, unsigned bits, std::int64_t number = 0);
  Step select(Step test, Step yes, Step no);
  Step where(Step value, llvm::CmpInst::Predicate predicate, Step bound);
  Step range(llvm::Value* value, const Condition* known);
  Step narrow(Step step, llvm::Value* value, const Condition& condition);
  Step derive(llvm::Instruction& value, const Condition* known);
  Step derive_select(llvm::SelectInst& choice, const Condition* known);
  std::optional<Step> derive_related(llvm::BinaryOperator& operation, const Condition* known);
  Step derive_arithmetic(llvm::BinaryOperator& operation, const Condition* known);
  Step derive_call(llvm::CallInst& call, const Condition* known);
  Step derive_load(llvm::LoadInst& load);

  // range_loops.cpp
  Step derive_phi(llvm::PHINode& phi, const Condition* known);
  Counter counter_of(llvm::PHINode& phi) const;
  Step incoming(llvm::PHINode& phi, llvm::ArrayRef<llvm::BasicBlock*> ways);
  bool is_tested(const Counter& counter);
  std::optional<Step> gain(llvm::Value* value, llvm::PHINode& phi, const Condition* known, unsigned depth = 0);
  std::optional<Step> increment(const Counter& counter);
  Step by_induction(const Counter& counter);
  std::optional<Step> trips_so_far(llvm::BasicBlock& header, const Condition* known);

  const Program& program_;
  RangeProof& proof_;
  llvm::DominatorTree dominators_;
  Conditions conditions_;
  std::map<RangeStep, Step> written_;
  /// Each later one holds what was found under one more assumption about a loop's variable.
  std::deque<Memo> memos_{1};
  llvm::DenseMap<llvm::Value*, Step> assumed_;
  unsigned depth_ = 0;
  unsigned open_selects_ = 0;
  unsigned visits_ = 0;
};

}  // namespace lanewise::compiler
