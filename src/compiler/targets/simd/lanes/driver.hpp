#pragma once

#include "compiler/targets/simd/prepare/schedule.hpp"
#include "compiler/targets/simd/vectorize.hpp"

namespace lanewise::compiler::simd {

/// Where the processor has no fused multiply-add, the code may call an undefined f64 one of this name.
inline constexpr llvm::StringLiteral kSoftwareFma = "software_fma";

/// Replaces the pieces by the function `abi::kCpuEntry`, which loops over workgroups, their pieces and their gangs.
void write_driver(KernelForm& kernel, const Schedule& schedule, const Scratch& scratch, const VectorIsa& isa);

}  // namespace lanewise::compiler::simd
