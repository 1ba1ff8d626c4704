// The compiler's two products: a `Program` for any device, and a `Binary` for one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/range_proof.hpp"
#include "lanewise/error.hpp"
#include "lanewise/interface.hpp"

namespace lanewise {

enum class FaultKind : std::uint8_t {
  OutOfRange,
  OutOfRangeOrMisaligned,
  DivisionByZero,
  Assertion,
  Trap,
  LoopLimit,
};

/// A place where a kernel can report a fault.
struct FaultSite {
  FaultKind kind = FaultKind::OutOfRange;
  SourceLocation location;
  /// The variable accessed or the assertion's text; may be empty.
  std::string detail;
};

/// A parameter's place in the argument block.
struct Slot {
  std::uint32_t offset = 0;
  /// A uniform that is small and read at fixed places; its slot has room for its bytes.
  bool can_inline = false;
};

/// The argument block: an `abi::Header`, then slots.
struct ArgumentLayout {
  /// One for each of `KernelInterface::parameters`.
  std::vector<Slot> slots;
  /// The offsets of the `abi::BufferSlot`s that the runtime fills itself.
  std::optional<std::uint32_t> result;
  std::optional<std::uint32_t> live_buffers;
  std::optional<std::uint32_t> print_buffer;
  /// A multiple of 8.
  std::uint32_t size = 0;
};

/// A file that the source included or looked for. A cached program holds only while all of these are unchanged.
struct Dependency {
  std::string path;
  /// `digest()` of its contents; empty for a file that was missing.
  std::string digest;
};

/// A checked kernel, not yet fitted to a device.
struct Program {
  KernelInterface interface;
  ArgumentLayout layout;
  std::vector<FaultSite> sites;
  /// printf formats, and the strings that their `%s` arguments index.
  std::vector<std::string> formats;
  std::vector<Dependency> dependencies;
  bool strict_float = false;
  RangeProof proof;
  /// LLVM bitcode of the resolved kernel form. Empty while an override lacks a value: the interface then lists the
  /// parameters and overrides, and nothing else can be relied on.
  std::string code;
};

/// Code for one target. abi.hpp says how each kind is called.
struct Binary {
  std::string code;
  /// The program's sites, then the target's own.
  std::vector<FaultSite> sites;
  /// All the workgroup memory that it needs, without the dynamic part.
  std::uint64_t workgroup_bytes = 0;

  /// A GPU runs this many workgroups along x as one, and those that are left over singly. If it is more than 1, the
  /// argument block has 8 more bytes, which start with the grid's true width.
  std::uint32_t merged_groups = 1;

  // The CPU.
  std::uint64_t scratch_bytes = 0;
  std::uint64_t scratch_bytes_per_thread = 0;

  // Vulkan.
  /// The width that the pipeline must be given; 0 for any.
  std::uint32_t subgroup_size = 0;
  bool spills_arguments = false;
};

}  // namespace lanewise
