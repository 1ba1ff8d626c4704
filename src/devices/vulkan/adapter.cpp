#include "devices/vulkan/adapter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "devices/vulkan/features.hpp"
#include "devices/vulkan/matrices.hpp"
#include "devices/vulkan/memory.hpp"

namespace lanewise::backend::vulkan {
namespace {

constexpr std::uint32_t kMaxPushConstantBytes = 256;
constexpr std::uint32_t kNvidia = 0x10de;
/// The first lavapipe seen to run loops to their end and to fuse `Fma`.
constexpr unsigned kMendedLavapipe = 26;
/// The newest that has been seen not to load in a branch that no lane takes.
constexpr unsigned kLastSkippingLavapipe = 22;
/// Asked for wider vectors, lavapipe reports wider subgroups than it runs.
constexpr std::uint32_t kWidestLavapipeSubgroup = 16;

struct Properties {
  Properties(VkPhysicalDevice device, const Features& features) {
    chain(head, v11);
    chain(head, v12);
    if (features.control_subgroup_size()) chain(head, subgroup_size);
    if (features.offer(VK_KHR_MAINTENANCE_4_EXTENSION_NAME)) chain(head, buffers);
    if (features.offer(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) chain(head, nvidia);
    if (features.offer(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) chain(head, amd);
    instance().vkGetPhysicalDeviceProperties2(device, &head);
  }

  VkPhysicalDeviceProperties2 head{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceVulkan11Properties v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the driver fills it in.
  VkPhysicalDeviceVulkan12Properties v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceSubgroupSizeControlProperties subgroup_size{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES};
  VkPhysicalDeviceMaintenance4Properties buffers{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES, nullptr,
                                                 UINT64_MAX};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceShaderCoreProperties2AMD amd{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};
};

void describe_subgroups(const Properties& properties, Target& target) {
  target.subgroup_size = target.min_subgroup_size = target.max_subgroup_size = properties.v11.subgroupSize;
  if (properties.subgroup_size.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) {
    target.min_subgroup_size = properties.subgroup_size.minSubgroupSize;
    target.max_subgroup_size = properties.subgroup_size.maxSubgroupSize;
  }
  const auto offers = [&](VkSubgroupFeatureFlags wanted) {
    return (properties.v11.subgroupSupportedOperations & wanted) == wanted;
  };
  target.set(Feature::SubgroupBallot, offers(VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_VOTE_BIT));
  target.set(Feature::SubgroupShuffle, offers(VK_SUBGROUP_FEATURE_SHUFFLE_BIT));
  target.set(Feature::SubgroupArithmetic, offers(VK_SUBGROUP_FEATURE_ARITHMETIC_BIT));
}

/// A mode that cannot be set for one width alone counts only if all the widths tied to it have it.
void describe_floats(const VkPhysicalDeviceVulkan12Properties& v12, Target& target) {
  const auto alone = [](VkShaderFloatControlsIndependence independence) {
    return independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL;
  };
  const bool f16_and_f64 = v12.shaderDenormPreserveFloat16 && v12.shaderDenormPreserveFloat64;
  const bool separate = alone(v12.denormBehaviorIndependence);
  const bool f32_separate = v12.denormBehaviorIndependence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
  const bool tied = f16_and_f64 && (f32_separate || v12.shaderDenormPreserveFloat32);
  const std::pair<Feature, bool> table[] = {
      {Feature::PreservesSpecialsF16, v12.shaderSignedZeroInfNanPreserveFloat16},
      {Feature::PreservesSpecialsF32, v12.shaderSignedZeroInfNanPreserveFloat32},
      {Feature::PreservesSpecialsF64, v12.shaderSignedZeroInfNanPreserveFloat64},
      {Feature::PreservesSubnormalsF16, separate ? v12.shaderDenormPreserveFloat16 : tied},
      {Feature::PreservesSubnormalsF32, f32_separate ? v12.shaderDenormPreserveFloat32 : tied},
      {Feature::PreservesSubnormalsF64, separate ? v12.shaderDenormPreserveFloat64 : tied},
      {Feature::RoundsToEvenF16, v12.shaderRoundingModeRTEFloat16 && alone(v12.roundingModeIndependence)},
  };
  for (const auto& [feature, present] : table) target.set(feature, present);
}

bool host_fuses() {
#if defined(__x86_64__)
  return __builtin_cpu_supports("fma");
#else
  return true;
#endif
}

/// What no query tells. Vulkan lets `Fma` round twice, so only drivers seen to fuse it are trusted to.
void describe_quirks(const Properties& properties, Target& target) {
  target.set(Feature::FusedFma, properties.head.properties.vendorID == kNvidia);
  target.set(Feature::AccurateExp2, properties.head.properties.vendorID == kNvidia);
  target.set(Feature::SkipsBranches, properties.v12.driverID != VK_DRIVER_ID_MESA_LLVMPIPE);
  if (properties.v12.driverID != VK_DRIVER_ID_MESA_LLVMPIPE) return;
  // Older versions have their number only in this text: "Mesa 22.3.6 (LLVM 15.0.6)".
  const std::string_view text = properties.v12.driverInfo;
  unsigned major = 0;
  std::from_chars(text.begin() + text.find(' ') + 1, text.end(), major);
  target.set(Feature::SkipsBranches, major <= kLastSkippingLavapipe);
  target.set(Feature::LimitedLoops, major < kMendedLavapipe);
  target.set(Feature::FusedFma, major >= kMendedLavapipe && host_fuses());
  if (target.subgroup_size > kWidestLavapipeSubgroup) {
    target.subgroup_size = target.min_subgroup_size = target.max_subgroup_size = kWidestLavapipeSubgroup;
  }
}

DeviceInfo describe_device(const Adapter& adapter, const Properties& properties) {
  VkDeviceSize memory = 0;
  for (const VkMemoryHeap& heap : std::span(adapter.memory.memoryHeaps, adapter.memory.memoryHeapCount)) {
    if (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) memory = std::max(memory, heap.size);
  }
  const std::uint32_t* group = adapter.limits.maxComputeWorkGroupSize;
  const std::uint64_t largest =
      std::min({memory, properties.v11.maxMemoryAllocationSize, properties.buffers.maxBufferSize});
  return {.kind = DeviceKind::Vulkan,
          .name = properties.head.properties.deviceName,
          .driver = fmt::format("{} {}", properties.v12.driverName, properties.v12.driverInfo),
          .is_gpu = adapter.type != VK_PHYSICAL_DEVICE_TYPE_CPU,
          .memory_bytes = memory,
          .subgroup_size = adapter.target.subgroup_size,
          .compute_units = std::max(properties.nvidia.shaderSMCount, properties.amd.activeComputeUnitCount),
          .limits = {.max_threads_per_group = adapter.limits.maxComputeWorkGroupInvocations,
                     .max_group_size = {group[0], group[1], group[2]},
                     .max_workgroup_bytes = adapter.limits.maxComputeSharedMemorySize,
                     .max_buffer_bytes = (largest / kAlignment - 1) * kAlignment},
          .has_matrix_units = adapter.target.has_matrix_units()};
}

/// A family without graphics answers sooner, and does not hold up the display.
bool choose_queue(Adapter& adapter) {
  const auto families =
      enumerate<VkQueueFamilyProperties>(instance().vkGetPhysicalDeviceQueueFamilyProperties, adapter.handle);
  for (const VkQueueFlags tested : {VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT, +VK_QUEUE_COMPUTE_BIT}) {
    const auto family = std::ranges::find_if(
        families, [&](const auto& each) { return (each.queueFlags & tested) == VK_QUEUE_COMPUTE_BIT; });
    if (family == families.end()) continue;
    adapter.queue_family = family - families.begin();
    adapter.timestamp_bits = family->timestampValidBits;
    return true;
  }
  return false;
}

std::optional<Adapter> examine(VkPhysicalDevice device) {
  VkPhysicalDeviceProperties basics;
  instance().vkGetPhysicalDeviceProperties(device, &basics);
  if (basics.apiVersion < VK_API_VERSION_1_2) return std::nullopt;
  const Features features(device);
  Adapter adapter{
      .handle = device,
      .target = {.kind = TargetKind::Spirv,
                 .push_constant_bytes = std::min(basics.limits.maxPushConstantsSize, kMaxPushConstantBytes)},
      .type = basics.deviceType,
      .limits = basics.limits,
      .requires_full_subgroups = features.require_full_subgroups(),
      .dispatches_any_grid = basics.limits.maxComputeWorkGroupCount[0] >= kMaxGrid.x};
  if (!features.suffice() || !choose_queue(adapter)) return std::nullopt;
  instance().vkGetPhysicalDeviceMemoryProperties(device, &adapter.memory);
  const Properties properties(device, features);
  features.describe(adapter.target);
  describe_subgroups(properties, adapter.target);
  adapter.max_subgroups = properties.subgroup_size.maxComputeWorkgroupSubgroups;
  describe_floats(properties.v12, adapter.target);
  describe_quirks(properties, adapter.target);
  // Vulkan leaves open which lane holds which element, so only the driver whose order has been seen is trusted.
  const bool has_known_order = properties.v12.driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY;
  adapter.target.set(Feature::MatrixUnits,
                     adapter.target.has(Feature::MatrixUnits) && has_known_order && multiplies_halves(device));
  adapter.info = describe_device(adapter, properties);
  return adapter;
}

int rank(const Adapter& adapter) {
  return adapter.type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 0 : adapter.info.is_gpu ? 1 : 2;
}

}  // namespace

std::vector<Adapter> find_adapters() {
  instance().origin.require_unforked();
  std::vector<Adapter> adapters;
  for (VkPhysicalDevice device :
       enumerate<VkPhysicalDevice>(instance().vkEnumeratePhysicalDevices, instance().handle)) {
    if (auto adapter = examine(device)) {
      adapters.insert(std::ranges::upper_bound(adapters, rank(*adapter), {}, rank), std::move(*adapter));
    }
  }
  for (std::uint32_t index = 0; index < adapters.size(); ++index) adapters[index].info.index = index;
  return adapters;
}

}  // namespace lanewise::backend::vulkan
