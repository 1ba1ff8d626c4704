// Accesses to a few neighbouring elements at a place of each lane's own: a matrix's row, or a struct that an index
// picks. Each lane's elements are copied in one move, and the copies are transposed. Gathers would take several times
// as long.
#pragma once

#include "compiler/targets/simd/lanes/memory.hpp"

namespace lanewise::compiler::simd {

class Rows {
 public:
  static bool can_join(const Bundle& bundle, const Access& other);
  static std::optional<Rows> plan(Gang& gang, Values& values, const Bundle& bundle);

  /// Whether the members' addresses are a fixed distance apart whatever happens.
  bool is_sure() const { return low_index_ == nullptr; }
  /// A scalar that is true only if all active lanes are in range, and their members that distance apart.
  llvm::Value* test() const;
  ValueList write() const;

 private:
  Rows(Gang& gang, Values& values, const Bundle& bundle) : gang_(gang), values_(values), bundle_(bundle) {}

  llvm::Value* test_order(llvm::Value* low, llvm::Value* high, bool is_signed) const;
  void copy_rows(llvm::Type* element) const;
  ValueList row_pointers() const;
  ValueList load_rows(llvm::Type* element, unsigned lanes) const;

  Gang& gang_;
  Values& values_;
  const Bundle& bundle_;
  /// Each member's place in the row, in elements.
  llvm::SmallVector<unsigned, 16> places_;
  /// The members at the row's two ends.
  unsigned lowest_ = 0;
  unsigned highest_ = 0;
  /// Their extended indices, if those differ.
  llvm::CastInst* low_index_ = nullptr;
  llvm::CastInst* high_index_ = nullptr;
  /// The elements from one lane's copy to the next.
  unsigned pitch_ = 0;
};

}  // namespace lanewise::compiler::simd
