#include "devices/vulkan/matrices.hpp"

#include <algorithm>

#include "devices/common/library.hpp"

namespace lanewise::backend::vulkan {
namespace {

/// VkCooperativeMatrixPropertiesKHR, which is newer than the headers.
struct Product {
  enum Component : std::uint32_t { Half, Float };
  static constexpr std::uint32_t kSubgroup = 3;

  VkStructureType type = static_cast<VkStructureType>(1000506001);
  void* next = nullptr;
  std::uint32_t m = 16;
  std::uint32_t n = 8;
  std::uint32_t k = 16;
  Component a = Half;
  Component b = Half;
  Component c = Float;
  Component result = Float;
  VkBool32 saturates = VK_FALSE;
  std::uint32_t scope = kSubgroup;

  friend bool operator==(const Product&, const Product&) = default;
};

}  // namespace

bool multiplies_halves(VkPhysicalDevice device) {
  constexpr const char* kName = "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR";
  VkResult (*list)(VkPhysicalDevice, std::uint32_t*, Product*) = nullptr;
  bind_function(list, instance().vkGetInstanceProcAddr(instance().handle, kName), kName);
  return std::ranges::count(enumerate<Product>(list, device), Product{}) != 0;
}

}  // namespace lanewise::backend::vulkan
