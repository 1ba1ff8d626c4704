// The WGSL front end, as a list of its steps.
#include "compiler/front_ends.hpp"
#include "compiler/wgsl/check/check.hpp"
#include "compiler/wgsl/emit/emit.hpp"
#include "compiler/wgsl/syntax/syntax.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::wgsl {
namespace {

/// All that WebGPU calls shader creation.
std::unique_ptr<Module> read_module(const Source& source, const CompileOptions& options) {
  llvm::StringRef text = source.text;
  // The specification forbids a byte order mark, but editors write one.
  if (!options.pedantic) text.consume_front("\xef\xbb\xbf");
  auto module = std::make_unique<Module>(source.name, text, options.pedantic);
  parse(*module);
  bind_names(*module);
  check(*module);
  check_uniformity(*module);
  return module;
}

std::vector<std::string> kernel_names(const Module& module) {
  std::vector<std::string> names;
  for (const Decl* decl : module.declarations) {
    if (decl->stage == ShaderStage::Compute) names.push_back(decl->name.str());
  }
  return names;
}

}  // namespace

std::vector<std::string> entry_points(const Source& source, const CompileOptions& options) {
  return kernel_names(*read_module(source, options));
}

KernelForm translate(const Source& source, const CompileOptions& options) {
  const std::unique_ptr<Module> module = read_module(source, options);
  const std::string name = choose_entry_point(source.name, options.entry, kernel_names(*module));
  const Decl* entry = *std::ranges::find(module->declarations, llvm::StringRef(name), &Decl::name);
  const Pipeline pipeline = make_pipeline(*module, *entry, options.overrides);

  KernelForm kernel;
  kernel.program.interface = describe(pipeline);
  if (pipeline.workgroup_size) emit_kernel(*module, pipeline, options.strict_float, *kernel.module);
  return kernel;
}

}  // namespace lanewise::compiler::wgsl
