#include "runtime/compile/stages.hpp"

#include <algorithm>
#include <filesystem>

#include "core/diagnostics.hpp"
#include "core/digest.hpp"
#include "core/files.hpp"
#include "core/serialize.hpp"
#include "lanewise/device.hpp"
#include "runtime/compile/cache.hpp"
#include "runtime/compile/compiler_library.hpp"
#include "runtime/text.hpp"
#include "runtime/trace_log.hpp"

namespace lanewise::detail {
namespace {

/// An entry's first line names the compiler that made it. Where there is no compiler, any one's entry serves.
template <typename T>
std::optional<T> find(const std::string& key) {
  const std::optional<std::string> bytes = cache_find(key);
  if (!bytes || !bytes->starts_with(compiler_identity())) return std::nullopt;
  return deserialize<T>(std::string_view(*bytes).substr(bytes->find('\n') + 1));
}

template <typename T>
void store(const std::string& key, const T& product) {
  cache_store(key, compiler_identity() + '\n' + serialize(product));
}

bool is_unchanged(const Dependency& dependency) try {
  std::error_code error;
  if (!std::filesystem::is_regular_file(dependency.path, error)) return dependency.digest.empty();
  return digest(read_file(dependency.path)) == dependency.digest;
} catch (const Error&) {
  return false;
}

}  // namespace

Program translate(const Source& source, const CompileOptions& options) {
  if (source.language == Language::Wgsl && !options.defines.empty()) {
    fail(ErrorKind::Argument, "WGSL has no macros, so {} takes no defines; set its overrides instead", source.name);
  }
  const TraceSpan span(analysis::EventKind::Compile, source.name, nullptr, source.text.size());
  const std::string key = digest("program " + version_identity() + serialize(options) + serialize(source));
  if (auto cached = find<Program>(key); cached && std::ranges::all_of(cached->dependencies, is_unchanged)) {
    return std::move(*cached);
  }
  Program program = compiler().translate(source, options);
  store(key, program);
  return program;
}

Binary generate(const Source& source, const Program& program, const Target& target,
                const Specialization& specialization) {
  const TraceSpan span(analysis::EventKind::Compile, program.interface.entry, nullptr);
  const std::string key =
      digest("binary " + version_identity() + serialize(target) + serialize(specialization) + serialize(program));
  if (auto cached = find<Binary>(key)) return std::move(*cached);
  Binary binary = compiler().generate(source, program, target, specialization);
  store(key, binary);
  return binary;
}

void require_overrides(const Program& program, const CompileOptions& options) {
  if (!program.code.empty()) return;
  std::vector<std::string> missing;
  for (const Override& override : program.interface.overrides) {
    const bool given = options.overrides.contains(override.name) ||
                       (override.id && options.overrides.contains(std::to_string(*override.id)));
    if (!override.has_default && !given) missing.push_back(override.name);
  }
  fail(ErrorKind::ArgumentCount, "kernel '{}' needs a value, given by name, for the override {}",
       program.interface.entry, join(missing));
}

void require_workgroup_memory(const KernelInterface& interface, const DeviceInfo& device, std::uint64_t bytes) {
  if (bytes <= device.limits.max_workgroup_bytes) return;
  fail(ErrorKind::Unsupported, "kernel '{}' needs {} bytes of workgroup memory, but {} has {}", interface.entry, bytes,
       device_id(device), device.limits.max_workgroup_bytes);
}

}  // namespace lanewise::detail
