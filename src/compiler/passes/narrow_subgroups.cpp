#include "compiler/passes/instrument.hpp"
#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {

using namespace llvm;

void narrow_subgroups(KernelForm& kernel, unsigned size) {
  const Module& module = *kernel.module;
  const bool takes_any_size = kernel.program.interface.language == Language::Cuda
                                  ? module.getModuleFlag("lw.fits_any_warp") != nullptr
                                  : module.getModuleFlag("lw.needs_warps") == nullptr;
  if (size >= kProbeLanes || !takes_any_size) return;

  expand_reductions(kernel, [](const CallInst&) { return false; });
  for (CallInst* call : all_of_kind<CallInst>(kernel.entry())) {
    const std::optional<Op> op = op_of(call);
    if (!is_contained({Op::Shuffle, Op::Ballot, Op::FirstLane, Op::SubgroupBarrier}, op)) continue;
    IRBuilder<> builder(call);
    Value* first = builder.CreateAnd(emit(builder, Op::LocalIndex), kProbeLanes - size);
    Value* zero = builder.getInt32(0);
    const auto vote = [&](Value* predicate, Value* word) {
      Value* all = emit(builder, Op::Ballot, {zero, predicate, word});
      return builder.CreateAnd(builder.CreateLShr(all, first), (1U << size) - 1);
    };
    if (op == Op::Shuffle) {
      call->setArgOperand(2, builder.CreateOr(builder.CreateAnd(call->getArgOperand(2), size - 1), first));
    } else if (op == Op::Ballot) {
      replace(*call, vote(call->getArgOperand(1), call->getArgOperand(2)));
    } else if (op == Op::FirstLane) {
      replace(*call, builder.CreateBinaryIntrinsic(Intrinsic::cttz, vote(builder.getTrue(), zero), builder.getFalse()));
    } else {
      call->setArgOperand(0, builder.CreateShl(vote(builder.getTrue(), zero), first));
    }
  }
  fix_subgroup_size(kernel, size, true);
}

}  // namespace lanewise::compiler
