#pragma once

#include <cstdint>
#include <memory>

#include "runtime/device_state.hpp"

namespace lanewise::analysis {

/// A copy on the host of all the device memory that a launch can reach. Its parts lie as far apart as they do on the
/// device, so that one addition translates any pointer. The gaps take addresses and no memory.
class Mirror {
 public:
  /// The device is idle and its queue is locked.
  Mirror(detail::DeviceState& device, const detail::Operation& launch);

  /// From an address on the device to its copy.
  std::uint64_t distance() const { return distance_; }

 private:
  std::shared_ptr<void> mapping_;
  std::uint64_t distance_ = 0;
};

}  // namespace lanewise::analysis
