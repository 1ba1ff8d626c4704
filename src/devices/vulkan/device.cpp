#include "devices/vulkan/device.hpp"

#include "devices/common/library.hpp"
#include "devices/vulkan/features.hpp"

namespace lanewise::backend::vulkan {
namespace {

VkDevice create_device(const Adapter& adapter) {
  const Features features(adapter.handle);
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = adapter.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features.head(),
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<std::uint32_t>(features.extensions().size()),
                                .ppEnabledExtensionNames = features.extensions().data()};
  VkDevice device = VK_NULL_HANDLE;
  check(instance().vkCreateDevice(adapter.handle, &info, nullptr, &device), "open the device");
  return device;
}

}  // namespace

Device::Device(Adapter chosen) : adapter(std::move(chosen)), handle(create_device(adapter)) {
  try {
#define LANEWISE_VK_DEVICE(name) bind_function(name, instance().vkGetDeviceProcAddr(handle, #name), #name);
#include "devices/vulkan/functions.def"
    const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, adapter.target.push_constant_bytes};
    const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                          .pushConstantRangeCount = 1,
                                          .pPushConstantRanges = &range};
    check(vkCreatePipelineLayout(handle, &info, nullptr, &layout), "create a pipeline layout");
  } catch (const Error&) {
    instance().vkDestroyDevice(handle, nullptr);
    throw;
  }
}

Device::~Device() {
  if (!usable()) return;
  vkDestroyPipelineLayout(handle, layout, nullptr);
  instance().vkDestroyDevice(handle, nullptr);
}

void Device::require_usable() const {
  instance().origin.require_unforked();
  if (closed) fail(ErrorKind::DeviceLost, "the Vulkan device has been closed, because the process is exiting");
}

}  // namespace lanewise::backend::vulkan
