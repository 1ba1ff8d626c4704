#pragma once

#include <vector>

#include "core/target.hpp"
#include "devices/vulkan/instance.hpp"

namespace lanewise::backend::vulkan {

/// The features and extensions of a device that kernels can use, as a chain for `vkCreateDevice`.
class Features {
 public:
  explicit Features(VkPhysicalDevice device);
  Features(const Features&) = delete;
  Features& operator=(const Features&) = delete;

  /// Whether it has what every kernel needs.
  bool suffice() const;
  bool control_subgroup_size() const { return subgroup_size_.subgroupSizeControl; }
  bool require_full_subgroups() const { return subgroup_size_.computeFullSubgroups; }
  bool offer(std::string_view extension) const;
  void describe(Target& target) const;

  const VkPhysicalDeviceFeatures2& head() const { return head_; }
  const std::vector<const char*>& extensions() const { return extensions_; }

 private:
  /// From VK_KHR_shader_maximal_reconvergence, which is newer than the headers.
  struct Reconvergence {
    VkStructureType sType = static_cast<VkStructureType>(1000434000);
    void* pNext = nullptr;
    VkBool32 shaderMaximalReconvergence = VK_FALSE;
  };

  /// From VK_KHR_cooperative_matrix, likewise.
  struct Matrices {
    VkStructureType sType = static_cast<VkStructureType>(1000506000);
    void* pNext = nullptr;
    VkBool32 cooperativeMatrix = VK_FALSE;
    VkBool32 cooperativeMatrixRobustBufferAccess = VK_FALSE;
  };

  void drop_unused();

  const std::vector<VkExtensionProperties> offered_;
  std::vector<const char*> extensions_;
  VkPhysicalDeviceFeatures2 head_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features v11_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT float_atomics_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT};
  VkPhysicalDeviceSubgroupSizeControlFeatures subgroup_size_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
  VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR explicit_layout_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR};
  VkPhysicalDeviceMaintenance4Features maintenance4_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_FEATURES};
  Reconvergence reconvergence_;
  Matrices matrices_;
};

}  // namespace lanewise::backend::vulkan
