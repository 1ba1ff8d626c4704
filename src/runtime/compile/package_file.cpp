#include "runtime/compile/package_file.hpp"

#include <algorithm>
#include <cstring>

#include "core/abi.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::detail {
namespace {

constexpr std::string_view kMagic("LWK\0", 4);
constexpr std::size_t kHeaderBytes = kMagic.size() + sizeof kFormatVersion;

/// Whether the runtime can fill the argument block without leaving it.
bool is_consistent(const PackedKernel& kernel) {
  const ArgumentLayout& layout = kernel.program.layout;
  const KernelInterface& interface = kernel.program.interface;
  const auto fits = [&](std::uint32_t offset, std::uint64_t size) {
    return offset <= layout.size && size <= layout.size - offset;
  };
  if (kernel.binaries.empty() || layout.size > abi::kMaxArgumentBytes || !fits(0, sizeof(abi::Header)) ||
      layout.slots.size() != interface.parameters.size() || layout.result.has_value() != interface.result.has_value() ||
      (interface.workgroup_size && interface.workgroup_size->volume() == 0)) {
    return false;
  }
  for (std::size_t index = 0; index < layout.slots.size(); ++index) {
    const Parameter& parameter = interface.parameters[index];
    const bool by_value = parameter.kind == ParameterKind::Value;
    if (!fits(layout.slots[index].offset, by_value ? parameter.type.size : sizeof(abi::BufferSlot))) return false;
  }
  return std::ranges::all_of(std::array{layout.result, layout.live_buffers, layout.print_buffer},
                             [&](auto offset) { return !offset || fits(*offset, sizeof(abi::BufferSlot)); });
}

}  // namespace

std::vector<std::string> PackageContents::entry_points() const {
  std::vector<std::string> names;
  names.reserve(kernels.size());
  for (const PackedKernel& packed : kernels) names.push_back(packed.program.interface.entry);
  return names;
}

const PackedKernel& PackageContents::kernel(std::string_view entry) const {
  const std::vector<std::string> names = entry_points();
  return kernels[std::ranges::find(names, choose_entry_point(name, entry, names)) - names.begin()];
}

std::string encode_package(const std::vector<PackedKernel>& kernels) {
  return std::string(kMagic)
      .append(reinterpret_cast<const char*>(&kFormatVersion), sizeof kFormatVersion)
      .append(with_checksum(serialize(kernels)));
}

PackageContents decode_package(std::string_view bytes, const std::string& name) {
  if (bytes.size() < kHeaderBytes || !bytes.starts_with(kMagic)) {
    fail(ErrorKind::File, "{} is not a file of precompiled kernels (.lwk)", name);
  }
  std::uint32_t version = 0;
  std::memcpy(&version, &bytes[kMagic.size()], sizeof version);
  if (version != kFormatVersion) {
    fail(ErrorKind::File, "{} has format {}, {} than this Lanewise's {}; compile it again with this version", name,
         version, version > kFormatVersion ? "newer" : "older", kFormatVersion);
  }
  const std::optional<std::string_view> body = checked_bytes(bytes.substr(kHeaderBytes));
  auto kernels = body ? deserialize<std::vector<PackedKernel>>(*body) : std::nullopt;
  if (!kernels || kernels->empty() || !std::ranges::all_of(*kernels, is_consistent)) {
    fail(ErrorKind::File, "{} is damaged; copy or compile it again", name);
  }
  return {name, std::move(*kernels)};
}

}  // namespace lanewise::detail
