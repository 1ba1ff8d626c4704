#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include "compiler/form/kernel.hpp"
#include "compiler/form/ops.hpp"

namespace lanewise::compiler {

struct MathSupport {
  /// Whether `llvm.fma` of that type rounds once on the device. If not, it is replaced by exact software.
  bool fused_f32 = true;
  /// Counts only with `fused_f32`.
  bool fused_f16 = true;
  bool fused_f64 = true;
  /// Whether `fdiv` and `llvm.sqrt` round correctly on the device. If not, `strict_float` replaces them by software.
  bool exact_divide = true;
  /// Whether the code will run in vector lanes, where selects beat branches and polynomials beat tables.
  bool vector_lanes = false;
  /// Whether code for f32 may compute in f64, which makes its software FMA far shorter.
  bool has_f64 = true;
  /// Whether `fast_exp2` is native and within 2 ULP everywhere, so that f32 `exp` and `exp2` can rest on it.
  bool accurate_exp2 = false;
  /// Whether an f64 `llvm.fma` stays even where it is not fused, for the target to supply.
  bool leaves_f64_fma = false;

  bool fuses(const llvm::Type& type) const {
    return type.isDoubleTy() ? fused_f64 : fused_f32 && (fused_f16 || !type.isHalfTy());
  }
};

/// Replaces each math function for which `is_native(function, type)` is false, and each `frem`, by inline code in the
/// resolved form. It runs before `optimize`. The calls that stay are the target's to lower.
void link_math(KernelForm& kernel, const MathSupport& support, llvm::function_ref<bool(Math, llvm::Type*)> is_native);

}  // namespace lanewise::compiler
