// Which of the values that outlive a piece are the same for a whole set of invocations: a workgroup, or a gang.
#pragma once

#include "compiler/targets/simd/lanes/shapes.hpp"

namespace lanewise::compiler::simd {

struct Sharing {
  /// The saved variables of which the invocations need their own copies.
  ValueSet differing;
  /// Whether they may go on to different pieces.
  bool goes_apart = false;
  /// Whether some may return while others go on.
  bool thins = false;
};

/// Gives a piece's shapes, from the variables that are known to differ.
using ShapeFinder = llvm::function_ref<Shapes(const Sequence& piece, const ValueSet& differing)>;

/// A variable is shared if it only gets uniform values, and only in pieces that all the invocations run in one turn.
Sharing find_sharing(const Pieces& cut, llvm::ArrayRef<Sequence> structures, ShapeFinder shapes_of);

}  // namespace lanewise::compiler::simd
