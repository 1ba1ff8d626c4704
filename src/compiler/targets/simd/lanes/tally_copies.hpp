// What the driver does with the copies of `keep_tallies`, before its first workgroup and after its last.
#pragma once

#include "compiler/targets/simd/lanes/gang.hpp"
#include "compiler/targets/simd/prepare/scratch.hpp"
#include "compiler/targets/simd/prepare/tallies.hpp"

namespace lanewise::compiler::simd {

void clear_tally(Gang& gang, const Scratch& scratch, const Tally& tally);
void merge_tally(Gang& gang, const Scratch& scratch, const Tally& tally);

}  // namespace lanewise::compiler::simd
