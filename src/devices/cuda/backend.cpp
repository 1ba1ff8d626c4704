#include "core/backend.hpp"

#include <array>

#include "core/diagnostics.hpp"
#include "devices/common/gpu.hpp"
#include "devices/cuda/graph.hpp"
#include "devices/cuda/memory.hpp"
#include "devices/cuda/module.hpp"
#include "devices/cuda/stream.hpp"

namespace lanewise::backend {
namespace cuda {
namespace {

std::uint32_t device_count() {
  api().origin.require_unforked();
  int count = 0;
  check(api().cuDeviceGetCount(&count), "count its devices");
  return count;
}

int device_at(std::uint32_t index) {
  const std::uint32_t count = device_count();
  if (index >= count) fail(ErrorKind::NoDevice, "there is no cuda:{}; the driver has {} device(s)", index, count);
  int device = 0;
  check(api().cuDeviceGet(&device, static_cast<int>(index)), "find the device");
  return device;
}

bool is_too_old(int device) { return device_attribute(device, DeviceAttribute::CapabilityMajor) < 6; }

DeviceInfo describe(std::uint32_t index) {
  const int device = device_at(index);
  if (is_too_old(device)) fail(ErrorKind::NoDevice, "cuda:{} is older than sm_60; try the 'vulkan' device", index);
  const auto attribute = [&](DeviceAttribute which) { return device_attribute(device, which); };
  std::array<char, 256> name{};
  std::size_t memory = 0;
  int version = 0;
  check(api().cuDeviceGetName(name.data(), name.size() - 1, device), "name the device");
  check(api().cuDeviceTotalMem(&memory, device), "describe the device");
  check(api().cuDriverGetVersion(&version), "give its version");
  return {.kind = DeviceKind::Cuda,
          .index = index,
          .name = name.data(),
          .driver = fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10),
          .is_gpu = true,
          .memory_bytes = memory,
          .subgroup_size = Target{}.subgroup_size,
          .compute_units = attribute(DeviceAttribute::Multiprocessors),
          .limits = {.max_threads_per_group = attribute(DeviceAttribute::MaxThreads),
                     .max_group_size = {attribute(DeviceAttribute::MaxBlockX), attribute(DeviceAttribute::MaxBlockY),
                                        attribute(DeviceAttribute::MaxBlockZ)},
                     .max_workgroup_bytes = attribute(DeviceAttribute::MaxSharedBytesOptIn),
                     .max_buffer_bytes = memory},
          .architecture = fmt::format("sm_{}{}", attribute(DeviceAttribute::CapabilityMajor),
                                      attribute(DeviceAttribute::CapabilityMinor)),
          .has_matrix_units = attribute(DeviceAttribute::CapabilityMajor) >= 8};
}

std::vector<DeviceInfo> list() {
  std::vector<DeviceInfo> devices;
  try {
    for (std::uint32_t index = 0; index < device_count(); ++index) {
      if (!is_too_old(device_at(index))) devices.push_back(describe(index));
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): opening the device gives the reason.
  }
  return devices;
}

class CudaGpu final : public Gpu {
 public:
  explicit CudaGpu(std::uint32_t index) : info_(describe(index)), context_(device_at(index)) {}

  const DeviceInfo& info() const override { return info_; }
  const Target& target() const override { return target_; }
  bool reads_grids() const override { return false; }

  std::unique_ptr<Memory> allocate(std::uint64_t size, Placement placement) override {
    return allocate_memory(context_, size, placement);
  }
  std::unique_ptr<Memory> wrap(void* pointer, std::uint64_t size) override {
    return borrow_memory(context_, pointer, size);
  }
  std::unique_ptr<Pipeline> load(const Binary& binary) override { return std::make_unique<Kernel>(context_, binary); }

  Serial submit(std::span<const Command> commands, bool joins) override { return stream_.submit(commands, joins); }
  std::unique_ptr<Replayable> keep(std::span<const Command> commands) override { return make_graph(stream_, commands); }
  void start_timer() override { stream_.start_timer(); }
  double stop_timer() override { return stream_.stop_timer(); }
  Serial submitted() const override { return stream_.submitted(); }
  Serial completed() override { return stream_.completed(); }
  bool wait(Serial serial, Deadline deadline) override { return stream_.wait(serial, deadline); }
  bool hand_to_stream(std::uintptr_t stream) override {
    stream_.hand_to(reinterpret_cast<StreamHandle>(stream));
    return true;
  }

 private:
  const DeviceInfo info_;
  const Context context_;
  const Target target_{.kind = TargetKind::Ptx, .arch = info_.architecture};
  Stream stream_{context_};
};

}  // namespace
}  // namespace cuda

Driver cuda_driver() {
  return {cuda::list, [](std::uint32_t index) { return make_backend(std::make_unique<cuda::CudaGpu>(index)); }};
}

}  // namespace lanewise::backend
