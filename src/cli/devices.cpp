#include <fmt/core.h>

#include <utility>

#include "cli/commands.hpp"
#include "cli/print.hpp"
#include "lanewise/device.hpp"

namespace lanewise::cli {
namespace {

std::string json_of(const DeviceInfo& info) {
  const Limits& limits = info.limits;
  return fmt::format(
      R"({{"id": "{}", "kind": "{}", "index": {}, "name": {}, "driver": {}, "is_gpu": {}, "memory_bytes": {}, )"
      R"("subgroup_size": {}, "compute_units": {}, "limits": {{"max_threads_per_group": {}, )"
      R"("max_group_size": [{}, {}, {}], "max_workgroup_bytes": {}, "max_buffer_bytes": {}}}}})",
      device_id(info), to_string(info.kind), info.index, to_json(info.name), to_json(info.driver), info.is_gpu,
      info.memory_bytes, info.subgroup_size, info.compute_units, limits.max_threads_per_group, limits.max_group_size.x,
      limits.max_group_size.y, limits.max_group_size.z, limits.max_workgroup_bytes, limits.max_buffer_bytes);
}

void print_text(const DeviceInfo& info) {
  const Limits& limits = info.limits;
  fmt::print("{:<10}{} ({})\n", device_id(info), info.name, info.driver);
  fmt::print("{:<10}{} of memory, buffers up to {}; subgroups of {}; workgroups up to {} threads and {}\n", "",
             bytes_text(info.memory_bytes), bytes_text(limits.max_buffer_bytes), info.subgroup_size,
             limits.max_threads_per_group, bytes_text(limits.max_workgroup_bytes));
}

}  // namespace

void devices_command(const Options& options) {
  const std::vector<DeviceInfo> devices = Device::list();
  if (!options.json) {
    for (const DeviceInfo& info : devices) print_text(info);
    return;
  }
  const char* separator = "";
  fmt::print("[");
  for (const DeviceInfo& info : devices) fmt::print("{}{}", std::exchange(separator, ",\n "), json_of(info));
  fmt::print("]\n");
}

}  // namespace lanewise::cli
