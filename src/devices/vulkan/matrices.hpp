#pragma once

#include "devices/vulkan/instance.hpp"

namespace lanewise::backend::vulkan {

/// Whether a device with VK_KHR_cooperative_matrix lists the product that `Feature::MatrixUnits` stands for.
bool multiplies_halves(VkPhysicalDevice device);

}  // namespace lanewise::backend::vulkan
