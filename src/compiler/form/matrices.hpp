// `MatrixMultiply`: A is 16 rows of 8 words, B is 8 columns of 8 words, and C is 16 by 8 floats.
//
// Lane 4 * g + t holds these, in this order, which is that of PTX's `mma.m16n8k16`:
//
//   A   word t of rows g and g + 8, then word t + 4 of those rows
//   B   words t and t + 4 of column g
//   C   columns 2 * t and 2 * t + 1 of row g, then of row g + 8
//
// Fragments are plain values, so their loads and stores are ordinary ones, with ordinary checks. The order and the
// rounding of the sums are the device's.
#pragma once

#include "compiler/form/kernel.hpp"
#include "compiler/form/ops.hpp"
#include "core/target.hpp"

namespace lanewise::compiler {

/// What a word of A or B holds: two halves, two bfloat16, or a float whose low 13 bits are ignored.
enum class MatrixFormat : std::uint8_t { Half, Bfloat16, Tf32 };

struct MatrixOperands {
  explicit MatrixOperands(const llvm::CallInst& call)
      : format(static_cast<MatrixFormat>(constant_operand(call, 0))),
        a(call.arg_begin() + 1, call.arg_begin() + 5),
        b(call.arg_begin() + 5, call.arg_begin() + 7),
        c(call.arg_begin() + 7, call.arg_end()) {}

  MatrixFormat format;
  llvm::SmallVector<llvm::Value*, 4> a;
  llvm::SmallVector<llvm::Value*, 4> b;
  llvm::SmallVector<llvm::Value*, 4> c;
};

/// Turns each `MatrixMultiply` that the target has no instruction for into shuffles and float arithmetic.
void expand_matrices(KernelForm& kernel, const Target& target);

}  // namespace lanewise::compiler
