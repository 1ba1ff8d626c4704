// Evaluates checked expressions: constant ones while the module is checked, and the rest once overrides have values.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "compiler/wgsl/model/tree.hpp"

namespace lanewise::compiler::wgsl {

class Evaluator {
 public:
  explicit Evaluator(Module& module) : module_(module) {}

  /// Gives the expression, which is not of the `Runtime` stage, its value.
  const Constant& evaluate(Expr& expr);

 private:
  using Parts = llvm::SmallVector<const Constant*, 4>;

  const Constant* value_of(Expr& expr);
  const Constant* compute(Expr& expr);
  const Constant* combine(const Expr& expr, llvm::ArrayRef<const Constant*> operands);
  const Constant* composite(const Type* type, llvm::ArrayRef<const Constant*> parts);
  /// A scalar or a vector.
  const Constant* from_lanes(const Type* type, llvm::function_ref<Constant(std::uint32_t)> lane);
  const Constant* construct(const Type* type, llvm::ArrayRef<const Constant*> operands);
  const Constant* convert(const Constant* value, const Type* type);
  const Constant* bitcast(const Constant& value, const Type* type);
  const Constant* apply(const Formula& formula, llvm::ArrayRef<const Constant*> operands);

  Module& module_;
  /// A formula's nodes serve every call, so they keep no values, and their errors belong to the call.
  bool in_formula_ = false;
  /// Constants share their parts, so converting each path to a part anew could take exponential time.
  llvm::DenseMap<std::pair<const Constant* const*, const Type*>, const Constant*> converted_;
};

/// Applies the rules that hold for those operands that have values, even if others have none: no division by zero, no
/// index past the end and so on.
void check_operands(const Module& module, const Expr& expr);

}  // namespace lanewise::compiler::wgsl
