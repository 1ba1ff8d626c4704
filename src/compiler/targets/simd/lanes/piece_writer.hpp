// Writes one gang's run through one piece.
#pragma once

#include "compiler/targets/simd/lanes/launch.hpp"
#include "compiler/targets/simd/lanes/values.hpp"

namespace lanewise::compiler::simd {

/// The piece's variables: what each holds as the piece starts, and what to do with a value that is stored to one. That
/// value is a scalar if it is uniform.
struct Variables {
  llvm::DenseMap<llvm::Value*, llvm::Value*> initial;
  llvm::function_ref<void(llvm::Value* variable, llvm::Value* value)> store;
};

void write_piece(Gang& gang, Launch& launch, const Sequence& piece, const Variables& variables);

}  // namespace lanewise::compiler::simd
