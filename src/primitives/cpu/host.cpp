#include "primitives/cpu/host.hpp"

#include <algorithm>

#include "lanewise/device.hpp"

namespace lanewise::primitives::cpu {
namespace {

const Device& device() {
  static const Device cpu = Device::open(DeviceKind::Cpu);
  return cpu;
}

}  // namespace

unsigned vector_bits() {
  static const unsigned bits = device().info().driver == "x86-64-v4"   ? 512
                               : device().info().driver == "x86-64-v3" ? 256
                                                                       : 128;
  return bits;
}

std::size_t thread_count() { return device().info().compute_units; }

void for_each_unit(std::size_t count, const std::function<void(std::size_t)>& body) {
  if (count == 1) return body(0);
  device().parallel_for(count, [&](std::size_t first, std::size_t end) {
    for (std::size_t unit = first; unit < end; ++unit) body(unit);
  });
}

void share_units(std::size_t count, const std::function<void(Units&)>& worker, std::size_t most_workers) {
  Units units(count);
  for_each_unit(std::min({count, thread_count(), most_workers}), [&](std::size_t) { worker(units); });
}

}  // namespace lanewise::primitives::cpu
