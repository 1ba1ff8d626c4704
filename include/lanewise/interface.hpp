#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lanewise/dim3.hpp"
#include "lanewise/source.hpp"
#include "lanewise/type.hpp"

namespace lanewise {

enum class ParameterKind : std::uint32_t {
  Buffer,    ///< A WGSL storage buffer or a CUDA pointer.
  Uniform,   ///< A WGSL uniform buffer. It takes a buffer or a value.
  Value,     ///< A WGSL immediate or a CUDA parameter passed by value.
  Variable,  ///< A CUDA `__device__` or `__constant__` variable. It has no position, and keeps its value.
};

struct Parameter {
  std::string name;
  ParameterKind kind = ParameterKind::Buffer;
  /// The whole contents. For a CUDA `T*`, an array of `T` whose length the buffer decides.
  Type type;
  /// Whether the declaration allows writes: `read_write`, or a pointer to non-const.
  bool writable = false;
  /// Whether the code can read, and can write, the memory.
  bool read = false;
  bool written = false;
  /// WGSL's `@group` and `@binding`.
  std::uint32_t group = 0;
  std::uint32_t binding = 0;
  /// A `Variable`'s first contents; empty means zeros.
  std::vector<std::byte> initial;
};

/// A WGSL `override` that the entry point uses.
struct Override {
  std::string name;
  Scalar type = Scalar::F32;
  std::optional<std::uint32_t> id;
  bool has_default = false;
};

/// What a kernel takes and does, on any device.
struct KernelInterface {
  Language language = Language::Wgsl;
  std::string entry;
  /// In the order of positional arguments, with variables last. For WGSL: the resources that the entry point uses, by
  /// group and binding, then its immediates.
  std::vector<Parameter> parameters;
  std::vector<Override> overrides;
  /// WGSL's `@workgroup_size`. A CUDA kernel takes its block size at launch.
  std::optional<Dim3> workgroup_size;
  /// CUDA's `__launch_bounds__`; 0 where it gives none.
  std::uint32_t max_threads = 0;
  std::uint32_t min_groups_per_multiprocessor = 0;
  /// What a `__global__` function returns, if it is not `void`.
  std::optional<Scalar> result;
  /// Workgroup memory, without the dynamic part.
  std::uint64_t workgroup_bytes = 0;
  bool uses_dynamic_shared = false;
  /// Whether it follows pointers that it finds in memory or in values, and so may touch any buffer.
  bool loads_pointers = false;
};

}  // namespace lanewise
