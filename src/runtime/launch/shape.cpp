#include "runtime/launch/shape.hpp"

#include <algorithm>

#include "core/diagnostics.hpp"
#include "lanewise/device.hpp"
#include "runtime/compile/stages.hpp"
#include "runtime/text.hpp"

namespace lanewise::detail {
namespace {

constexpr std::uint32_t kDefaultBlock = 256;
/// CUDA's own limit holds on every device: kernels count on at most 32 warps, and so does code made for any block.
constexpr std::uint32_t kMaxBlock = 1024;

void require_within(Dim3 block, const KernelInterface& interface, const DeviceInfo& device, ErrorKind kind) {
  const Dim3 most = device.limits.max_group_size;
  if (block.x > most.x || block.y > most.y || block.z > most.z ||
      block.volume() > device.limits.max_threads_per_group) {
    fail(kind, "a {} of {} for kernel '{}' is too large: {} allows {} threads, within {}",
         interface.workgroup_size ? "workgroup" : "block", extent_text(block), interface.entry, device_id(device),
         device.limits.max_threads_per_group, extent_text(most));
  }
}

}  // namespace

void require_workgroup_fits(const KernelInterface& interface, const DeviceInfo& device) {
  if (interface.workgroup_size) require_within(*interface.workgroup_size, interface, device, ErrorKind::Unsupported);
  require_workgroup_memory(interface, device, interface.workgroup_bytes);
}

Dim3 block_for(const KernelInterface& interface, const DeviceInfo& device, std::optional<Dim3> wanted) {
  if (interface.workgroup_size) {
    if (!wanted || wanted == interface.workgroup_size) return *interface.workgroup_size;
    fail(ErrorKind::Grid, "kernel '{}' has the workgroup size {}, and cannot take a block of {}", interface.entry,
         extent_text(*interface.workgroup_size), extent_text(*wanted));
  }
  const std::uint32_t bound = interface.max_threads == 0 ? kMaxBlock : interface.max_threads;
  const Dim3 block = wanted.value_or(Dim3{interface.result ? 1 : std::min(kDefaultBlock, bound)});
  if (block.x == 0 || block.y == 0 || block.z == 0) {
    fail(ErrorKind::Grid, "a block of {} for kernel '{}' has no threads", extent_text(block), interface.entry);
  }
  require_within(block, interface, device, ErrorKind::Grid);
  if (block.volume() > kMaxBlock) {
    fail(ErrorKind::Grid, "a block of {} for kernel '{}' is too large: CUDA C++ allows {} threads", extent_text(block),
         interface.entry, kMaxBlock);
  }
  if (block.volume() > bound) {
    fail(ErrorKind::Grid, "a block of {} is more than the {} threads in the __launch_bounds__ of kernel '{}'",
         extent_text(block), bound, interface.entry);
  }
  return block;
}

bool has_many_groups(const DeviceInfo& device, Dim3 groups, Dim3 block) {
  // A multiprocessor holds up to 2048 threads, and the last round of workgroups should be a small part of the whole.
  constexpr std::uint64_t kThreadsPerUnit = 12 * 2048;
  constexpr std::uint32_t kUnitsIfUnknown = 128;
  constexpr std::uint32_t kLeastWidth = 32;
  // Merged workgroups take up to 16 KiB of static memory, and as much dynamic.
  if (device.limits.max_workgroup_bytes < (32 << 10)) return false;
  const std::uint64_t units = device.compute_units != 0 ? device.compute_units : kUnitsIfUnknown;
  return device.kind != DeviceKind::Cpu && groups.x >= kLeastWidth &&
         groups.volume() >= units * kThreadsPerUnit / block.volume();
}

Dim3 groups_for(const KernelInterface& interface, const Grid& grid, Dim3 block) {
  const auto along = [&](unsigned axis) {
    const std::uint64_t extent = grid.extent[axis];
    const std::uint64_t count = grid.counts_threads && extent > 1 ? (extent - 1) / block[axis] + 1 : extent;
    if (count > kMaxGrid[axis]) {
      if (static_cast<std::int64_t>(extent) < 0) {
        fail(ErrorKind::Grid, "the grid of kernel '{}' is negative in {}", interface.entry, "xyz"[axis]);
      }
      fail(ErrorKind::Grid, "the grid of kernel '{}' has {} workgroups in {}, and the limit is {}", interface.entry,
           count, "xyz"[axis], kMaxGrid[axis]);
    }
    return static_cast<std::uint32_t>(count);
  };
  return {along(0), along(1), along(2)};
}

}  // namespace lanewise::detail
