#pragma once

#include <cstddef>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "lanewise/buffer.hpp"
#include "lanewise/export.hpp"
#include "lanewise/interface.hpp"

namespace lanewise {

namespace detail {
class KernelState;
}

/// One entry point, compiled for one device. Copies of the handle share it, and any thread may launch it.
class LANEWISE_API Kernel {
 public:
  /// No kernel. Any use is an error.
  Kernel() = default;

  Device device() const;
  const KernelInterface& interface() const;
  const std::string& entry_point() const { return interface().entry; }
  /// WGSL's `@workgroup_size`. A CUDA kernel takes its block at launch.
  std::optional<Dim3> workgroup_size() const { return interface().workgroup_size; }
  /// How many buffers and uniforms it takes.
  std::size_t binding_count() const;

  /// The memory of a CUDA `__device__` or `__constant__` variable, which keeps its value between launches.
  AnyBuffer variable(std::string_view name) const;
  /// Another entry point of the same source, with the same options. The two share their variables.
  Kernel sibling(const std::string& entry) const;

  /// Makes the device's code now, and so raises now what the device refuses. Otherwise code that depends on the launch
  /// (a CUDA block, WGSL overrides and uniforms) is made by the first launch that needs it.
  void prepare(std::optional<Dim3> block = std::nullopt) const;

 private:
  friend detail::Access;

  std::shared_ptr<detail::KernelState> state_;
};

/// The entry point and workgroup size, then a line for each parameter and override.
LANEWISE_API std::string to_string(const KernelInterface& interface);
LANEWISE_API std::ostream& operator<<(std::ostream& stream, const Kernel& kernel);

}  // namespace lanewise
