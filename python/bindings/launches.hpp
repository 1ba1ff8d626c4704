#pragma once

#include "bindings.hpp"

namespace lanewise::python {

/// A launch's grid and arguments, in C++'s terms.
struct Launch {
  Grid grid;
  std::vector<Argument> arguments;
};

/// What calling a kernel does.
PyObject* launch_kernel(PyObject* kernel, PyObject* positional, PyObject* named);

}  // namespace lanewise::python
