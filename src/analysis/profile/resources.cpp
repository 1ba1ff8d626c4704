// What drivers say about multiprocessors and registers.
#include "analysis/profile/resources.hpp"

#include "analysis/replay.hpp"
#include "devices/cuda/module.hpp"

namespace lanewise::analysis {

namespace cuda = backend::cuda;

std::optional<Multiprocessor> multiprocessor_of(const Device& device) {
  const DeviceInfo& info = device.info();
  if (info.kind != DeviceKind::Cuda) return std::nullopt;
  int handle = 0;
  cuda::check(cuda::api().cuDeviceGet(&handle, static_cast<int>(info.index)), "find the device");
  using enum cuda::DeviceAttribute;
  const auto attribute = [&](cuda::DeviceAttribute which) { return cuda::device_attribute(handle, which); };
  // The driver has no attributes for the banks and steps, which go by architecture.
  return Multiprocessor{.warp_size = info.subgroup_size,
                        .max_warps = attribute(MaxThreadsPerMultiprocessor) / info.subgroup_size,
                        .max_groups = attribute(MaxBlocksPerMultiprocessor),
                        .max_threads_per_group = info.limits.max_threads_per_group,
                        .registers = attribute(RegistersPerMultiprocessor),
                        .register_banks = info.architecture == "sm_60" ? 2U : 4U,
                        .workgroup_bytes = attribute(SharedBytesPerMultiprocessor),
                        .workgroup_step = attribute(CapabilityMajor) >= 8 ? 128U : 256U,
                        .reserved_workgroup_bytes = attribute(ReservedSharedBytes)};
}

Resources resources_of(const Device& device, const detail::Operation& launch) {
  const auto& work = std::get<backend::Launch>(launch.work);
  Resources result{.threads = static_cast<std::uint32_t>(work.block.volume()),
                   .workgroup_bytes = launch.variant->workgroup_bytes + work.dynamic_shared_bytes};
  const auto* kernel = dynamic_cast<const cuda::Kernel*>(work.pipeline);
  if (kernel == nullptr) {
    result.missing = device.info().is_gpu ? "Lanewise gets neither registers nor a multiprocessor's size from Vulkan"
                                          : "a CPU runs one workgroup on each thread, whatever it needs";
    return result;
  }
  result.workgroup_bytes = kernel->attribute(cuda::FunctionAttribute::StaticSharedBytes) +
                           kernel->implicit_shared_bytes() + work.dynamic_shared_bytes;
  result.registers = kernel->attribute(cuda::FunctionAttribute::Registers);
  result.local_bytes = kernel->attribute(cuda::FunctionAttribute::LocalBytes);
  result.occupancy = occupancy(*multiprocessor_of(device), {result.threads, *result.registers, result.workgroup_bytes});
  return result;
}

Resources resources(const Kernel& kernel, const Grid& grid, Arguments arguments) {
  return resources_of(kernel.device(), bind_alone(kernel, grid, arguments).launch);
}

}  // namespace lanewise::analysis
