// Cutting a kernel into pieces that hold no barrier, for targets that run a workgroup's invocations in turns.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/MapVector.h>

#include <vector>

#include "compiler/form/kernel.hpp"

namespace lanewise::compiler {

/// Whom an invocation must wait for before it starts a piece.
enum class Wait : std::uint8_t { Nobody, Subgroup, Workgroup };

/// Blocks at which pieces start.
using Cuts = llvm::MapVector<llvm::BasicBlock*, Wait>;

struct Piece {
  /// Takes and returns nothing. Its only return follows a store to `Pieces::next` and one to `Pieces::returned`.
  llvm::Function* body = nullptr;
  Wait wait = Wait::Nobody;
  /// The values that `next` can get.
  llvm::SmallVector<unsigned, 2> successors;
};

/// Each invocation has its own copy of the variables, which are only loaded and stored whole.
struct Pieces {
  /// Sorted by `wait`, and then in program order. The kernel starts at the first.
  std::vector<Piece> pieces;
  /// An i32: the piece to go on with. It gets `undef` where the invocation has returned.
  llvm::GlobalVariable* next = nullptr;
  /// An i1.
  llvm::GlobalVariable* returned = nullptr;
  /// The values that outlive a piece. On any path through one, the loads come before the stores.
  std::vector<llvm::GlobalVariable*> saved;
  /// Those of them whose value depends on the way that was taken. Each other one has a single piece that sets it.
  llvm::DenseSet<const llvm::Value*> phis;
};

/// Replaces the kernel by pieces, cut at each barrier and at `more`. No code is duplicated: a block that two pieces
/// lead to starts a piece of its own. The kernel must have no allocas, and loses its debug information.
Pieces cut_barriers(KernelForm& kernel, const Cuts& more);

using ValueSet = llvm::DenseSet<const llvm::Value*>;

/// These values, their users, and so on.
ValueSet derived_from(llvm::SmallVector<llvm::Value*> pending);

/// The values that are computed from an invocation's ids. Control flow is not followed, so this is only a guide to
/// which values differ between invocations.
ValueSet derived_from_ids(llvm::Function& function);

}  // namespace lanewise::compiler
