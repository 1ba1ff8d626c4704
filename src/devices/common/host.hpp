// What this process may use of the machine.
#pragma once

#include <cstdint>
#include <string>

namespace lanewise::backend {

/// What the control groups of a process allow. Without a limit, a member has its type's largest value.
struct Quota {
  std::uint32_t threads = UINT32_MAX;
  std::uint64_t memory_bytes = UINT64_MAX;
};

/// `membership` is a file like /proc/self/cgroup, and `root` the folder where the hierarchies are mounted.
Quota read_quota(const std::string& membership = "/proc/self/cgroup", const std::string& root = "/sys/fs/cgroup");

/// LANEWISE_CPU_THREADS, or else what the affinity mask and the quota allow.
std::uint32_t host_threads();

std::uint64_t host_memory_bytes();

}  // namespace lanewise::backend
