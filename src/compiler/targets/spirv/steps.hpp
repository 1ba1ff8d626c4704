// The SPIR-V target's own passes, in the order in which they run. docs/targets/spirv.md gives the reasons.
#pragma once

#include "compiler/passes/steps.hpp"
#include "compiler/passes/structurize.hpp"

namespace lanewise::compiler::spirv {

/// Follows each f32 `fdiv` and `llvm.sqrt` by a Newton step, since Vulkan's may be off by over two places.
void refine_divisions(KernelForm& kernel);

/// Fixes the subgroup width and expands what the device lacks. Returns the width, or 0 if any will do.
unsigned fit_subgroups(KernelForm& kernel, const Target& target);

/// Turns the pairs that may contract into `llvm.fma`. The writer forbids the driver to change any float operation.
void fuse_multiply_adds(KernelForm& kernel);

/// Takes buffer memory out of each barrier that has no buffer accesses to order.
void narrow_barriers(KernelForm& kernel);

/// Makes the invocations that return early finish their work before the others reach their next barrier.
void finish_in_place(KernelForm& kernel);

/// Makes the invocations that would return early attend the later barriers, doing nothing else.
void attend_barriers(KernelForm& kernel);

/// The sizes, in bytes, in which one address space can be accessed.
struct Granularity {
  unsigned smallest = 4;
  unsigned largest = 4;
  /// The smallest that an atomic can change.
  unsigned word = 4;
};

class MemoryRules {
 public:
  MemoryRules(llvm::Function& entry, const Target& target);

  const Granularity& of(unsigned space) const { return spaces_[space]; }

 private:
  Granularity spaces_[kConstant + 1];
};

/// Leaves only loads and stores of integers, and of 2 or 4 words, that the rules allow and that are aligned.
void split_accesses(KernelForm& kernel, const MemoryRules& rules);

/// Leaves only the atomics that the device has.
void expand_atomics(KernelForm& kernel, const MemoryRules& rules, const Target& target);

/// Leaves vectors only as what is loaded and stored.
void scalarize(KernelForm& kernel);

/// Leaves only the intrinsics that are one or two instructions in SPIR-V.
void expand_intrinsics(KernelForm& kernel);

/// Splits integers of over 64 bits in two.
void split_wide_integers(KernelForm& kernel);

/// Replaces the float zeros of sums and products by ones that the driver cannot see. Lavapipe 22 takes `x * 0` for 0.
void hide_zeros(KernelForm& kernel);

/// Makes the address of each load behind a branch seem to differ between lanes. Lavapipe 26 runs a short branch even if
/// no lane takes it, and then makes any load whose address all lanes share.
void vary_addresses(KernelForm& kernel);

/// Reports `FaultKind::LoopLimit` after each loop that ends while its condition holds.
void check_loop_exits(KernelForm& kernel, std::uint32_t merged_groups);

/// The function through which each access outside buffers gets its pointer: `ptr (ptr array, i32 index)`. The index
/// counts elements of the accessed type.
inline constexpr llvm::StringLiteral kElementName = "spirv.element";

/// Gathers the variables into arrays, and turns their pointers into numbers. Returns the static workgroup bytes.
std::uint64_t index_variables(KernelForm& kernel, const MemoryRules& rules);

/// Fills in `binary.code` and `binary.spills_arguments`.
void write_module(KernelForm& kernel, const Target& target, const Sequence& body, Binary& binary);

// ---- Helpers of the passes.

using Values = llvm::SmallVector<llvm::Value*>;

/// The bits of a scalar or vector, lowest first, as integers of `width` bits. One width must divide the other.
Values to_parts(llvm::IRBuilderBase& builder, llvm::Value* value, unsigned width);
llvm::Value* from_parts(llvm::IRBuilderBase& builder, llvm::ArrayRef<llvm::Value*> parts, llvm::Type* type);

/// Where a value lies in the aligned word around it.
struct WordPart {
  WordPart(llvm::IRBuilderBase& builder, llvm::Value* pointer, llvm::Align align, unsigned word_bytes);

  llvm::Value* extract(llvm::IRBuilderBase& builder, llvm::Value* word, llvm::Type* part) const;
  /// The word that holds `part` and zeros.
  llvm::Value* place(llvm::IRBuilderBase& builder, llvm::Value* part) const;
  /// The word that has ones outside the part.
  llvm::Value* others(llvm::IRBuilderBase& builder, llvm::Type* part) const;

  llvm::IntegerType* type;
  llvm::Align word_align;
  llvm::Value* word_pointer;
  llvm::Value* shift;
};

inline unsigned space_of(const llvm::Value* pointer) { return pointer->getType()->getPointerAddressSpace(); }

/// The type that a load, store or atomic moves.
llvm::Type* accessed_type(const llvm::Instruction& access);

}  // namespace lanewise::compiler::spirv
