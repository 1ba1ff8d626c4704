// Checks grids and blocks against a kernel and a device.
#pragma once

#include <optional>

#include "lanewise/device_info.hpp"
#include "lanewise/grid.hpp"
#include "lanewise/interface.hpp"

namespace lanewise::detail {

/// Throws `Unsupported` if the kernel's own workgroup size or memory is more than the device has.
void require_workgroup_fits(const KernelInterface& interface, const DeviceInfo& device);

/// The kernel's own workgroup size, else the one asked for, else the default. Throws `Grid`.
Dim3 block_for(const KernelInterface& interface, const DeviceInfo& device, std::optional<Dim3> wanted);

/// The number of workgroups, of which any extent may be 0. Throws `Grid`.
Dim3 groups_for(const KernelInterface& interface, const Grid& grid, Dim3 block);

/// Whether a GPU would stay full with several times fewer workgroups along x.
bool has_many_groups(const DeviceInfo& device, Dim3 groups, Dim3 block);

}  // namespace lanewise::detail
