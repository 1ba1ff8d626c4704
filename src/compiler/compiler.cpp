// The compiler library's front door: it picks a front end and a target, and carries a kernel between them.
#include "core/compiler.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/raw_ostream.h>

#include "compiler/form/matrices.hpp"
#include "compiler/front_ends.hpp"
#include "compiler/passes/instrument.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/targets/targets.hpp"
#include "core/diagnostics.hpp"
#include "core/wasm_target.hpp"

namespace lanewise::compiler {
namespace {

/// Runs `work`, and turns a refusal into an error that quotes the line.
template <typename Work>
auto quoting(const Source& source, Work work) {
  try {
    return work();
  } catch (const Refusal& refusal) {
    std::string text = source.text;
    if (refusal.location.file != source.name) {
      const auto header = llvm::MemoryBuffer::getFile(refusal.location.file);
      text = header ? (*header)->getBuffer() : "";
    }
    throw Error(refusal.kind, render_diagnostic(refusal.location, text, "error", refusal.reason), refusal.location);
  } catch (const std::system_error& error) {
    fail(ErrorKind::OutOfMemory,
         "the system refuses the compiler a thread or its stack: {}; raise the limit on processes or on memory",
         error.what());
  }
}

Program translate_source(const Source& source, const CompileOptions& options) {
  const bool is_wgsl = source.language == Language::Wgsl;
  KernelForm kernel = is_wgsl ? wgsl::translate(source, options) : cuda::translate(source, options);
  kernel.program.strict_float = options.strict_float;
  if (kernel.module->getFunction(kEntryName) == nullptr) return std::move(kernel.program);
  run_pass(*kernel.module, "front_end", [] {});

  kernel.faults = options.faults != Faults::Default ? options.faults : is_wgsl ? Faults::Contain : Faults::Report;
  if (kernel.faults == Faults::Unchecked) kernel.module->addModuleFlag(llvm::Module::Max, "lw.unchecked", 1);
  resolve(kernel);
  llvm::raw_string_ostream stream(kernel.program.code);
  llvm::WriteBitcodeToFile(*kernel.module, stream);
  return std::move(kernel.program);
}

Binary generate_binary(const Program& program, Target target, const Specialization& specialization) {
  KernelForm kernel;
  kernel.program = program;
  auto module = llvm::parseBitcodeFile(llvm::MemoryBufferRef(program.code, "kernel"), *kernel.context);
  if (!module) internal_error("unreadable program: " + llvm::toString(module.takeError()));
  kernel.module = std::move(*module);
  LW_PASS(specialize, kernel, specialization);
  LW_PASS(round_bfloat16, kernel, target);
  LW_PASS(expand_matrices, kernel, target);
  std::vector<Probe> probes;
  if (const std::optional<Probing> probing = take_probing(target)) {
    LW_PASS(narrow_subgroups, kernel, target.subgroup_size);
    run_pass(*kernel.module, "instrument",
             [&] { probes = instrument(kernel, *probing, specialization.distinct_buffers); });
  }

  Binary binary = target.kind == TargetKind::Ptx     ? ptx::generate(kernel, target, specialization)
                  : target.kind == TargetKind::Spirv ? spirv::generate(kernel, target, specialization)
                  : is_wasm(target)                  ? wasm::generate(kernel, target)
                                                     : simd::generate(kernel, target);
  if (!probes.empty()) append_probes(binary.code, probes);
  binary.sites = std::move(kernel.program.sites);
  return binary;
}

class LlvmCompiler final : public Compiler {
 public:
  std::vector<std::string> entry_points(const Source& source, const CompileOptions& options) const override {
    const auto list = source.language == Language::Wgsl ? wgsl::entry_points : cuda::entry_points;
    return quoting(source, [&] { return list(source, options); });
  }

  Program translate(const Source& source, const CompileOptions& options) const override {
    return quoting(source, [&] { return translate_source(source, options); });
  }

  Binary generate(const Source& source, const Program& program, const Target& target,
                  const Specialization& specialization) const override {
    return quoting(source, [&] { return generate_binary(program, target, specialization); });
  }
};

}  // namespace
}  // namespace lanewise::compiler

const lanewise::Compiler* lanewise_compiler() {
  static const lanewise::compiler::LlvmCompiler kCompiler;
  return &kCompiler;
}
