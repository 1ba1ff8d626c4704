// Atomics that only add to a buffer, as for a histogram or a sum, go to the thread's own copy instead.
#pragma once

#include "compiler/form/kernel.hpp"
#include "compiler/form/ops.hpp"
#include "compiler/targets/simd/prepare/scratch.hpp"

namespace lanewise::compiler::simd {

/// A buffer up to this size is copied whole.
inline constexpr std::uint64_t kMaxTallyBytes = 64 << 10;
/// Of a larger one, the copy is a cache with this many entries, which their tags and one more line follow.
inline constexpr std::uint32_t kTallyEntries = 4096;
/// An entry is for the updates that start in one cache line. Those of several fields may reach into the next.
inline constexpr std::uint32_t kTallyEntryBytes = 128;

struct Tally {
  /// The offset of the buffer's `abi::BufferSlot` in the argument block.
  std::uint32_t slot;
  /// How the copy is merged into the buffer.
  llvm::AtomicRMWInst::BinOp operation;
  Reduction reduction;
  /// What an element of the copy starts as.
  llvm::Constant* identity;
  /// The copy's offset in the scratch memory. It lasts from one workgroup to the next.
  std::uint32_t place;
};

/// Marks the updates of each buffer that the kernel cannot observe. The driver must clear and merge the copies.
std::vector<Tally> keep_tallies(KernelForm& kernel, Scratch& scratch);

/// Null unless the instruction is such an update.
const Tally* tally_of(const llvm::Instruction& update, llvm::ArrayRef<Tally> tallies);

bool is_tallied(const llvm::Instruction& update);

/// How the operands of several updates to one place combine into one.
std::optional<Reduction> reduction_of(const llvm::AtomicRMWInst& update);

}  // namespace lanewise::compiler::simd
