#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/export.hpp"

namespace lanewise {

enum class Language : std::uint32_t { Wgsl, Cuda };

/// The text of a kernel file. Messages call it `name`, and a CUDA file's own includes are looked up beside that path.
struct Source {
  Language language = Language::Wgsl;
  std::string text;
  std::string name;
};

inline Source wgsl(std::string text, std::string name = "kernel.wgsl") {
  return {Language::Wgsl, std::move(text), std::move(name)};
}

inline Source cuda(std::string text, std::string name = "kernel.cu") {
  return {Language::Cuda, std::move(text), std::move(name)};
}

/// Reads a `.wgsl`, `.cu` or `.cuh` file.
LANEWISE_API Source read_source(const std::string& path);

/// What a kernel does about an access out of range or an integer division by zero.
enum class Faults : std::uint32_t {
  Default,    ///< `Report` for CUDA C++, `Contain` for WGSL.
  Report,     ///< As `Contain`, and the next wait fails with the line and the thread.
  Contain,    ///< Reads give zero and writes are dropped.
  Unchecked,  ///< Accesses are not checked. A faulty kernel can damage any buffer, or the process.
};

struct CompileOptions {
  /// A function's name, or an instance such as `sum<float, 256>`. May be empty where the source has one kernel, or
  /// one named `main`.
  std::string entry;
  /// CUDA C++ macros, each `NAME` or `NAME=VALUE`.
  std::vector<std::string> defines;
  std::vector<std::string> include_dirs;
  /// Values of WGSL overrides, by name or by `@id` in decimal.
  std::map<std::string, double> overrides;
  Faults faults = Faults::Default;
  /// Never fuse a multiply and an add, and round division and square root correctly.
  bool strict_float = false;
  /// Hold WGSL to its specification, without wgpu's extensions.
  bool pedantic = false;
};

}  // namespace lanewise
