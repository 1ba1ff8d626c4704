#include "primitives/common/kernels.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/diagnostics.hpp"
#include "core/embedded.hpp"
#include "primitives/common/per_device.hpp"

namespace lanewise {
std::span<const EmbeddedFile> primitive_kernel_files();
}

namespace lanewise::primitives {
namespace {

/// A program that makes up expressions without end must not fill the memory with their kernels.
constexpr std::size_t kMaxKernels = 2048;

struct Kernels {
  std::mutex mutex;
  std::unordered_map<std::string, Kernel> by_key;
};

/// Every call of a primitive spells its kernels anew, so this grows the text only once.
template <typename... Parts>
void append_all(std::string& text, const Parts&... parts) {
  const std::size_t start = text.size();
  text.resize(start + (std::string_view(parts).size() + ...));
  char* next = text.data() + start;
  ((next = std::ranges::copy(std::string_view(parts), next).out), ...);
}

/// Appends a file with its includes in place, each only once.
void append_file(std::string& text, std::string_view name, std::vector<std::string>& included) {
  constexpr std::string_view kInclude = "\n#include \"";
  if (std::ranges::count(included, name) != 0) return;
  included.emplace_back(name);
  // An include is found by the line break before it, so the first line is given one.
  const std::string file = '\n' + std::string(kernel_file(name));
  const std::string_view contents = file;
  for (std::size_t at = 0; at < contents.size();) {
    const std::size_t include = std::min(contents.find(kInclude, at), contents.size());
    // Each piece starts at the end of a line: the added one, or that of an include.
    const auto line = 1 + std::ranges::count(contents.substr(0, at), '\n');
    const std::size_t start = std::min(contents.find('\n', at), include);
    text += fmt::format("\n#line {} \"{}\"{}", line, name, contents.substr(start, include - start));
    if (include == contents.size()) break;
    const std::size_t first = include + kInclude.size();
    at = contents.find('"', first) + 1;
    append_file(text, contents.substr(first, at - 1 - first), included);
  }
}

}  // namespace

std::string_view kernel_file(std::string_view name) {
  const auto files = primitive_kernel_files();
  const auto file = std::ranges::find(files, name, &EmbeddedFile::name);
  if (file == files.end()) internal_error(fmt::format("the library has no kernel file '{}'", name));
  return file->contents;
}

KernelSpec& KernelSpec::define(std::string_view name, std::string_view value) {
  append_all(prelude, "#define ", name, " ", value, "\n");
  return *this;
}

KernelSpec& KernelSpec::type(std::string_view name, Scalar scalar) {
  const std::string_view spelling = to_string(scalar == Scalar::Bool ? Scalar::U8 : scalar);
  append_all(prelude, "using ", name, " = ", spelling, ";\n");
  return *this;
}

std::uint32_t warp_size(const Device& device) { return std::min(device.info().subgroup_size, 32U); }

Source source_of(const Device& device, const KernelSpec& spec) {
  std::string text = fmt::format("#define LANEWISE_WARP_SIZE {}\n#define ON_CUDA {:d}\n#define ON_GPU {:d}\n",
                                 warp_size(device), device.info().kind == DeviceKind::Cuda, device.info().is_gpu);
  std::vector<std::string> included;
  append_file(text, "common/base.cuh", included);
  text += spec.prelude;
  append_file(text, spec.file, included);
  return cuda(std::move(text), std::string(spec.file));
}

Kernel kernel_for(const Device& device, const KernelSpec& spec) {
  std::string key;
  key.reserve(spec.file.size() + spec.entry.size() + spec.prelude.size() + 4);
  key.append(spec.file).append({'\0', static_cast<char>(spec.faults), static_cast<char>(spec.strict_float)});
  key.append(spec.entry).append(1, '\0').append(spec.prelude);

  auto& kernels = state_of<Kernels>(device);
  std::unique_lock lock(kernels.mutex);
  if (const auto found = kernels.by_key.find(key); found != kernels.by_key.end()) return found->second;
  lock.unlock();
  const Kernel kernel = device.compile(source_of(device, spec),
                                       {.entry = spec.entry, .faults = spec.faults, .strict_float = spec.strict_float});
  lock.lock();
  if (kernels.by_key.size() == kMaxKernels) kernels.by_key.clear();
  return kernels.by_key.emplace(std::move(key), kernel).first->second;
}

}  // namespace lanewise::primitives
