// Rearranging the elements of several vectors with few shuffles.
#pragma once

#include <llvm/ADT/Sequence.h>

#include "compiler/targets/simd/lanes/gang.hpp"

namespace lanewise::compiler::simd {

/// Names for a vector's first elements. Elements of the same name have the same value.
using Tags = llvm::SmallVector<std::int64_t, 16>;

inline Tags tags_from(std::int64_t start, unsigned count) {
  return llvm::to_vector<16>(llvm::seq<std::int64_t>(start, start + count));
}

struct Tagged {
  llvm::Value* vector;
  Tags tags;
};

/// A vector for each list in `wanted`; an element that no source has is arbitrary. No vector is longer than `length`.
ValueList regroup(llvm::IRBuilderBase& builder, llvm::ArrayRef<Tagged> sources, llvm::ArrayRef<Tags> wanted,
                  unsigned length);

}  // namespace lanewise::compiler::simd
