#pragma once

#include <vector>

#include "core/target.hpp"
#include "devices/vulkan/instance.hpp"
#include "lanewise/device_info.hpp"

namespace lanewise::backend::vulkan {

/// A physical device that can run kernels.
struct Adapter {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  DeviceInfo info;
  Target target;
  VkPhysicalDeviceType type = VK_PHYSICAL_DEVICE_TYPE_OTHER;
  VkPhysicalDeviceLimits limits{};
  VkPhysicalDeviceMemoryProperties memory{};
  std::uint32_t queue_family = 0;
  /// 0 where the queue has no timestamps.
  std::uint32_t timestamp_bits = 0;
  bool requires_full_subgroups = false;
  /// In a workgroup whose pipeline asks for a subgroup size.
  std::uint32_t max_subgroups = 0;
  /// Whether every grid fits one dispatch, so that a grid in a buffer need not pass through the host.
  bool dispatches_any_grid = false;
};

/// Discrete GPUs first and software last. Throws `NoDevice` if Vulkan itself is missing.
std::vector<Adapter> find_adapters();

}  // namespace lanewise::backend::vulkan
