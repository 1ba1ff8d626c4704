// A kernel whose invocations never meet, and know only their global x, cannot tell how its workgroups are cut along x.
// Neighbouring workgroups then run as one strip, a row at a time, so that gangs are full and read whole cache lines.
#pragma once

#include "compiler/form/kernel.hpp"

namespace lanewise::compiler::simd {

/// The most invocations in a strip's row.
inline constexpr std::uint32_t kStripLength = 1024;
/// In a strip, the local id on the y or z axis is the `GroupId` on that axis plus this.
inline constexpr unsigned kRowAxes = 3;

struct Strips {
  /// The workgroup size that the user chose.
  Dim3 size;
  /// The number of workgroups that fill a gang. A strip starts at a multiple of it.
  std::uint32_t unit = 1;
  /// The most workgroups in a strip, a multiple of `unit`.
  std::uint32_t most = 1;
};

/// If the kernel allows it, makes its workgroup one row of a strip, and returns the size that it had. `GroupId` on the
/// x axis is then the strip's first workgroup. This must come before `optimize`, which would hide the pattern.
std::optional<Dim3> join_workgroups(KernelForm& kernel);

Strips plan_strips(KernelForm& kernel, Dim3 size, unsigned width);

}  // namespace lanewise::compiler::simd
