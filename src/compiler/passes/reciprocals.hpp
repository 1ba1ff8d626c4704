// No processor divides integers quickly. Where a launch shows that a divisor has one value, the host works out its
// reciprocal, and the kernel multiplies. The code does not depend on the value, so a new size compiles nothing.
#pragma once

#include "compiler/form/kernel.hpp"
#include "compiler/form/ops.hpp"

namespace lanewise::compiler {

/// Of a division or remainder, the divisor if only the launch's arguments and grid decide it; otherwise null.
llvm::Value* steady_divisor(const Program& program, llvm::Instruction& instruction);

/// Notes that the argument block has the divisor's `Reciprocal` at `offset`. A small dividend is from 0 to 2^31 - 1, as
/// one of 64 bits must be.
void note_reciprocal(llvm::Instruction& division, std::uint32_t offset, bool is_small);

/// Rewrites the divisions that were noted. It must come before `optimize`, which loses the notes.
void multiply_by_reciprocals(KernelForm& kernel);

}  // namespace lanewise::compiler
