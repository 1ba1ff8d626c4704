#pragma once

#include <memory>

#include "core/backend.hpp"
#include "devices/vulkan/device.hpp"

namespace lanewise::backend::vulkan {

/// Of every `Memory::address`.
inline constexpr std::uint64_t kAlignment = 256;

struct MemoryType {
  std::uint32_t index;
  /// Whether the host uses it directly. It is then coherent.
  bool mapped;

  friend bool operator==(const MemoryType&, const MemoryType&) = default;
};

MemoryType choose_memory_type(const Adapter& adapter, const VkMemoryRequirements& needs, Placement placement);

std::unique_ptr<Memory> allocate_memory(Device& device, std::uint64_t size, Placement placement);

/// Where a range starts, as commands name it.
struct Location {
  VkBuffer buffer;
  VkDeviceSize offset;
};

Location locate(const Range& range);

}  // namespace lanewise::backend::vulkan
