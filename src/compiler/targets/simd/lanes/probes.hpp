#pragma once

#include "compiler/passes/instrument.hpp"
#include "compiler/targets/simd/lanes/values.hpp"

namespace lanewise::compiler::simd {

/// Appends the gang's event to the log of the `ProbedLaunch`.
void write_probe(Gang& gang, Values& values, llvm::CallInst& probe);

}  // namespace lanewise::compiler::simd
