#pragma once

#include "bindings.hpp"

namespace lanewise::python {

using Items = const Output&;

/// Where an algorithm runs, and so which device Ctrl-C is for.
struct Place {
  Device device;
  On on;
  Input count;

  void run(const std::function<void()>& work) const { run_blocking(device, work); }
  Options options() const { return {count, on}; }
};

/// That of a buffer, or the CPU for host memory.
inline Device device_of(const Input& items) {
  return items.buffer() ? items.buffer()->device() : Device::open(DeviceKind::Cpu);
}

/// A buffer, the memory of a contiguous NumPy array, or for `None` no items.
Output items_from(nb::handle object);

}  // namespace lanewise::python

template <>
struct nanobind::detail::has_arg_defaults<lanewise::Output> : std::true_type {};

/// It converts when the function is called, where an error can still say what is wrong with the dtype.
template <>
struct nanobind::detail::type_caster<lanewise::Output> {
  static constexpr auto Name = const_name("object");  // NOLINT(readability-identifier-naming)
  template <typename T>
  using Cast = lanewise::Output;

  template <typename Flags>
  bool from_python(handle source, Flags /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    object = source;
    return true;
  }

  explicit operator lanewise::Output() const { return lanewise::python::items_from(object); }

  handle object;
};
