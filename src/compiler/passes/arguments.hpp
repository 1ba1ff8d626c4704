// Laying out the argument block, and reading it.
#pragma once

#include "compiler/form/kernel.hpp"
#include "compiler/form/ops.hpp"

namespace lanewise::compiler {

/// Adds room to the argument block, and gives its offset.
std::uint32_t add_slot(KernelForm& kernel, std::uint64_t size, std::uint32_t alignment);
std::uint32_t add_buffer_slot(KernelForm& kernel);

/// Gives a slot to each parameter that is not a value, and to the result.
void place_buffer_parameters(KernelForm& kernel);

struct BufferValues {
  llvm::Value* address;
  llvm::Value* size;
};

BufferValues read_buffer_slot(llvm::IRBuilderBase& builder, std::uint32_t offset);

/// Reads a scalar or vector at any offset that is aligned for its scalars.
llvm::Value* read_argument(llvm::IRBuilderBase& builder, std::uint32_t offset, llvm::Type* type);

/// The index of the parameter whose buffer starts at `base`.
std::optional<unsigned> parameter_at(const Program& program, llvm::Value* base);

/// Where a load of a uniform finds its value in the argument block, if that uniform can be inlined.
std::optional<std::uint32_t> inlined_place(const Program& program, llvm::LoadInst& load);

}  // namespace lanewise::compiler
