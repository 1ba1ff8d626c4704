// The passes that bring a kernel, still one invocation's code, to the few forms that the vectorizer handles.
#pragma once

#include <llvm/Analysis/LoopInfo.h>

#include "compiler/passes/cut_barriers.hpp"
#include "compiler/passes/llvm_passes.hpp"
#include "compiler/targets/simd/prepare/scratch.hpp"
#include "compiler/targets/simd/vectorize.hpp"

namespace lanewise::compiler::simd {

/// Rewrites what vector units lack or would call a library for, and drops the optimizer's promises, such as `nuw`,
/// which do not hold in lanes that are switched off.
void simplify_operations(KernelForm& kernel);

/// Derives the local ids from `LocalIndex`.
void pack_ids(KernelForm& kernel);

/// Removes the selects that followed guarded loads, where the optimizer has moved them but they still change nothing.
/// Each would need its range check as a vector.
void drop_zero_selects(KernelForm& kernel);

/// Leaves no value of a vector type. Each part of a guarded access gets its own `Guard`.
void scalarize(KernelForm& kernel);

/// In a loop, makes `length(v) < r` compare the sum of squares with a bound that gives exactly the same answers.
void square_root_tests(KernelForm& kernel);

/// Makes `llvm.fma` where the flags allow. LLVM would miss a product that a range check leaves in an earlier block.
void fuse_products(KernelForm& kernel);

/// Rewrites a loop counter that starts from an id, and moves in steps that do not, as its start plus a shared counter.
void split_inductions(KernelForm& kernel);

/// Unrolls the loops in which each invocation walks along a row of its own, so that its accesses make `Rows`.
void unroll_rows(KernelForm& kernel, unsigned registers);

/// Stores each field of a workgroup's array of structs or vectors as an array of its own, where a gang's make a vector.
void split_into_planes(KernelForm& kernel);

/// Keeps an element that a loop updates, such as `out[i]` in `out[i] += x`, in a register until the loop ends.
void hold_places(KernelForm& kernel);

/// Makes one trip of a loop out of `count`. The loop must be in LLVM's simplified and closed forms.
void unroll_loop(LlvmPasses& passes, llvm::Loop& loop, unsigned count, bool with_remainder);

bool has_barrier(const llvm::BasicBlock* block);

/// Where an invocation that waits for another, by reading memory in a loop, must let the others run.
Cuts cut_spin_loops(KernelForm& kernel);

/// Whether each row of a workgroup of unknown size should start a gang of its own, so that ids need no division. The
/// kernel then keeps its `LocalId`s, and `LocalIndex` counts the idle lanes at the rows' ends too.
bool runs_by_rows(KernelForm& kernel);

/// How many invocations run side by side: a power of two, and a subgroup where they act together.
unsigned choose_width(KernelForm& kernel, const VectorIsa& isa);

/// Places the variables, and makes every address an integer as `Access` describes. With `takes_turns`, private memory
/// must last while other gangs run.
void lower_addresses(KernelForm& kernel, Scratch& scratch, bool takes_turns);

/// Asks for each buffer access's memory some way ahead. A processor's own prefetcher loses the stream while a workgroup
/// works in its shared memory, and between pages.
void add_prefetches(KernelForm& kernel);

/// Where a piece carries more sums of products than there are registers, finishes each before it starts the next.
void order_chains(llvm::Function& piece, unsigned registers);

/// Removes what has no effect, cycles of phis too. After `optimize`, LLVM's own clean-up passes are not safe: they
/// would forward a store that its guard drops.
void remove_dead_code(llvm::Function& function);

/// Merges equal arithmetic, and nothing else.
void merge_arithmetic(llvm::Function& function);

}  // namespace lanewise::compiler::simd
