// Takes the module that Clang emitted to the front form.
#pragma once

#include <clang/CodeGen/ModuleBuilder.h>
#include <llvm/IR/GlobalVariable.h>

#include <vector>

#include "compiler/form/kernel.hpp"

namespace lanewise::compiler::cuda {

/// The module must come from `Entry::code` and the source before it. Fills in the interface, but for its `entry`.
void lower(KernelForm& kernel, clang::CodeGenerator& generator);

// The steps that concern globals.

/// Turns `threadIdx` and its kin into operations.
void lower_builtin_variables(llvm::Module& module);

/// Puts workgroup variables and tables where the kernel form wants them. Each other global is added to the interface as
/// a variable, and returned.
std::vector<llvm::GlobalVariable*> sort_globals(KernelForm& kernel, clang::CodeGenerator& generator);

/// Replaces each of them by its parameter of the entry function, into which all calls are inlined first.
void bind_variables(KernelForm& kernel, llvm::ArrayRef<llvm::GlobalVariable*> variables);

}  // namespace lanewise::compiler::cuda
