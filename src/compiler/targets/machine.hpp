// Running one of LLVM's code generators.
#pragma once

#include <llvm/Target/TargetMachine.h>

#include <memory>
#include <string>

#include "compiler/form/kernel.hpp"

namespace lanewise::compiler {

/// The generator for a triple, which must have been initialized. The module gets that triple and its data layout.
std::unique_ptr<llvm::TargetMachine> adopt_machine(KernelForm& kernel, llvm::StringRef triple, llvm::StringRef cpu,
                                                   llvm::StringRef features, const llvm::TargetOptions& options = {});

/// Assembly text or an object file. What the generator rejects is thrown as `Unsupported`, and `on_warning` gets
/// whatever else it says.
std::string emit_code(KernelForm& kernel, llvm::TargetMachine& machine, llvm::CodeGenFileType type,
                      llvm::function_ref<void(const llvm::DiagnosticInfo&)> on_warning = nullptr);

}  // namespace lanewise::compiler
