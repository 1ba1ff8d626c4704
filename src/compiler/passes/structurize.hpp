// Structured control flow, for the targets that need it.
#pragma once

#include <llvm/IR/Function.h>

#include <cstdint>
#include <vector>

namespace lanewise::compiler {

struct Construct;
using Sequence = std::vector<Construct>;

/// A piece of control flow with one way in and one way out.
///
/// A sequence starts and ends with a `Block` (unless it is an empty arm), and a `Block` stands before and after each
/// `If` and `Loop`. The block after an `If` has two predecessors: the last block of each arm or, for an empty arm, the
/// block before the `If`. The block before a `Loop` is its preheader. The block after it has the latch as its only
/// predecessor, and a phi for each value that is used after the loop.
struct Construct {
  enum class Kind : std::uint8_t { Block, If, Loop };

  Kind kind = Kind::Block;
  /// `Block`: the block. `If`: the block before it, whose branch takes `body` on true and `otherwise` on false.
  /// `Loop`: the latch, which is the last block of `body`; its branch goes to the first block of `body` or leaves.
  llvm::BasicBlock* block = nullptr;
  Sequence body;
  Sequence otherwise;
};

/// Rewrites any control flow, irreducible too, as a sequence whose last block holds the only return. `unreachable`
/// becomes a return. No block is duplicated, and flow that is already structured gains no branch.
///
/// A value that only one arm of an `If` hands on meets `undef` in a phi, as does a loop's next value on the way to a
/// `break`. Such a phi needs no blend, and is as uniform as its other operand. Blocks are all new, and in program
/// order.
Sequence structurize(llvm::Function& function);

}  // namespace lanewise::compiler
