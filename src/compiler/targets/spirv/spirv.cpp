#include "compiler/math/math.hpp"
#include "compiler/passes/arguments_in_place.hpp"
#include "compiler/passes/early_loads.hpp"
#include "compiler/passes/join_addresses.hpp"
#include "compiler/passes/merge_groups.hpp"
#include "compiler/passes/read_ahead.hpp"
#include "compiler/passes/reciprocals.hpp"
#include "compiler/passes/widen_triples.hpp"
#include "compiler/targets/spirv/lockstep.hpp"
#include "compiler/targets/spirv/steps.hpp"
#include "compiler/targets/targets.hpp"
#include "core/abi.hpp"

namespace lanewise::compiler::spirv {
namespace {

bool is_native(Math function, llvm::Type* type) {
  constexpr Math kNative[] = {Math::fast_sin,  Math::fast_cos,    Math::fast_exp2, Math::fast_log2,
                              Math::fast_sqrt, Math::fast_divide, Math::rsqrt};
  return type->isFloatTy() && llvm::is_contained(kNative, function);
}

/// NVIDIA's driver turns f32 to f16 and back into nothing, whatever the decorations say. It cannot see through a zero
/// that comes from the arguments.
void pin_narrowing(KernelForm& kernel) {
  for (llvm::FPTruncInst* narrowing : all_of_kind<llvm::FPTruncInst>(kernel.entry())) {
    if (!narrowing->getType()->isHalfTy() || llvm::all_of(narrowing->users(), llvm::IsaPred<llvm::StoreInst>)) continue;
    llvm::IRBuilder<> builder(narrowing);
    llvm::Value* size =
        emit_at(builder, Op::Argument, offsetof(abi::Header, dynamic_shared_bytes), builder.getInt32Ty());
    llvm::Value* zero = builder.CreateTrunc(builder.CreateLShr(size, 31), builder.getInt16Ty());
    llvm::Value* bits = builder.CreateBitCast(builder.Insert(narrowing->clone()), zero->getType());
    replace(*narrowing, builder.CreateBitCast(builder.CreateXor(bits, zero), narrowing->getType()));
  }
}

/// A driver cannot tell how an index into an array of words is aligned. Wide accesses need overlays of that array.
void widen_accesses(KernelForm& kernel) { run_llvm_passes(kernel.entry(), "infer-alignment,load-store-vectorizer"); }

void clean_up(KernelForm& kernel) { run_llvm_passes(kernel.entry(), "early-cse,dce"); }

}  // namespace

Binary generate(KernelForm& kernel, const Target& target, const Specialization& specialization) {
  const bool fuses = target.has(Feature::FusedFma);
  const MathSupport math{.fused_f32 = fuses,
                         // Lavapipe has no hardware for halves, and rounds their FMA twice.
                         .fused_f16 = target.has(Feature::MatrixUnits),
                         .fused_f64 = fuses,
                         .exact_divide = false,
                         .has_f64 = target.has(Feature::Float64),
                         .accurate_exp2 = fuses && target.has(Feature::AccurateExp2)};
  Binary binary;

  LW_PASS(refuse_assembly, kernel);
  binary.spills_arguments = sizeof(abi::VulkanPrefix) + kernel.program.layout.size > target.push_constant_bytes;
  if (binary.spills_arguments) LW_PASS(read_arguments_in_place, kernel, kBuffer, 0);
  if (fuses && !kernel.program.strict_float) LW_PASS(refine_divisions, kernel);
  LW_PASS(multiply_by_reciprocals, kernel);
  LW_PASS(link_math, kernel, math, is_native);
  LW_PASS(keep_lockstep, kernel);
  run_pass(*kernel.module, "fit_subgroups", [&] { binary.subgroup_size = fit_subgroups(kernel, target); });
  // Narrower devices are mostly CPUs, which gain nothing from longer code.
  constexpr Tuning kGpu{.unroll_size = 1200, .runtime_unroll = 8, .unrolls_products = true, .widens_counters = false};
  LW_PASS(optimize, kernel, target.subgroup_size >= 32 ? kGpu : Tuning{.runtime_unroll = 1});
  LW_PASS(expand_memory_intrinsics, kernel);
  LW_PASS(narrow_barriers, kernel);
  LW_PASS(zero_workgroup_memory, kernel);
  if (specialization.many_groups) LW_PASS(merge_groups, kernel, binary);
  LW_PASS(lift_checked_loads, kernel);
  LW_PASS(read_ahead, kernel);
  LW_PASS(join_addresses, kernel);
  LW_PASS(widen_triples, kernel);
  if (kernel.program.interface.language == Language::Cuda) {
    LW_PASS(finish_in_place, kernel);
    LW_PASS(attend_barriers, kernel);
  }
  LW_PASS(lower_guards, kernel, binary.merged_groups);
  if (target.has(Feature::ExplicitWorkgroupLayout)) LW_PASS(widen_accesses, kernel);

  const MemoryRules rules(kernel.entry(), target);
  LW_PASS(split_accesses, kernel, rules);
  LW_PASS(expand_atomics, kernel, rules, target);
  LW_PASS(scalarize, kernel);
  if (fuses) LW_PASS(fuse_multiply_adds, kernel);
  LW_PASS(expand_intrinsics, kernel);
  LW_PASS(pin_narrowing, kernel);
  LW_PASS(split_wide_integers, kernel);
  run_pass(*kernel.module, "index_variables", [&] { binary.workgroup_bytes = index_variables(kernel, rules); });
  LW_PASS(clean_up, kernel);
  if (target.has(Feature::LimitedLoops)) {
    LW_PASS(hide_zeros, kernel);
    LW_PASS(check_loop_exits, kernel, binary.merged_groups);
  }
  if (!target.has(Feature::SkipsBranches)) LW_PASS(vary_addresses, kernel);

  Sequence body;
  run_pass(*kernel.module, "structurize", [&] { body = structurize(kernel.entry()); });
  LW_PASS(write_module, kernel, target, body, binary);
  return binary;
}

}  // namespace lanewise::compiler::spirv
