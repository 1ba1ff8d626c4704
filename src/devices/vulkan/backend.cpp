#include "devices/vulkan/backend.hpp"

#include <utility>

#include "core/diagnostics.hpp"
#include "devices/common/gpu.hpp"
#include "devices/vulkan/memory.hpp"
#include "devices/vulkan/queue.hpp"

namespace lanewise::backend {
namespace vulkan {
namespace {

/// Arguments are part of a command buffer, so new ones mean recording it again.
class KeptBuffer final : public Replayable {
 public:
  KeptBuffer(Queue& queue, std::span<const Command> commands) : queue_(queue), commands_(commands) {}
  ~KeptBuffer() override { drop(); }

  void changed(std::size_t /*index*/) override { drop(); }

  Serial replay() override {
    if (!buffer_) buffer_ = queue_.keep(commands_);
    return queue_.submit(buffer_);
  }

 private:
  void drop() {
    if (buffer_) queue_.release(std::exchange(buffer_, VK_NULL_HANDLE));
  }

  Queue& queue_;
  std::span<const Command> commands_;
  VkCommandBuffer buffer_ = VK_NULL_HANDLE;
};

class VulkanGpu final : public Gpu {
 public:
  explicit VulkanGpu(Adapter adapter) : device_(std::move(adapter)) {}

  const DeviceInfo& info() const override { return device_.adapter.info; }
  const Target& target() const override { return device_.adapter.target; }
  bool reads_grids() const override { return device_.adapter.dispatches_any_grid; }

  std::unique_ptr<Memory> allocate(std::uint64_t size, Placement placement) override {
    return allocate_memory(device_, size, placement);
  }
  std::unique_ptr<Memory> wrap(void* /*pointer*/, std::uint64_t /*size*/) override {
    fail(ErrorKind::Unsupported, "a Vulkan device cannot wrap a pointer; upload the data instead");
  }
  std::unique_ptr<Pipeline> load(const Binary& binary) override { return std::make_unique<Kernel>(device_, binary); }

  Serial submit(std::span<const Command> commands, bool joins) override { return queue_.submit(commands, joins); }
  std::unique_ptr<Replayable> keep(std::span<const Command> commands) override {
    return std::make_unique<KeptBuffer>(queue_, commands);
  }
  void start_timer() override { queue_.start_timer(); }
  double stop_timer() override { return queue_.stop_timer(); }
  Serial submitted() const override { return queue_.submitted(); }
  Serial completed() override { return queue_.completed(); }
  bool wait(Serial serial, Deadline deadline) override { return queue_.wait(serial, deadline); }

 private:
  Device device_;
  Queue queue_{device_};
};

std::vector<DeviceInfo> list() {
  std::vector<DeviceInfo> devices;
  try {
    for (const Adapter& adapter : find_adapters()) devices.push_back(adapter.info);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): opening the device gives the reason.
  }
  return devices;
}

std::unique_ptr<Backend> open_at(std::uint32_t index) {
  std::vector<Adapter> adapters = find_adapters();
  if (index >= adapters.size()) {
    fail(ErrorKind::NoDevice,
         "there is no vulkan:{}; {} device(s) have Vulkan 1.2 with buffer addresses and 64-bit integers", index,
         adapters.size());
  }
  return open(std::move(adapters[index]));
}

}  // namespace

std::unique_ptr<Backend> open(Adapter adapter) { return make_backend(std::make_unique<VulkanGpu>(std::move(adapter))); }

}  // namespace vulkan

Driver vulkan_driver() { return {vulkan::list, vulkan::open_at}; }

}  // namespace lanewise::backend
