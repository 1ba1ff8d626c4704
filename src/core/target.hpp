#pragma once

#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>

#include "core/range_proof.hpp"
#include "lanewise/dim3.hpp"

namespace lanewise {

enum class TargetKind : std::uint8_t { Cpu, Ptx, Spirv };

/// What a Vulkan device offers beyond Vulkan 1.2 with buffer addresses and 64-bit integers, and where it goes wrong.
enum class Feature : std::uint8_t {
  Float16,
  Float64,
  Int8,
  Int16,
  Storage8,
  Storage16,
  BufferAtomics64,
  WorkgroupAtomics64,
  BufferAtomicAddF32,
  BufferAtomicAddF64,
  WorkgroupAtomicAddF32,
  WorkgroupAtomicAddF64,
  SubgroupBallot,
  SubgroupShuffle,
  SubgroupArithmetic,
  SubgroupExtendedTypes,
  MemoryModel,
  MaximalReconvergence,
  ExplicitWorkgroupLayout,
  PreservesSpecialsF16,  ///< Signed zeros, infinities and NaN.
  PreservesSpecialsF32,
  PreservesSpecialsF64,
  PreservesSubnormalsF16,
  PreservesSubnormalsF32,
  PreservesSubnormalsF64,
  RoundsToEvenF16,
  FusedFma,       ///< `Fma` rounds once.
  LimitedLoops,   ///< The driver silently leaves a loop after 65,535 trips.
  MatrixUnits,    ///< Cooperative 16x8x16 products of halves, held by the lanes as `MatrixMultiply` has them.
  AccurateExp2,   ///< `Exp2` is within 2 ULP everywhere, which is more than Vulkan asks.
  SkipsBranches,  ///< A load in a branch that no lane takes is never made.
};

/// Everything about a device that affects the code made for it.
struct Target {
  TargetKind kind = TargetKind::Cpu;
  /// "x86-64-v4", "x86-64-v3", "x86-64-v2" or "aarch64"; "sm_90" and the like; empty for SPIR-V.
  std::string arch;
  /// The widths that a pipeline can be given, and the one it gets by default.
  std::uint32_t subgroup_size = 32;
  std::uint32_t min_subgroup_size = 32;
  std::uint32_t max_subgroup_size = 32;
  std::uint32_t push_constant_bytes = 128;
  std::uint64_t features = 0;

  constexpr bool has(Feature feature) const { return (features >> static_cast<unsigned>(feature) & 1) != 0; }
  constexpr void set(Feature feature, bool present = true) {
    const std::uint64_t bit = std::uint64_t{1} << static_cast<unsigned>(feature);
    features = present ? features | bit : features & ~bit;
  }

  /// Whether the device multiplies matrices of halves in one instruction.
  bool has_matrix_units() const {
    if (kind != TargetKind::Ptx) return has(Feature::MatrixUnits);
    return std::strtol(arch.c_str() + arch.find('_') + 1, nullptr, 10) >= 80;
  }

  friend bool operator==(const Target&, const Target&) = default;
};

/// What a binary may assume about every launch. The default assumes nothing.
struct Specialization {
  /// A CUDA kernel's block size. WGSL's is always known.
  std::optional<Dim3> block;
  /// No buffer that the kernel writes overlaps another argument.
  bool distinct_buffers = false;
  /// Each slot with `Slot::can_inline` holds the uniform's bytes instead of an `abi::BufferSlot`.
  bool inline_uniforms = false;
  /// What `Program::proof` has shown.
  Facts facts;
  /// There are workgroups enough to fill the device several times over, so it may pay to merge some.
  bool many_groups = false;

  friend bool operator==(const Specialization&, const Specialization&) = default;
};

}  // namespace lanewise
