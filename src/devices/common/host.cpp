#include "devices/common/host.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <string_view>

#include "core/diagnostics.hpp"

namespace lanewise::backend {
namespace {

constexpr std::uint32_t kMaxThreads = 4096;

/// Version 1 and 2 name their files differently, and write "-1" or "max" for no limit.
void apply_limits(const std::string& folder, Quota& quota) {
  std::int64_t time = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> time >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> time;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (time > 0 && period > 0) quota.threads = std::min<std::int64_t>(quota.threads, (time + period - 1) / period);
  for (const char* file : {"/memory.max", "/memory.limit_in_bytes"}) {
    std::uint64_t bytes = 0;
    if (std::ifstream(folder + file) >> bytes) quota.memory_bytes = std::min(quota.memory_bytes, bytes);
  }
}

const Quota& own_quota() {
  static const Quota kQuota = read_quota();
  return kQuota;
}

std::uint32_t affinity_threads() {
  cpu_set_t sets[kMaxThreads / CPU_SETSIZE];
  return sched_getaffinity(0, sizeof sets, sets) == 0 ? CPU_COUNT_S(sizeof sets, sets) : sysconf(_SC_NPROCESSORS_ONLN);
}

}  // namespace

Quota read_quota(const std::string& membership, const std::string& root) {
  Quota quota;
  std::ifstream lines(membership);
  for (std::string id, controllers, path;
       std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path);) {
    if (!controllers.empty() && !controllers.starts_with("cpu") && controllers != "memory") continue;
    // Every ancestor's limit holds too.
    for (std::size_t end = path.size(); end != std::string::npos; end = path.rfind('/')) {
      path.resize(end);
      apply_limits(fmt::format("{}/{}{}", root, controllers, path), quota);
    }
  }
  return quota;
}

std::uint32_t host_threads() {
  const char* setting = std::getenv("LANEWISE_CPU_THREADS");
  if (!setting || !*setting) return std::min(affinity_threads(), own_quota().threads);
  const std::string_view text = setting;
  std::uint32_t threads = 0;
  if (std::from_chars(text.begin(), text.end(), threads).ptr != text.end() || threads == 0 || threads > kMaxThreads) {
    fail(ErrorKind::Argument, "LANEWISE_CPU_THREADS is '{}'; it must be a number from 1 to {}", text, kMaxThreads);
  }
  return threads;
}

std::uint64_t host_memory_bytes() {
  return std::min<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), own_quota().memory_bytes);
}

}  // namespace lanewise::backend
