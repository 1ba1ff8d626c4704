#pragma once

#include <atomic>

#include "devices/vulkan/adapter.hpp"

namespace lanewise::backend::vulkan {

/// A logical device and its functions.
class Device {
 public:
  explicit Device(Adapter chosen);
  ~Device();
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  /// False in a forked child, and once the exiting process may have taken the driver apart.
  bool usable() const { return !closed && !instance().origin.forked(); }
  /// Throws `DeviceLost` unless `usable`.
  void require_usable() const;

#define LANEWISE_VK_DEVICE(name) PFN_##name name = nullptr;
#include "devices/vulkan/functions.def"

  const Adapter adapter;
  VkDevice handle = VK_NULL_HANDLE;
  /// Every pipeline's: push constants and nothing else.
  VkPipelineLayout layout = VK_NULL_HANDLE;
  std::atomic<std::uint32_t> allocations = 0;
  std::atomic<bool> closed = false;
};

/// Destroys one object of a device with `Device::*Destroy`.
template <typename Handle, auto Destroy>
class Owned {
 public:
  explicit Owned(const Device& device) : device_(device) {}
  ~Owned() {
    if (handle_ && device_.usable()) (device_.*Destroy)(device_.handle, handle_, nullptr);
  }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;

  /// For the call that creates the object.
  Handle* out() { return &handle_; }
  operator Handle() const { return handle_; }

 private:
  const Device& device_;
  Handle handle_ = VK_NULL_HANDLE;
};

}  // namespace lanewise::backend::vulkan
