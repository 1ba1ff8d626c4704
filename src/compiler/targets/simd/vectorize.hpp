// The lane vectorizer. It knows nothing of object formats, and of an instruction set only what `VectorIsa` says.
#pragma once

#include "compiler/form/kernel.hpp"
#include "compiler/form/ops.hpp"

namespace lanewise::compiler::simd {

inline constexpr unsigned kSubgroupSize = 32;
/// The most lanes in a gang.
inline constexpr unsigned kMaxWidth = 64;

struct VectorIsa {
  unsigned vector_bytes = 16;
  unsigned registers = 16;
  bool fused_multiply_add = false;
  /// Whether masks have registers of their own. If not, a mask is a vector of 32-bit lanes.
  bool mask_registers = false;
  /// The smallest element that loads and stores can mask off without touching it; 0 for none.
  unsigned masked_bytes = 0;
  /// Whether one instruction gathers 32-bit and 64-bit elements.
  bool gathers = false;
  bool scatters = false;
  bool prefetches = false;
  /// Whether a lane is best taken straight from its vector, and not by way of memory.
  bool extracts_lanes = false;
  /// The most that one compare-and-swap can replace.
  unsigned swap_bytes = 8;
  /// 1 / sqrt(x) to 14 bits, for a full vector of floats; may be null.
  llvm::Value* (*estimate_rsqrt)(llvm::IRBuilderBase& builder, llvm::Value* x) = nullptr;
  /// Picks from the words of two full vectors, by the low bits of each index; may be null.
  llvm::Value* (*permute)(llvm::IRBuilderBase& builder, llvm::Value* low, llvm::Value* high,
                          llvm::Value* indices) = nullptr;

  unsigned words() const { return vector_bytes / 4; }
  bool can_mask(unsigned element_bytes) const { return masked_bytes != 0 && element_bytes >= masked_bytes; }
};

/// Replaces the resolved kernel by the function `abi::kCpuEntry`. The result has its sizes, and no code yet.
Binary vectorize(KernelForm& kernel, const VectorIsa& isa);

}  // namespace lanewise::compiler::simd
