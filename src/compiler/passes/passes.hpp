// The passes that the targets share. A target is a list of these, its own passes, and a writer.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include "compiler/form/kernel.hpp"
#include "compiler/form/ops.hpp"

namespace llvm {
class TargetMachine;
}

namespace lanewise::compiler {

/// Takes the front form to the resolved form.
void resolve(KernelForm& kernel);

/// The first step of `resolve`: gives a meaning to what C++ leaves undefined, memory accesses aside. A front end that
/// inlines must run it first, or the inliner exploits that code.
void define_behaviour(KernelForm& kernel);

/// For the targets that cannot run PTX.
void refuse_assembly(KernelForm& kernel);

/// Folds in what is known at launch.
void specialize(KernelForm& kernel, const Specialization& specialization);

/// Folds `SubgroupSize`. With `packed`, subgroups are runs of the local index, and `LaneId` and `SubgroupId` become
/// arithmetic on it.
void fix_subgroup_size(KernelForm& kernel, unsigned size, bool packed);

/// Rounds to `bfloat16` by the target's instruction, or else in integers.
void round_bfloat16(KernelForm& kernel, const Target& target);

/// Inlines every call to a function that has a body, and removes what is then unused. Refuses recursion.
void inline_calls(KernelForm& kernel);

struct Tuning {
  /// Gives LLVM its costs; may be null.
  llvm::TargetMachine* machine = nullptr;
  /// Loops of constant length unroll fully while they stay under this many instructions. Those that index a private
  /// array, or ask for it, unroll further.
  unsigned unroll_size = 600;
  /// Other short inner loops unroll by this factor, or by the one that they ask for; 0 leaves them all alone.
  unsigned runtime_unroll = 0;
  /// Whether loops that are mostly multiply-adds unroll further too.
  bool unrolls_products = false;
  /// Whether arithmetic that some paths have already done may be replaced by a phi.
  bool merges_partial_work = true;
  /// Whether a loop's counter may grow to 64 bits, which spares extending it. `machine` may still rule that out.
  bool widens_counters = true;
};

/// LLVM's scalar optimizations. It makes no vectors and no lookup tables. On return each `Guard` is used only as the
/// pointer of one load, store or atomic, which follows it at once.
void optimize(KernelForm& kernel, const Tuning& tuning);

/// Runs LLVM function passes, written as for `opt -passes`.
void run_llvm_passes(llvm::Function& function, llvm::StringRef pipeline, llvm::TargetMachine* machine = nullptr);

/// Turns `memcpy`, `memmove` and `memset` into loads, stores and loops.
void expand_memory_intrinsics(KernelForm& kernel);

/// Takes the zero initializer from each workgroup variable that is written in full before it is read.
void drop_unread_zeros(KernelForm& kernel);

/// Makes the kernel start by clearing the workgroup variables that have a zero initializer.
void zero_workgroup_memory(KernelForm& kernel);

/// Turns each `Guard` into a branch around its access, and it and each `Report` into a write to the fault record.
void lower_guards(KernelForm& kernel, std::uint32_t merged_groups);

/// Turns each `Reduce`, `InclusiveScan` and `ExclusiveScan` that `is_native` rejects into ballots and shuffles.
/// Subgroups must have at most 32 lanes.
void expand_reductions(KernelForm& kernel, llvm::function_ref<bool(const llvm::CallInst&)> is_native);

}  // namespace lanewise::compiler
