// Math functions of the arguments alone, such as `sin(time)`, are worked out once, not by every gang.
#pragma once

#include "compiler/math/math.hpp"

namespace lanewise::compiler::simd {

/// The workgroup variable that holds the results, from one workgroup to the next. Its first word says whether they are
/// there, and the driver must clear it.
inline constexpr llvm::StringLiteral kSteadyResults = "lw.steady";

/// Must come before `link_math`, whose branches would tie the work to its place.
void keep_steady_math(KernelForm& kernel, llvm::function_ref<bool(Math, llvm::Type*)> is_native);

}  // namespace lanewise::compiler::simd
