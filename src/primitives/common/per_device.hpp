#pragma once

#include <list>
#include <mutex>
#include <utility>

#include "lanewise/device.hpp"

namespace lanewise::primitives {

/// The device's one `State`, made on first use. Like the device, it lasts until the process ends.
template <typename State>
State& state_of(const Device& device) {
  static std::mutex mutex;
  static auto* const kStates = new std::list<std::pair<Device, State>>;
  const std::lock_guard lock(mutex);
  for (auto& [owner, state] : *kStates) {
    if (owner == device) return state;
  }
  return kStates->emplace_back(std::piecewise_construct, std::tuple(device), std::tuple()).second;
}

}  // namespace lanewise::primitives
