#pragma once

#include "compiler/form/kernel.hpp"
#include "compiler/wgsl/check/check.hpp"

namespace lanewise::compiler::wgsl {

/// Writes the front form of a pipeline whose overrides all have values.
void emit_kernel(const Module& module, const Pipeline& pipeline, bool strict_float, llvm::Module& output);

}  // namespace lanewise::compiler::wgsl
