// Accesses whose lanes have no pattern that is known ahead, but often have one as they run. A test for it costs little
// beside a gather.
#pragma once

#include "compiler/targets/simd/lanes/memory.hpp"

namespace lanewise::compiler::simd {

/// Writes the access for `lanes`, which are in range, with plain vectors where a test allows, and else by `otherwise`.
/// A load gives zero in the other lanes.
ValueList write_if_near(Gang& gang, Values& values, const Access& access, llvm::Value* lanes, Gang::Branch otherwise);

}  // namespace lanewise::compiler::simd
