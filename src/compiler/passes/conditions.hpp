// The comparisons that are known to have held on the way to each place in a function.
#pragma once

#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstrTypes.h>

#include <set>

namespace lanewise::compiler {

/// One of a list, nearest first. The empty list is null.
struct Condition {
  llvm::Value* subject;
  llvm::CmpInst::Predicate predicate;
  llvm::Value* bound;
  const Condition* earlier;

  friend auto operator<=>(const Condition&, const Condition&) = default;
};

class Conditions {
 public:
  Conditions(llvm::Function& function, const llvm::DominatorTree& dominators);

  const Condition* in(const llvm::BasicBlock* block) const { return blocks_.lookup(block); }
  const Condition* along(llvm::BasicBlock* from, const llvm::BasicBlock* to);
  /// Adds to `known` what follows from `test` having that value.
  const Condition* given(const Condition* known, llvm::Value* test, bool truth, unsigned depth = 0);

 private:
  const Condition* given_edge(const Condition* known, llvm::BasicBlock* from, const llvm::BasicBlock* to,
                              unsigned depth = 0);
  const Condition* given_phi(const Condition* known, llvm::PHINode& phi, bool truth, unsigned depth);

  const llvm::DominatorTree& dominators_;
  std::set<Condition> all_;
  llvm::DenseMap<const llvm::BasicBlock*, const Condition*> blocks_;
};

}  // namespace lanewise::compiler
