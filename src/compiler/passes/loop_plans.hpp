// How a GPU should get several of an inner loop's loads in flight.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include <cstdint>

namespace lanewise::compiler {

enum class LoopPlan : std::uint8_t {
  Unroll,
  /// Unrolled trips can share wide loads, and the loop that makes the trips left over reads ahead.
  UnrollThenReadAhead,
  /// For loops that are mostly short, or whose branches would keep the loads of unrolled trips apart.
  ReadAhead,
};

LoopPlan plan_of(const llvm::Loop& loop, const llvm::DominatorTree& dominators);

/// Whether a counter steps by a subgroup or more, as when the threads of a block take turns along a row.
bool is_strided(const llvm::Loop& loop);

}  // namespace lanewise::compiler
