#include <fmt/core.h>

#include "compiler/targets/spirv/steps.hpp"

namespace lanewise::compiler::spirv {
namespace {

using namespace llvm;

constexpr unsigned kWarp = 32;

bool is_reduction(const Value* value) {
  return is_contained({Op::Reduce, Op::InclusiveScan, Op::ExclusiveScan}, op_of(value));
}

bool exchanges(const Value* value) {
  return is_reduction(value) ||
         is_contained({Op::Ballot, Op::Shuffle, Op::FirstLane, Op::SubgroupBarrier, Op::MatrixMultiply}, op_of(value));
}

bool shows_width(const Value* value) {
  return exchanges(value) || is_contained({Op::SubgroupSize, Op::SubgroupId, Op::LaneId}, op_of(value));
}

void expand_missing_reductions(KernelForm& kernel, const Target& target, unsigned width) {
  expand_reductions(kernel, [&](const CallInst& call) {
    const bool is_basic =
        call.getType()->isIntegerTy(32) || call.getType()->isFloatTy() || call.getType()->isDoubleTy();
    if (target.has(Feature::SubgroupArithmetic) && (is_basic || target.has(Feature::SubgroupExtendedTypes)))
      return true;
    if (width > kWarp) refuse(call, "this Vulkan device lacks subgroup arithmetic on this type");
    return false;
  });
}

/// Runs two warps in each subgroup of 64.
void use_halves(KernelForm& kernel) {
  expand_reductions(kernel, [](const CallInst&) { return false; });
  for (CallInst* call : all_of_kind<CallInst>(kernel.entry())) {
    const std::optional<Op> op = op_of(call);
    if (op != Op::Ballot && op != Op::Shuffle && op != Op::FirstLane) continue;
    IRBuilder<> builder(call);
    Value* first = builder.CreateAnd(emit(builder, Op::LocalIndex), kWarp);
    const auto own_vote = [&](Value* predicate) {
      Value* low = emit(builder, Op::Ballot, {builder.getInt32(0), predicate, builder.getInt32(0)});
      Value* high = emit(builder, Op::Ballot, {builder.getInt32(0), predicate, builder.getInt32(1)});
      return builder.CreateSelect(builder.CreateIsNull(first), low, high);
    };
    if (op == Op::Shuffle) {
      call->setArgOperand(2, builder.CreateOr(builder.CreateAnd(call->getArgOperand(2), kWarp - 1), first));
    } else if (op == Op::FirstLane) {
      replace(*call, builder.CreateBinaryIntrinsic(Intrinsic::cttz, own_vote(builder.getTrue()), builder.getTrue()));
    } else {
      replace(*call, constant_operand(*call, 2) == 0 ? own_vote(call->getArgOperand(1)) : builder.getInt32(0));
    }
  }
}

unsigned fit_warps(KernelForm& kernel, const Target& target) {
  const auto offers = [&](unsigned width) {
    return target.min_subgroup_size <= width && width <= target.max_subgroup_size;
  };
  const std::vector<Instruction*> code = all_of_kind<Instruction>(kernel.entry());
  const auto exchange = find_if(code, exchanges);
  unsigned width = 0;
  if (offers(kWarp)) {
    if (exchange != code.end()) width = kWarp;
    expand_missing_reductions(kernel, target, kWarp);
  } else if (exchange != code.end()) {
    width = 2 * kWarp;
    if (!offers(width)) {
      refuse(**exchange, fmt::format("warp operations need subgroups of 32 or 64, and this Vulkan device's have {}",
                                     target.subgroup_size));
    }
    use_halves(kernel);
  }
  fix_subgroup_size(kernel, kWarp, true);
  return width;
}

}  // namespace

unsigned fit_subgroups(KernelForm& kernel, const Target& target) {
  const bool is_narrowed = target.subgroup_size < kWarp && kernel.module->getModuleFlag("lw.fits_any_warp") != nullptr;
  if ((kernel.program.interface.language == Language::Cuda && !is_narrowed) ||
      kernel.module->getModuleFlag("lw.needs_warps") != nullptr) {
    return fit_warps(kernel, target);
  }
  if (none_of(all_of_kind<CallInst>(kernel.entry()), shows_width)) return 0;
  expand_missing_reductions(kernel, target, target.subgroup_size);
  fix_subgroup_size(kernel, target.subgroup_size, false);
  return target.subgroup_size;
}

}  // namespace lanewise::compiler::spirv
