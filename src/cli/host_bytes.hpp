#pragma once

#include <span>

#include "lanewise/device.hpp"

namespace lanewise::cli {

/// Memory for a whole file. It is the CPU device's, so it lies in huge pages and a kernel there can use it in place.
struct HostBytes {
  explicit HostBytes(std::uint64_t size) : buffer(Device::open(DeviceKind::Cpu).scratch({}, size)) {
    buffer.device().wait();
  }

  std::span<char> span() const { return {reinterpret_cast<char*>(buffer.address()), buffer.size()}; }

  AnyBuffer buffer;
};

}  // namespace lanewise::cli
