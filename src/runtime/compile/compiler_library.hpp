#pragma once

#include <string>

#include "core/compiler.hpp"

namespace lanewise::detail {

/// Loads the compiler library, and with it LLVM, on the first call. Throws `Unsupported` if it is not installed.
const Compiler& compiler();

/// Text that changes with our version.
std::string version_identity();

/// A digest that changes whenever the compiler library's file does; empty if there is none. It loads nothing.
const std::string& compiler_identity();

}  // namespace lanewise::detail
