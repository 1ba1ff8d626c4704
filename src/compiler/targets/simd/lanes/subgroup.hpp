// Operations across the lanes of a gang. A kernel that asks for them has a subgroup for each gang.
#pragma once

#include "compiler/targets/simd/lanes/values.hpp"

namespace lanewise::compiler::simd {

/// Writes a `Ballot`, `Shuffle`, `FirstLane`, reduction or scan.
llvm::Value* write_collective(Gang& gang, Values& values, llvm::CallInst& call, Op op);

llvm::Value* reduce_lanes(Gang& gang, Reduction reduction, llvm::Value* vector, llvm::Value* lanes);
llvm::Value* scan_lanes(Gang& gang, Reduction reduction, llvm::Value* vector, llvm::Value* lanes, bool inclusive);

}  // namespace lanewise::compiler::simd
