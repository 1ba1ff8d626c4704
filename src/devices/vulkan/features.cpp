#include "devices/vulkan/features.hpp"

#include <algorithm>
#include <utility>

namespace lanewise::backend::vulkan {

Features::Features(VkPhysicalDevice device)
    : offered_(enumerate<VkExtensionProperties>(instance().vkEnumerateDeviceExtensionProperties, device, nullptr)) {
  const auto extend = [&](const char* name, auto& features) {
    if (!offer(name)) return;
    extensions_.push_back(name);
    chain(head_, features);
  };
  chain(head_, v11_);
  chain(head_, v12_);
  extend(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME, float_atomics_);
  extend(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, subgroup_size_);
  extend(VK_KHR_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_EXTENSION_NAME, explicit_layout_);
  extend(VK_KHR_MAINTENANCE_4_EXTENSION_NAME, maintenance4_);
  extend("VK_KHR_shader_maximal_reconvergence", reconvergence_);
  extend("VK_KHR_cooperative_matrix", matrices_);
  // A driver that offers this must have it enabled.
  if (constexpr const char* kSubset = "VK_KHR_portability_subset"; offer(kSubset)) extensions_.push_back(kSubset);
  instance().vkGetPhysicalDeviceFeatures2(device, &head_);
  drop_unused();
}

/// Some features cost time once enabled, such as the driver's own range checks.
void Features::drop_unused() {
  const VkPhysicalDeviceFeatures core = head_.features;
  head_.features = {
      .shaderFloat64 = core.shaderFloat64, .shaderInt64 = core.shaderInt64, .shaderInt16 = core.shaderInt16};
  matrices_.cooperativeMatrixRobustBufferAccess = VK_FALSE;
  v11_.protectedMemory = VK_FALSE;
  v12_.bufferDeviceAddressCaptureReplay = VK_FALSE;
  v12_.bufferDeviceAddressMultiDevice = VK_FALSE;
  // The model without that scope would forbid the scope, which every atomic on a buffer has, in the older model too.
  if (!v12_.vulkanMemoryModelDeviceScope)
    v12_.vulkanMemoryModel = v12_.vulkanMemoryModelAvailabilityVisibilityChains = VK_FALSE;
}

bool Features::offer(std::string_view extension) const {
  return std::ranges::any_of(offered_, [&](const auto& each) { return each.extensionName == extension; });
}

bool Features::suffice() const {
  return head_.features.shaderInt64 && v12_.bufferDeviceAddress && v12_.timelineSemaphore;
}

void Features::describe(Target& target) const {
  const std::pair<Feature, bool> table[] = {
      {Feature::Float16, v12_.shaderFloat16},
      {Feature::Float64, head_.features.shaderFloat64},
      {Feature::Int8, v12_.shaderInt8},
      {Feature::Int16, head_.features.shaderInt16},
      {Feature::Storage8, v12_.storageBuffer8BitAccess},
      {Feature::Storage16, v11_.storageBuffer16BitAccess},
      {Feature::BufferAtomics64, v12_.shaderBufferInt64Atomics},
      {Feature::WorkgroupAtomics64, v12_.shaderSharedInt64Atomics},
      {Feature::BufferAtomicAddF32, float_atomics_.shaderBufferFloat32AtomicAdd},
      {Feature::BufferAtomicAddF64, float_atomics_.shaderBufferFloat64AtomicAdd},
      {Feature::WorkgroupAtomicAddF32, float_atomics_.shaderSharedFloat32AtomicAdd},
      {Feature::WorkgroupAtomicAddF64, float_atomics_.shaderSharedFloat64AtomicAdd},
      {Feature::SubgroupExtendedTypes, v12_.shaderSubgroupExtendedTypes},
      {Feature::MemoryModel, v12_.vulkanMemoryModel},
      {Feature::MatrixUnits, matrices_.cooperativeMatrix && v12_.shaderFloat16 && v12_.vulkanMemoryModel},
      {Feature::MaximalReconvergence, reconvergence_.shaderMaximalReconvergence},
      {Feature::ExplicitWorkgroupLayout, explicit_layout_.workgroupMemoryExplicitLayout &&
                                             explicit_layout_.workgroupMemoryExplicitLayout8BitAccess &&
                                             explicit_layout_.workgroupMemoryExplicitLayout16BitAccess},
  };
  for (const auto& [feature, present] : table) target.set(feature, present);
}

}  // namespace lanewise::backend::vulkan
