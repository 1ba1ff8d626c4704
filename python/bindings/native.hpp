// Functions that Python declares and C++ implements. A small call takes about as long as two Python frames, so it goes
// through none: `lanewise._native` keeps the declaration for its signature and docstring only.
#pragma once

#include "given.hpp"

namespace lanewise::python {

/// Takes the declared parameters in order, then the keys of the `**` parameter's type, and then `None`s.
using Implementation = std::function<nb::object(const Given*)>;
void implement(const char* name, std::size_t parameters, Implementation implementation);

template <typename Result, std::same_as<Given>... Parameters>
void implement(const char* name, Result (*function)(Parameters...)) {
  implement(name, sizeof...(Parameters), [function](const Given* given) {
    return [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
      return nb::cast(function(given[kIndex]...));
    }(std::index_sequence_for<Parameters...>());
  });
}

/// In a handler: raises the current exception in Python, as nanobind would have.
void raise_current();

/// For a slot of a type, which nanobind does not guard.
template <typename Work>
PyObject* guarded(const Work& work) noexcept {
  try {
    return work().release().ptr();
  } catch (const std::exception&) {
    raise_current();
    return nullptr;
  }
}

}  // namespace lanewise::python
