#include "compiler/targets/machine.hpp"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/MC/TargetRegistry.h>

#include "compiler/targets/effort.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler {

std::unique_ptr<llvm::TargetMachine> adopt_machine(KernelForm& kernel, llvm::StringRef triple, llvm::StringRef cpu,
                                                   llvm::StringRef features, const llvm::TargetOptions& options) {
  const llvm::Triple parsed(triple);
  std::string problem;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(parsed, problem);
  if (target == nullptr) internal_error(problem);
  std::unique_ptr<llvm::TargetMachine> machine(
      target->createTargetMachine(parsed, cpu, features, options, llvm::Reloc::PIC_));
  kernel.module->setTargetTriple(parsed);
  kernel.module->setDataLayout(machine->createDataLayout());
  return machine;
}

std::string emit_code(KernelForm& kernel, llvm::TargetMachine& machine, llvm::CodeGenFileType type,
                      llvm::function_ref<void(const llvm::DiagnosticInfo&)> on_warning) {
  // Without a handler, LLVM ends the process at the first error.
  std::string errors;
  auto handle = [&](const llvm::DiagnosticInfo& diagnostic) {
    if (diagnostic.getSeverity() != llvm::DS_Error) return on_warning ? on_warning(diagnostic) : void();
    llvm::raw_string_ostream stream(errors);
    llvm::DiagnosticPrinterRawOStream printer(stream);
    diagnostic.print(printer);
  };
  kernel.context->setDiagnosticHandlerCallBack(
      [](const llvm::DiagnosticInfo* diagnostic, void* state) {
        (*static_cast<decltype(handle)*>(state))(*diagnostic);
      },
      &handle);
  llvm::StripDebugInfo(*kernel.module);

  llvm::SmallString<0> code;
  run_pass(*kernel.module, "emit_code", [&] {
    llvm::raw_svector_ostream stream(code);
    AffordablePasses passes(*kernel.module);
    if (machine.addPassesToEmitFile(passes, stream, nullptr, type))
      internal_error("LLVM cannot write this kind of file");
    passes.run(*kernel.module);
  });
  kernel.context->setDiagnosticHandlerCallBack(nullptr);
  if (!errors.empty())
    fail(ErrorKind::Unsupported, "cannot generate code for '{}': {}", kernel.program.interface.entry, errors);
  return std::string(code);
}

}  // namespace lanewise::compiler
