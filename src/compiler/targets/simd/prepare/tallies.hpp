// Atomics that only add to a small buffer, as for a histogram or a sum, go to the thread's own copy instead.
#pragma once

#include "compiler/form/kernel.hpp"
#include "compiler/form/ops.hpp"

namespace lanewise::compiler::simd {

/// A buffer larger than this is updated directly.
inline constexpr std::uint64_t kMaxTallyBytes = 64 << 10;

struct Tally {
  /// The offset of the buffer's `abi::BufferSlot` in the argument block.
  std::uint32_t slot;
  /// How the copy is merged into the buffer.
  llvm::AtomicRMWInst::BinOp operation;
  /// What an element of the copy starts as.
  llvm::Constant* identity;
  /// The copy: a workgroup variable that lasts from one workgroup to the next.
  llvm::GlobalVariable* copy;
};

/// Redirects the updates of each buffer that the kernel cannot observe. The driver must clear and merge the copies.
std::vector<Tally> keep_tallies(KernelForm& kernel);

/// How the operands of several updates to one place combine into one.
std::optional<Reduction> reduction_of(const llvm::AtomicRMWInst& update);

}  // namespace lanewise::compiler::simd
