// Writes one gang's run through one piece.
#pragma once

#include "compiler/targets/simd/lanes/launch.hpp"
#include "compiler/targets/simd/lanes/values.hpp"
#include "compiler/targets/simd/prepare/tallies.hpp"

namespace lanewise::compiler::simd {

/// The piece's variables: what each holds as the piece starts, and what to do with a value that is stored to one. That
/// value is a scalar if it is uniform.
struct Variables {
  llvm::DenseMap<llvm::Value*, llvm::Value*> initial;
  llvm::function_ref<void(llvm::Value* variable, llvm::Value* value)> store;
  llvm::ArrayRef<Tally> tallies;
};

/// Returns the scalar for `asked`, which is a uniform value of the piece, or null.
llvm::Value* write_piece(Gang& gang, Launch& launch, const Sequence& piece, const Variables& variables,
                         llvm::Value* asked);

}  // namespace lanewise::compiler::simd
