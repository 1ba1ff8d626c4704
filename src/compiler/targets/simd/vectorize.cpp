#include "compiler/targets/simd/vectorize.hpp"

#include "compiler/math/library.hpp"
#include "compiler/passes/arguments_in_place.hpp"
#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/lanes/driver.hpp"
#include "compiler/targets/simd/prepare/prepare.hpp"
#include "compiler/targets/simd/prepare/steady_math.hpp"

namespace lanewise::compiler::simd {
namespace {

/// Every instruction becomes several, and a trip of a loop costs little beside them. A phi would hide an index's shape.
constexpr Tuning kTuning{.unroll_size = 300, .unrolls_products = true, .merges_partial_work = false};

/// LLVM widens loop counters to the largest native integer, but a vector of 64-bit indices costs double.
void prefer_words(KernelForm& kernel) {
  const std::string layout = kernel.module->getDataLayoutStr();
  kernel.module->setDataLayout(layout.substr(0, layout.find("-n")) + "-n16:32");
}

void link_software_fma(KernelForm& kernel, const MathSupport& math) {
  llvm::Function* wanted = kernel.module->getFunction(kSoftwareFma);
  if (wanted == nullptr) return;
  MathLibrary library(*kernel.module, math);
  wanted->replaceAllUsesWith(library.declare("fma", wanted->getFunctionType()));
  wanted->eraseFromParent();
  for (llvm::Function* routine : library.link()) routine->setLinkage(llvm::GlobalValue::InternalLinkage);
}

bool is_native(Math function, llvm::Type*) {
  return function == Math::rsqrt || function == Math::fast_sqrt || function == Math::fast_divide;
}

}  // namespace

Binary vectorize(KernelForm& kernel, const VectorIsa& isa) {
  const MathSupport math{.fused_f32 = isa.fused_multiply_add,
                         .fused_f64 = isa.fused_multiply_add,
                         .vector_lanes = true,
                         .leaves_f64_fma = true};
  LW_PASS(read_arguments_in_place, kernel, kBuffer, kLongParameterBytes);
  LW_PASS(fix_subgroup_size, kernel, kSubgroupSize, true);
  std::optional<Dim3> joined;
  run_pass(*kernel.module, "join_workgroups", [&] { joined = join_workgroups(kernel); });
  LW_PASS(prefer_words, kernel);
  LW_PASS(keep_steady_math, kernel, is_native);
  LW_PASS(link_math, kernel, math, is_native);
  LW_PASS(optimize, kernel, kTuning);
  LW_PASS(refuse_assembly, kernel);
  LW_PASS(expand_memory_intrinsics, kernel);
  LW_PASS(drop_unread_zeros, kernel);
  const bool by_rows = runs_by_rows(kernel);
  if (!by_rows) LW_PASS(pack_ids, kernel);
  LW_PASS(simplify_operations, kernel);
  LW_PASS(scalarize, kernel);
  LW_PASS(drop_zero_selects, kernel);
  LW_PASS(square_root_tests, kernel);
  if (isa.fused_multiply_add) LW_PASS(fuse_products, kernel);
  LW_PASS(split_into_planes, kernel);
  LW_PASS(split_inductions, kernel);
  LW_PASS(unroll_rows, kernel, isa.registers);

  Schedule schedule;
  const Cuts spins = cut_spin_loops(kernel);
  const bool takes_turns = !spins.empty() || !calls_to(kernel.entry(), Op::Barrier).empty();
  Scratch scratch(kernel.program.interface, choose_width(kernel, isa), by_rows);
  run_pass(*kernel.module, "keep_tallies", [&] { schedule.tallies = keep_tallies(kernel, scratch); });
  if (joined) schedule.strips = plan_strips(kernel, *joined, scratch.width());
  LW_PASS(lower_addresses, kernel, scratch, takes_turns);
  LW_PASS(hold_places, kernel);
  LW_PASS(split_inductions, kernel);

  if (isa.prefetches) LW_PASS(add_prefetches, kernel);
  run_pass(*kernel.module, "cut_barriers", [&] { schedule.cut = cut_barriers(kernel, spins); });
  LW_PASS(plan_turns, kernel, schedule, scratch, isa.registers);
  LW_PASS(write_driver, kernel, schedule, scratch, isa);
  LW_PASS(link_software_fma, kernel, math);
  return scratch.sizes();
}

}  // namespace lanewise::compiler::simd
