// A check of a pointer that was moved more than once compares 64-bit byte offsets. Where it cannot be proved, a launch
// can often still show that counting elements in 32 bits gives the same answer, at half the cost.
#pragma once

#include <optional>

#include "compiler/form/ops.hpp"

namespace lanewise::compiler {

/// A guard of `start + offset` that tests `offset < limit`, where `offset` is `scale * index + rest`.
struct WideCheck {
  struct Term {
    llvm::Value* value;
    std::uint64_t factor;
  };

  static std::optional<WideCheck> of(llvm::CallInst& guard);

  /// Right if the index is at least -2^31 and below 2^32, the limit is at most 2^31 elements, and `whole_size` is a
  /// multiple of the scale.
  void narrow() const;

  llvm::CallInst* guard;
  llvm::ICmpInst* test;
  /// The index is the sum of these and `first`.
  llvm::SmallVector<Term> terms;
  std::uint64_t first = 0;
  std::uint64_t scale = 0;
  std::uint64_t rest = 0;
  /// The buffer's size, if the access lies within one element. All the fields of an element then share a check.
  llvm::Value* whole_size = nullptr;
};

}  // namespace lanewise::compiler
