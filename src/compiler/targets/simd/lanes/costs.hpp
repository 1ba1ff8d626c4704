// Whether a piece gains from vectors at all.
#pragma once

#include "compiler/targets/simd/lanes/gang.hpp"
#include "compiler/targets/simd/lanes/shapes.hpp"

namespace lanewise::compiler::simd {

/// Whether the invocations should run the piece one by one, as scalar code. They should where it does little but reach
/// memory at places that lie apart, so that vectors would only be put together and taken apart again. `share` is the
/// part of a gang that is likely to have work.
bool runs_better_singly(Gang& gang, const Sequence& piece, double share);

}  // namespace lanewise::compiler::simd
