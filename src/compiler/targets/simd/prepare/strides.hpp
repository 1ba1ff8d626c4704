// How indices relate to each other. LLVM's own analysis gives up at the first extension of an index that may wrap.
#pragma once

#include <llvm/Analysis/LoopInfo.h>

#include "compiler/targets/simd/prepare/access.hpp"

namespace lanewise::compiler::simd {

/// Roughly how an index changes from one trip of a loop to the next; null if that is not steady.
llvm::Value* stride_of(llvm::IRBuilderBase& builder, llvm::Value* value, const llvm::Loop& loop, unsigned depth = 0);

/// An integer as a sum of multiples of other values, which may be wider, and a constant, modulo its size.
struct Linear {
  using Term = std::pair<llvm::Value*, std::uint64_t>;
  /// Sorted.
  llvm::SmallVector<Term, 4> terms;
  std::uint64_t constant = 0;

  static Linear of(llvm::Value* value);
  /// Ignores clamps and extensions too, and so is only a guide.
  static Linear sketch(llvm::Value* value);
};

/// `to - from`, if it is a constant.
std::optional<std::int64_t> difference(llvm::Value* from, llvm::Value* to);

/// How far one access lies beyond another.
struct Distance {
  std::int64_t bytes = 0;
  /// If not null, the extended indices of the two. The distance then holds only if they do not wrap round in between.
  llvm::CastInst* from = nullptr;
  llvm::CastInst* to = nullptr;

  static std::optional<Distance> between(const Access& from, const Access& to);
};

}  // namespace lanewise::compiler::simd
