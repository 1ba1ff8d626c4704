#pragma once

#include <llvm/ADT/DenseSet.h>

#include "compiler/passes/structurize.hpp"

namespace lanewise::compiler {

/// What all of a workgroup agrees on at its barriers, counting the invocations that `attend_barriers` keeps idle. Those
/// still compute whatever touches no memory, except inside a construct that has no barrier.
class Uniformity {
 public:
  explicit Uniformity(const Sequence& body);

  bool is_uniform(const llvm::Value* value) const { return !varying_.contains(value); }
  bool is_divergent(const Construct& construct) const { return divergent_.contains(&construct); }
  bool has_barrier(const Construct& construct) const { return with_barrier_.contains(&construct); }
  bool has_divergent_barrier() const;
  /// Whether some loop in `sequence` has a barrier.
  bool repeats_barrier(const Sequence& sequence) const;

 private:
  bool find_barriers(const Sequence& sequence);
  void visit(const Sequence& sequence, bool some_idle);
  void visit(llvm::BasicBlock& block, bool phis_vary, bool some_idle);

  llvm::DenseSet<const llvm::Value*> varying_;
  llvm::DenseSet<const Construct*> divergent_;
  llvm::DenseSet<const Construct*> with_barrier_;
};

}  // namespace lanewise::compiler
