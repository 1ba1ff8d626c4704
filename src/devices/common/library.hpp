#pragma once

#include <dlfcn.h>

#include <string_view>

#include "core/diagnostics.hpp"

namespace lanewise::backend {

/// Opens a driver's library for good: drivers do not survive being unloaded. Throws `NoDevice`.
inline void* open_library(const char* file, std::string_view what) {
  void* library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  if (!library) fail(ErrorKind::NoDevice, "{} is not installed: {}", what, dlerror());
  return library;
}

/// Stores what a lookup of `name` found. Throws `NoDevice` if it found nothing.
template <typename Function, typename Found>
void bind_function(Function*& function, Found* found, std::string_view name) {
  if (!found) fail(ErrorKind::NoDevice, "the driver is too old: it has no {}", name);
  function = reinterpret_cast<Function*>(found);
}

}  // namespace lanewise::backend
