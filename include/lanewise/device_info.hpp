#pragma once

#include <cstdint>
#include <string>

#include "lanewise/dim3.hpp"

namespace lanewise {

enum class DeviceKind : std::uint32_t { Cpu, Cuda, Vulkan };

/// The largest grid, on every device.
inline constexpr Dim3 kMaxGrid{0x7fffffff, 65535, 65535};

struct Limits {
  std::uint32_t max_threads_per_group = 0;
  Dim3 max_group_size;
  std::uint64_t max_workgroup_bytes = 0;
  std::uint64_t max_buffer_bytes = 0;
};

struct DeviceInfo {
  DeviceKind kind = DeviceKind::Cpu;
  /// Among the devices of its kind.
  std::uint32_t index = 0;
  std::string name;
  /// The driver's name and version.
  std::string driver;
  /// False for the CPU, and for Vulkan drivers that run on it.
  bool is_gpu = false;
  std::uint64_t memory_bytes = 0;
  std::uint32_t subgroup_size = 0;
  /// Multiprocessors or CPU threads; 0 where the driver does not say.
  std::uint32_t compute_units = 0;
  Limits limits;
  /// What its code is made for, such as "sm_90" or "x86-64-v4"; empty on Vulkan.
  std::string architecture;
  /// Whether matrix operations run on units of their own.
  bool has_matrix_units = false;
};

}  // namespace lanewise
