// Integers that are the same for a whole launch, and that the host can work out.
#pragma once

#include "compiler/form/ops.hpp"
#include "core/program.hpp"

namespace lanewise::compiler {

/// What a value is computed from, beside constants and the block size.
struct LaunchInputs {
  /// Where they are read. Uniforms that may come as values are among them.
  llvm::SmallVector<llvm::Instruction*, 2> arguments;
  bool grid = false;

  bool any() const { return !arguments.empty() || grid; }
};

/// None, if the value also depends on the thread or on memory.
LaunchInputs launch_inputs_of(const Program& program, llvm::Value* value);

/// Looks through the select that makes a division safe, which changes no positive divisor.
llvm::Value* written_divisor(llvm::Value* divisor);

}  // namespace lanewise::compiler
