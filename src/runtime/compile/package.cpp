#include "lanewise/package.hpp"

#include <algorithm>

#include "core/diagnostics.hpp"
#include "core/files.hpp"
#include "core/wasm_target.hpp"
#include "runtime/compile/compiler_library.hpp"
#include "runtime/compile/package_file.hpp"
#include "runtime/compile/stages.hpp"
#include "runtime/compile/targets.hpp"
#include "runtime/text.hpp"

namespace lanewise {
namespace {

PackedKernel pack_kernel(const Source& source, CompileOptions options, const std::vector<Target>& targets) {
  // WebAssembly is always strict, and a package has one program for all its targets.
  options.strict_float |= std::ranges::any_of(targets, is_wasm);
  PackedKernel kernel{detail::translate(source, options), {}};
  detail::require_overrides(kernel.program, options);
  // Every launch of a WGSL kernel is checked for overlap, so even its generic code may rely on that.
  const Specialization generic{.distinct_buffers = source.language == Language::Wgsl};
  for (const Target& target : targets) {
    kernel.binaries.push_back({target, detail::generate(source, kernel.program, target, generic)});
    if (target.kind != TargetKind::Spirv) continue;
    // A driver that leaves long loops early needs code that notices, and other drivers should not pay for that.
    Target limited = target;
    limited.set(Feature::LimitedLoops);
    Binary checked = detail::generate(source, kernel.program, limited, generic);
    if (checked.code != kernel.binaries.back().binary.code) kernel.binaries.push_back({limited, std::move(checked)});
  }
  kernel.program.code.clear();
  kernel.program.proof = {};
  kernel.program.dependencies.clear();
  return kernel;
}

}  // namespace

std::vector<std::string> entry_points(const Source& source, const CompileOptions& options) {
  return detail::compiler().entry_points(source, options);
}

KernelInterface inspect(const Source& source, const CompileOptions& options) {
  return detail::translate(source, options).interface;
}

Package Package::compile(const Source& source, const std::vector<std::string>& targets, const CompileOptions& options) {
  if (targets.empty()) fail(ErrorKind::Argument, "a package needs at least one target: cpu, ptx, spirv or wasm");
  std::vector<Target> parsed;
  for (const std::string& text : targets) {
    Target target = detail::parse_target(text);
    if (std::ranges::find(parsed, target) == parsed.end()) parsed.push_back(std::move(target));
  }

  std::vector<std::string> entries;
  if (options.entry.empty()) entries = lanewise::entry_points(source, options);
  // With no kernel at all, the front end says why.
  if (entries.empty()) entries.push_back(options.entry);

  detail::PackageContents contents{source.name, {}};
  CompileOptions own = options;
  for (const std::string& entry : entries) {
    own.entry = entry;
    contents.kernels.push_back(pack_kernel(source, own, parsed));
  }
  Package package;
  package.contents_ = std::make_shared<detail::PackageContents>(std::move(contents));
  return package;
}

Package Package::read(const std::string& path) { return from_bytes(read_file(path), path); }

Package Package::from_bytes(std::string_view bytes, const std::string& name) {
  Package package;
  package.contents_ = std::make_shared<detail::PackageContents>(detail::decode_package(bytes, name));
  return package;
}

void Package::write(const std::string& path) const { write_file(path, bytes()); }

std::string Package::bytes() const { return detail::encode_package(contents_->kernels); }

std::vector<std::string> Package::entry_points() const { return contents_->entry_points(); }

std::vector<std::string> Package::targets() const {
  std::vector<std::string> names;
  for (const PackedBinary& packed : contents_->kernels.front().binaries) {
    if (!packed.target.has(Feature::LimitedLoops)) names.push_back(detail::target_name(packed.target));
  }
  return names;
}

const KernelInterface& Package::interface(std::string_view entry) const {
  return contents_->kernel(entry).program.interface;
}

const std::string& Package::code(std::string_view target, std::string_view entry) const {
  for (const PackedBinary& packed : contents_->kernel(entry).binaries) {
    const std::string name = detail::target_name(packed.target);
    if (name == target || name.substr(0, name.find(':')) == target) return packed.binary.code;
  }
  fail(ErrorKind::Argument, "{} has no code for '{}'; it has: {}", contents_->name, target, detail::join(targets()));
}

}  // namespace lanewise
