// What stands for each of a piece's values in the vector code.
#pragma once

#include "compiler/targets/simd/lanes/gang.hpp"
#include "compiler/targets/simd/lanes/shapes.hpp"

namespace lanewise::compiler::simd {

/// Every form that a value's shape allows is written, and those that go unused are removed later.
struct Forms {
  /// Null for an exact shape.
  llvm::Value* vector = nullptr;
  /// For a known shape, the first lane of each run.
  ValueList firsts;
  /// For a guessed shape, the conditions under which `firsts` tell the truth.
  ValueList conditions;
};

class Values {
 public:
  Values(Gang& gang, const Shapes& shapes) : gang_(gang), builder_(gang.builder), shapes_(shapes) {}

  const Shapes& shapes() const { return shapes_; }
  Forms forms(llvm::Value* value) const;
  void set(llvm::Value* value, Forms forms) { forms_[value] = std::move(forms); }
  /// For a value that is uniform or has no known shape. `made` is a scalar or a vector accordingly.
  void set(llvm::Value* value, llvm::Value* made);

  /// Appends a value's forms to a list, and takes them back from one. Their number depends only on its shape.
  void flatten(llvm::Value* value, ValueList& list);
  void unflatten(llvm::Value* value, llvm::ArrayRef<llvm::Value*>& list);

  /// One lane of a value with a known shape.
  llvm::Value* lane(llvm::Value* value, unsigned lane);
  llvm::Value* vector(llvm::Value* value);
  /// A scalar if the value is uniform, and otherwise a vector.
  llvm::Value* narrowest(llvm::Value* value) { return shapes_.is_uniform(value) ? lane(value, 0) : vector(value); }

  /// Writes an instruction that touches no memory and has no effect.
  void compute(llvm::Instruction& operation);

  /// A scalar that is true only if a known shape holds.
  llvm::Value* shape_holds(llvm::Value* value);
  /// A scalar that is true only if `condition` is `wanted` in all of `lanes`. It uses no vectors where it can, and may
  /// then be false because of a lane that does not matter.
  llvm::Value* holds_in(llvm::Value* lanes, llvm::Value* condition, bool wanted);
  /// The lanes whose value is not what the guessed shape says.
  llvm::Value* leaves_shape(llvm::Value* value);
  /// The same tests, made on vectors: they cost more, but look only at `lanes`.
  llvm::Value* shape_holds_in(llvm::Value* lanes, llvm::Value* value);
  llvm::Value* vector_holds_in(llvm::Value* lanes, llvm::Value* condition, bool wanted);

 private:
  llvm::Value* expand(llvm::Value* value);
  llvm::Value* expand_condition(llvm::Value* value);
  llvm::Value* compute_vector(llvm::Instruction& operation);
  llvm::Value* compute_lane(llvm::Instruction& operation, unsigned lane);
  llvm::Value* test_guess(llvm::Instruction& operation);
  llvm::Value* test_quotient(llvm::Instruction& operation, unsigned first, unsigned count);
  llvm::Value* test_no_wrap(llvm::Value* value, unsigned first, unsigned count, bool is_signed);
  llvm::Value* test_comparison(llvm::CmpInst::Predicate predicate, llvm::Value* a, llvm::Value* b);

  Gang& gang_;
  llvm::IRBuilder<>& builder_;
  const Shapes& shapes_;
  llvm::DenseMap<llvm::Value*, Forms> forms_;
  /// The vectors that cold code has computed for itself, by block.
  llvm::DenseMap<std::pair<llvm::Value*, llvm::BasicBlock*>, llvm::Value*> cold_vectors_;
  unsigned depth_ = 0;
};

/// The `index < bound` that a guard's condition comes to; null if it has another form.
llvm::ICmpInst* range_check_in(llvm::Value* condition);

/// The instruction's work on other operands, which may be vectors.
llvm::Value* rebuild(Gang& gang, llvm::Instruction& operation, llvm::ArrayRef<llvm::Value*> operands);

/// An instruction's operands, without the function that it calls.
inline llvm::User::op_range inputs_of(llvm::Instruction& instruction) {
  auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call != nullptr ? call->args() : instruction.operands();
}

}  // namespace lanewise::compiler::simd
