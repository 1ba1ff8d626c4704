// What the parts of `lanewise._core` share. It takes numbers, buffers and plain NumPy arrays as they are, and calls on
// the Python package to convert anything else.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <functional>
#include <memory>

#include "lanewise/lanewise.hpp"
#include "text.hpp"

namespace lanewise::python {

namespace nb = nanobind;

/// Every call that may take a lock of the runtime gives up the GIL: the lock's holder may be waiting for it.
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

/// Throws unless it is an int of at most 64 bits, a float, or like one.
Number number_from(nb::handle object);
bool is_number(nb::handle object);

/// A function or class of a Python module, looked up at its first use.
class PackageMember {
 public:
  constexpr PackageMember(const char* module, const char* name) : module_(module), name_(name) {}

  nb::handle get() {
    if (found_ == nullptr) found_ = nb::object(nb::module_::import_(module_).attr(name_)).release().ptr();
    return found_;
  }
  template <typename... Args>
  nb::object operator()(const Args&... arguments) {
    return get()(arguments...);
  }

 private:
  const char* module_;
  const char* name_;
  PyObject* found_ = nullptr;
};

/// Holds a Python object for the runtime, which may drop it on any thread and under any lock.
std::shared_ptr<PyObject> share(nb::handle object);
/// Releases the objects that the runtime has dropped. It needs the GIL.
void release_dropped();
/// False once the interpreter has begun to shut down.
bool is_python_running();

void run_interruptibly(const Device& device, const std::function<void()>& work);
/// Runs work that may wait for the device, without the GIL. Ctrl-C cancels the work of the CPU device.
template <typename Work>
void run_blocking(const Device& device, const Work& work) {
  run_interruptibly(device, std::cref(work));
}
/// The same for work that gives a value. Even a call that only submits work waits when the device's queue is full.
template <typename Work>
auto blocking_result(const Device& device, const Work& work) {
  std::optional<decltype(work())> result;
  run_blocking(device, [&] { result.emplace(work()); });
  return std::move(*result);
}
/// Calls `wait_for` in short spells, without the GIL, until it gives true or `limit` seconds pass. Ctrl-C ends the
/// wait.
bool wait_in_spells(std::optional<double> limit, const std::function<bool(Seconds)>& wait_for);
void wait_for_device(const Device& device);

/// `Name(field=value, ...)`, with all the properties of its class.
nb::str fields_of(nb::handle object);
/// A class of plain data, which prints as its fields.
template <typename T, typename... Extra>
nb::class_<T> record(nb::module_& module, const char* name, const Extra&... extra) {
  return nb::class_<T>(module, name, extra...).def("__repr__", fields_of);
}

/// A ticket, and the device to interrupt.
struct Work {
  Ticket ticket;
  Device device;
};

/// The memory of a C-contiguous object, such as a NumPy array.
class HostBytes {
 public:
  HostBytes(nb::handle object, bool writable) {
    if (PyObject_GetBuffer(object.ptr(), &view_, writable ? PyBUF_WRITABLE : PyBUF_SIMPLE) != 0)
      throw nb::python_error();
  }
  HostBytes(const HostBytes&) = delete;
  ~HostBytes() { PyBuffer_Release(&view_); }

  std::span<std::byte> span() const {
    return {static_cast<std::byte*>(view_.buf), static_cast<std::size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
};

void bind_objects(nb::module_& module);
void bind_interrupts(nb::module_& module);
void bind_native(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_buffers(nb::module_& module);
void bind_shaped(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_arrow_export(nb::module_& module);
void bind_kernels(nb::module_& module);
void bind_launches(nb::module_& module);
void bind_batches(nb::module_& module);
void bind_primitives(nb::module_& module);
void bind_aggregates(nb::module_& module);
void bind_numeric(nb::module_& module);
void bind_analysis(nb::module_& module);

}  // namespace lanewise::python

template <>
struct nanobind::detail::type_caster<lanewise::Number> {
  NB_TYPE_CASTER(lanewise::Number, const_name("int | float"))

  template <typename Flags>
  bool from_python(handle source, Flags /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    try {
      value = lanewise::python::number_from(source);
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  static handle from_cpp(const lanewise::Number& number, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return std::visit([](auto held) { return nanobind::cast(held).release(); }, number.value());
  }
};
