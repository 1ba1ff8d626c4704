// The code for the copies of `keep_tallies`.
#pragma once

#include "compiler/targets/simd/lanes/values.hpp"
#include "compiler/targets/simd/prepare/tallies.hpp"

namespace lanewise::compiler::simd {

/// For before a thread's first workgroup, and after its last.
void clear_tally(Gang& gang, const Tally& tally);
void merge_tally(Gang& gang, const Tally& tally);

/// Updates of neighbouring fields in one block are all written at the last of them, as one move for each lane.
void update_tally(Gang& gang, Values& values, const Tally& tally, llvm::AtomicRMWInst& update);

}  // namespace lanewise::compiler::simd
