#include "runtime/compile/targets.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <spirv/unified1/spirv.hpp>

#include "core/backend.hpp"
#include "core/diagnostics.hpp"
#include "core/wasm_target.hpp"
#include "runtime/text.hpp"

namespace lanewise::detail {
namespace {

constexpr auto kKinds = std::to_array<std::string_view>({"cpu", "ptx", "spirv"});

struct Architecture {
  TargetKind kind;
  std::string_view name;
};

constexpr auto kArchitectures = std::to_array<Architecture>({
    {TargetKind::Cpu, "x86-64-v2"},
    {TargetKind::Cpu, "x86-64-v3"},
    {TargetKind::Cpu, "x86-64-v4"},
    {TargetKind::Cpu, "aarch64"},
    {TargetKind::Ptx, "sm_70"},
    {TargetKind::Ptx, "sm_75"},
    {TargetKind::Ptx, "sm_80"},
    {TargetKind::Ptx, "sm_86"},
    {TargetKind::Ptx, "sm_89"},
    {TargetKind::Ptx, "sm_90"},
    {TargetKind::Ptx, "sm_100"},
    {TargetKind::Ptx, "sm_120"},
});

/// The oldest that today's NVIDIA drivers run.
constexpr std::string_view kDefaultPtx = "sm_75";

/// "sm_" and 90, "x86-64-v" and 3. A device may be newer than any in the table.
std::pair<std::string_view, int> family_and_level(const std::string& arch) {
  const std::size_t digits = arch.find_last_not_of("0123456789") + 1;
  return {std::string_view(arch).substr(0, digits), std::stoi("0" + arch.substr(digits, 6))};
}

/// What desktop Vulkan drivers have in common.
Target portable_spirv() {
  Target target{.kind = TargetKind::Spirv};
  for (const Feature feature :
       {Feature::Float16, Feature::Float64, Feature::Int8, Feature::Int16, Feature::Storage8, Feature::Storage16,
        Feature::BufferAtomics64, Feature::WorkgroupAtomics64, Feature::SubgroupBallot, Feature::SubgroupShuffle,
        Feature::SubgroupArithmetic, Feature::SubgroupExtendedTypes}) {
    target.set(feature);
  }
  return target;
}

/// The optional feature that each capability stands for. A feature with no row here counts as used by every module.
constexpr auto kCapabilities = std::to_array<std::pair<Feature, spv::Capability>>({
    {Feature::Float16, spv::CapabilityFloat16},
    {Feature::Float64, spv::CapabilityFloat64},
    {Feature::Int8, spv::CapabilityInt8},
    {Feature::Int16, spv::CapabilityInt16},
    {Feature::Storage8, spv::CapabilityStorageBuffer8BitAccess},
    {Feature::Storage16, spv::CapabilityStorageBuffer16BitAccess},
    {Feature::BufferAtomics64, spv::CapabilityInt64Atomics},
    {Feature::WorkgroupAtomics64, spv::CapabilityInt64Atomics},
    {Feature::SubgroupBallot, spv::CapabilityGroupNonUniformBallot},
    {Feature::SubgroupShuffle, spv::CapabilityGroupNonUniformShuffle},
    {Feature::SubgroupArithmetic, spv::CapabilityGroupNonUniformArithmetic},
    {Feature::SubgroupExtendedTypes, spv::CapabilityGroupNonUniformArithmetic},
});

/// A module's capabilities come first, after a header of five words.
bool declares(std::string_view code, spv::Capability capability) {
  std::array<std::uint32_t, 2> words{};
  for (std::size_t at = 5 * sizeof words[0]; at + sizeof words <= code.size(); at += sizeof words) {
    std::memcpy(words.data(), &code[at], sizeof words);
    if ((words[0] & spv::OpCodeMask) != spv::OpCapability) break;
    if (words[1] == capability) return true;
  }
  return false;
}

/// Intel's and mobile GPUs lack some of what the target allowed, such as f64, and most kernels use none of it.
std::uint64_t features_used(const PackedBinary& packed) {
  Target used = packed.target;
  for (const auto& [feature, capability] : kCapabilities) {
    if (!declares(packed.binary.code, capability)) used.set(feature, false);
  }
  return used.features;
}

bool runs_on(const PackedBinary& packed, const Target& device) {
  const Target& target = packed.target;
  if (target.kind != device.kind) return false;
  if (target.kind == TargetKind::Spirv) {
    const std::uint32_t width = packed.binary.subgroup_size;
    return (features_used(packed) & ~device.features) == 0 &&
           (width == 0 || (width >= device.min_subgroup_size && width <= device.max_subgroup_size));
  }
  const auto [family, level] = family_and_level(target.arch);
  const auto [device_family, device_level] = family_and_level(device.arch);
  return family == device_family && level <= device_level;
}

}  // namespace

Target parse_target(std::string_view text) {
  if (text == "spirv") return portable_spirv();
  if (is_wasm_arch(text)) return {.arch = std::string(text)};
  if (text == "ptx") return {.kind = TargetKind::Ptx, .arch = std::string(kDefaultPtx)};
  if (text == "cpu") return backend::cpu_driver().open(0)->target();
  std::vector<std::string> names(kKinds.begin(), kKinds.end());
  names.emplace_back(kWasmArch);
  for (const Architecture& architecture : kArchitectures) {
    Target target{.kind = architecture.kind, .arch = std::string(architecture.name)};
    if (names.emplace_back(target_name(target)) == text) return target;
  }
  fail(ErrorKind::Argument, "there is no target '{}'; choose among: {}", text, join(names));
}

std::string target_name(const Target& target) {
  if (is_wasm(target)) return target.arch;
  const std::string kind(kKinds[static_cast<std::size_t>(target.kind)]);
  return target.arch.empty() ? kind : kind + ':' + target.arch;
}

const PackedBinary* best_binary(const PackedKernel& kernel, const Target& device) {
  const auto level = [](const PackedBinary& packed) {
    return std::pair(family_and_level(packed.target.arch).second, std::popcount(packed.target.features));
  };
  const PackedBinary* best = nullptr;
  for (const PackedBinary& packed : kernel.binaries) {
    if (runs_on(packed, device) && (best == nullptr || level(packed) > level(*best))) best = &packed;
  }
  return best;
}

}  // namespace lanewise::detail
