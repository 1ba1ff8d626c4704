// Conversions between f16 and f32 in integer arithmetic, for scalars and vectors.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace lanewise::compiler::simd {

llvm::Value* widen_half(llvm::IRBuilderBase& builder, llvm::Value* half);
llvm::Value* narrow_to_half(llvm::IRBuilderBase& builder, llvm::Value* real);

}  // namespace lanewise::compiler::simd
