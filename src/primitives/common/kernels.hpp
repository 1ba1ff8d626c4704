// The library's own kernels: every .cu and .cuh file below src/primitives is embedded, and compiled on first use.
#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <string>
#include <string_view>

#include "lanewise/device.hpp"

namespace lanewise::primitives {

/// One specialization of a kernel. Its source is common/base.cuh, then the prelude, then the file, which may
/// `#include "folder/name.cuh"` once or more.
struct KernelSpec {
  /// Below src/primitives, as in "scan/scan.cu".
  std::string_view file;
  /// A function or an instance of a template. May be empty where the file has one kernel.
  std::string entry;
  std::string prelude;
  /// The library's kernels stay in range by themselves.
  Faults faults = Faults::Unchecked;
  bool strict_float = false;
  /// Whether the prelude holds a user's text, which may not compile.
  bool has_expression = false;

  KernelSpec& define(std::string_view name, std::string_view value);
  template <std::integral T>
  KernelSpec& define(std::string_view name, T value) {
    std::array<char, 20> digits;
    return define(name, std::string_view(digits.data(), std::to_chars(digits.begin(), digits.end(), +value).ptr));
  }
  /// `using name = f32;`. A bool is a `u8`.
  KernelSpec& type(std::string_view name, Scalar scalar);
};

/// Compiled once for each device; later calls cost one hash look-up.
Kernel kernel_for(const Device& device, const KernelSpec& spec);

/// An embedded file, by its path below src/primitives.
std::string_view kernel_file(std::string_view name);

/// The whole text that is compiled for that device.
Source source_of(const Device& device, const KernelSpec& spec);

/// The width of a warp in these kernels, their `kWarp`: 32, or the subgroup's where that is narrower.
std::uint32_t warp_size(const Device& device);

}  // namespace lanewise::primitives
