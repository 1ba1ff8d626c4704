// The PTX target's own passes.
#pragma once

#include "compiler/passes/steps.hpp"

namespace lanewise::compiler::ptx {

/// NVPTX's number for the memory of a kernel's parameters.
inline constexpr unsigned kParameterSpace = 101;

/// What `lower_operations` turns into one instruction. `sm` is the architecture's number, such as 90.
bool is_native(Math function, llvm::Type* type);
bool is_native(const llvm::CallInst& reduction, unsigned sm);

/// Turns Lanewise's operations, `Argument` aside, into NVVM's, and gives atomics and fences their scopes.
void lower_operations(KernelForm& kernel);

llvm::Value* lower_matrix_multiply(llvm::IRBuilderBase& builder, llvm::CallInst& call);

/// Gives nontemporal loads and stores of buffers their cache hint.
void stream_accesses(KernelForm& kernel);

/// Puts tables and workgroup variables where CUDA has room for them. Returns the workgroup variables' size.
std::uint64_t place_variables(KernelForm& kernel);

/// Makes the function that the driver launches, with the argument block as its parameter.
void make_entry(KernelForm& kernel);

/// Turns the subgroup operations into NVPTX's.
void lower_collectives(KernelForm& kernel);

}  // namespace lanewise::compiler::ptx
