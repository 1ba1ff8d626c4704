// What a compiled kernel and the host agree on: the argument block and the records that it points to.
#pragma once

#include <cstdint>

namespace lanewise::abi {

/// The start of every argument block. The slots of `ArgumentLayout` follow it.
struct Header {
  /// The device address of a `FaultRecord`.
  std::uint64_t fault_record;
  /// The runtime's name for this binary. A fault hands it back.
  std::uint32_t tag;
  std::uint32_t dynamic_shared_bytes;
};

/// The slot of every parameter but a value. The address is a multiple of the alignment of the parameter's type, and
/// the size is at least the type's. An empty buffer may have any address.
struct BufferSlot {
  std::uint64_t address;
  std::uint64_t size;
};

/// The first invocation to swap `site` from 0 fills in the rest. The host reads it only once the launch has ended.
struct FaultRecord {
  /// One more than an index into `Binary::sites`.
  std::uint32_t site;
  std::uint32_t tag;
  std::uint32_t group[3];
  std::uint32_t local[3];
};

/// The CPU's backend writes this as the site when it finds no memory for a workgroup's variables.
inline constexpr std::uint32_t kNoScratchSite = ~std::uint32_t{0};

/// The live-buffer table is an array of these, sorted by address, with no two overlapping.
using LiveBuffer = BufferSlot;

/// The print buffer starts with this, and records follow. A record is 8-byte words: `Header::tag` above an index into
/// `Program::formats`, then one word for each conversion. A kernel adds a record's size to `used` atomically, and drops
/// the words that do not fit.
struct PrintHeader {
  std::uint32_t used;
  std::uint32_t reserved;
};

/// The word for a `%s` is an index into `Program::formats`, or else this, and then the string's first bytes follow.
inline constexpr std::uint64_t kPrintText = ~std::uint64_t{0};
inline constexpr std::uint32_t kPrintTextBytes = 256;

/// The most bytes an argument block may hold: CUDA's 32,764, in whole words of 8.
inline constexpr std::uint32_t kMaxArgumentBytes = 32760;

// ---- The CPU. `Binary::code` is an ELF shared object that needs no other library and exports `kCpuEntry`.

struct CpuLaunch {
  const void* arguments;
  std::uint32_t grid[3];
  std::uint32_t block[3];
  /// Another thread may set this word; the kernel then returns soon, with its work unfinished.
  const std::uint32_t* cancel;
};

/// Runs the workgroups numbered `[first, end)`, x fastest. `scratch` is this thread's own, aligned to 64, and holds
/// `Binary::scratch_bytes + Binary::scratch_bytes_per_thread * round_up(block volume, 64)` bytes and then the dynamic
/// shared memory. The function needs at most `kCpuStackBytes` of stack.
using CpuEntry = void (*)(const CpuLaunch* launch, std::uint64_t first, std::uint64_t end, void* scratch);
inline constexpr const char* kCpuEntry = "lanewise_kernel";
inline constexpr std::uint64_t kCpuStackBytes = 256 << 10;

// ---- CUDA. `Binary::code` is PTX whose entry `kPtxEntry` has one parameter: the argument block.

inline constexpr const char* kPtxEntry = "lanewise_kernel";
/// CUDA allows no more static shared memory. Past it, a launch must add `Binary::workgroup_bytes` to its dynamic size.
inline constexpr std::uint64_t kPtxStaticSharedBytes = 48 << 10;

// ---- Vulkan. `Binary::code` is SPIR-V whose entry is "main". It has no descriptors.

/// The start of the push constants. The argument block follows, or with `Binary::spills_arguments` its device address.
struct VulkanPrefix {
  /// A grid wider than the device allows runs in parts. The kernel adds this to its workgroup's x.
  std::uint32_t first_group_x;
  /// The whole grid's width, or 0 where the dispatch is the whole grid.
  std::uint32_t grid_x;
};

/// Specialization constants, which a module holds only where it was not specialized for them. Ids 0 to 2 are the
/// workgroup size.
inline constexpr std::uint32_t kSpecDynamicSharedBytes = 3;

}  // namespace lanewise::abi
