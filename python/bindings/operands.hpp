#pragma once

#include "bindings.hpp"

namespace lanewise::python {

/// Where an algorithm runs, and so which device Ctrl-C is for.
struct Place {
  Device device;
  On on;
  Input count;

  void run(const std::function<void()>& work) const { run_blocking(device, work); }
  Options options() const { return {count, on}; }
};

}  // namespace lanewise::python
