#include "devices/vulkan/memory.hpp"

#include <algorithm>

#include "core/diagnostics.hpp"
#include "devices/common/commands.hpp"

namespace lanewise::backend::vulkan {
namespace {

constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kMappable = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags kReadable = kMappable | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

/// Kinds of memory that need a feature which is not enabled, or that hold no buffers.
constexpr VkMemoryPropertyFlags kSpecial = VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT | VK_MEMORY_PROPERTY_PROTECTED_BIT |
                                           VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD;

class Allocation final : public Memory {
 public:
  explicit Allocation(Device& device) : device_(device), memory_(device), buffer_(device) { ++device.allocations; }
  ~Allocation() override { --device_.allocations; }

  void create(std::uint64_t bytes, Placement placement, std::string_view action) {
    const VkBufferCreateInfo buffer{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                    .size = bytes,
                                    .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT |
                                             VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                             VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    check(device_.vkCreateBuffer(device_.handle, &buffer, nullptr, buffer_.out()), action);
    VkMemoryRequirements needs;
    device_.vkGetBufferMemoryRequirements(device_.handle, buffer_, &needs);
    const MemoryType type = choose_memory_type(device_.adapter, needs, placement);
    const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                          .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    const VkMemoryAllocateInfo memory{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size, type.index};
    check(device_.vkAllocateMemory(device_.handle, &memory, nullptr, memory_.out()), action);
    check(device_.vkBindBufferMemory(device_.handle, buffer_, memory_, 0), action);

    const VkBufferDeviceAddressInfo query{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = buffer_};
    base_ = device_.vkGetBufferDeviceAddress(device_.handle, &query);
    address = round_up(base_, kAlignment);
    if (!type.mapped) return;
    void* mapping = nullptr;
    check(device_.vkMapMemory(device_.handle, memory_, 0, VK_WHOLE_SIZE, 0, &mapping), action);
    host = static_cast<std::byte*>(mapping) + skew();
  }

  std::uint64_t skew() const { return address - base_; }
  VkBuffer buffer() const { return buffer_; }

 private:
  Device& device_;
  Owned<VkDeviceMemory, &Device::vkFreeMemory> memory_;
  Owned<VkBuffer, &Device::vkDestroyBuffer> buffer_;
  VkDeviceAddress base_ = 0;
};

}  // namespace

/// Drivers list the faster of two types first. Where the host shares the device's memory, transfers need no staging.
MemoryType choose_memory_type(const Adapter& adapter, const VkMemoryRequirements& needs, Placement placement) {
  const bool shared = adapter.type != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  const bool host = placement == Placement::Host;
  const VkMemoryPropertyFlags best = host ? kReadable : shared ? kLocal | kReadable : kLocal;
  for (const VkMemoryPropertyFlags wanted : {best, host ? kMappable : kLocal}) {
    for (std::uint32_t index = 0; index < adapter.memory.memoryTypeCount; ++index) {
      const auto& [flags, heap] = adapter.memory.memoryTypes[index];
      if ((needs.memoryTypeBits >> index & 1) != 0 && (flags & (wanted | kSpecial)) == wanted &&
          needs.size <= adapter.memory.memoryHeaps[heap].size) {
        return {index, (wanted & kMappable) != 0};
      }
    }
  }
  fail(ErrorKind::OutOfMemory, "the Vulkan device has no kind of memory that holds {} bytes", needs.size);
}

std::unique_ptr<Memory> allocate_memory(Device& device, std::uint64_t size, Placement placement) {
  device.require_usable();
  const std::string action = fmt::format("allocate {} bytes", size);
  if (const std::uint64_t largest = device.adapter.info.limits.max_buffer_bytes; size > largest) {
    fail(ErrorKind::OutOfMemory, "Vulkan cannot {}: this device's largest buffer has {}", action, largest);
  }
  // Padding would cost a GPU a whole page, and only a software device needs it.
  for (std::uint64_t padding = device.adapter.info.is_gpu ? 0 : kAlignment;; padding = kAlignment) {
    auto allocation = std::make_unique<Allocation>(device);
    if (device.allocations > device.adapter.limits.maxMemoryAllocationCount) raise(VK_ERROR_TOO_MANY_OBJECTS, action);
    // Kernels reach small types through whole words.
    allocation->create(round_up(std::max<std::uint64_t>(size, 1), 16) + padding, placement, action);
    allocation->size = size;
    if (allocation->skew() <= padding) return allocation;
  }
}

Location locate(const Range& range) {
  const auto& allocation = static_cast<const Allocation&>(*range.memory);
  return {allocation.buffer(), allocation.skew() + range.offset};
}

}  // namespace lanewise::backend::vulkan
