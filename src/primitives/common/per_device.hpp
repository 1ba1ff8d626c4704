#pragma once

#include <algorithm>
#include <list>
#include <mutex>
#include <utility>

#include "lanewise/device.hpp"

namespace lanewise::primitives {

/// The device's one `State`, made on first use. Like the device, it lasts until the process ends.
template <typename State>
State& state_of(const Device& device) {
  static thread_local std::pair<Device, State>* latest = nullptr;
  if (latest != nullptr && latest->first == device) return latest->second;
  static std::mutex mutex;
  static auto* const kStates = new std::list<std::pair<Device, State>>;
  const std::lock_guard lock(mutex);
  const auto found = std::ranges::find(*kStates, device, &std::pair<Device, State>::first);
  latest = found != kStates->end() ? &*found
                                   : &kStates->emplace_back(std::piecewise_construct, std::tuple(device), std::tuple());
  return latest->second;
}

}  // namespace lanewise::primitives
