// The pipeline leaves out jump threading and unswitching: they duplicate blocks, and so hide where lanes meet again.
#include "compiler/passes/guards.hpp"
#include "compiler/passes/llvm_passes.hpp"
#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

#define LW_COMBINE "instcombine<no-verify-fixpoint>"

constexpr llvm::StringLiteral kSimplify = "sroa<preserve-cfg>,early-cse<memssa>,simplifycfg," LW_COMBINE;
constexpr llvm::StringLiteral kLoops = "reassociate,loop-mssa(loop-rotate,licm),simplifycfg," LW_COMBINE;
constexpr llvm::StringLiteral kRanges = "correlated-propagation," LW_COMBINE;
constexpr llvm::StringLiteral kRedundancy = "sroa<preserve-cfg>,gvn,sccp,loop-mssa(licm),dse";
constexpr llvm::StringLiteral kFullRedundancy = "sroa<preserve-cfg>,gvn<no-pre>,sccp,loop-mssa(licm),dse";
constexpr llvm::StringLiteral kFinish = "adce,simplifycfg," LW_COMBINE;

/// A loop whose length depends on an outer loop's counter has a constant length only once that one is unrolled.
constexpr int kUnrollRounds = 3;

/// SROA gives the pieces that it cannot promote types of their own.
void make_variables_bytes(llvm::Function& entry) {
  for (llvm::AllocaInst* variable : all_of_kind<llvm::AllocaInst>(entry)) {
    const std::uint64_t size = *variable->getAllocationSize(entry.getDataLayout());
    variable->setAllocatedType(llvm::ArrayType::get(llvm::Type::getInt8Ty(entry.getContext()), size));
  }
}

}  // namespace

void optimize(KernelForm& kernel, const Tuning& tuning) {
  llvm::Function& entry = kernel.entry();
  pin_reported_loads(entry);
  {
    LlvmPasses passes(entry, tuning.machine);
    const auto run = [&](llvm::StringRef pipeline) {
      passes.run(pipeline);
      if (fold_guards(entry)) passes.invalidate();
    };
    if (!kernel.program.sites.empty()) {
      run("early-cse");
      share_guards(entry);
      passes.invalidate();
    }
    run(kSimplify);
    passes.run(kLoops);
    run(tuning.widens_counters ? "loop(indvars,loop-deletion)" : "loop(indvars-narrow,loop-deletion)");
    for (int round = 0; round < kUnrollRounds && unroll_fully(passes, tuning); ++round) {
      run("instsimplify");
      run(kSimplify);
    }
    run(kRanges);
    run(tuning.merges_partial_work ? kRedundancy : kFullRedundancy);
    if (tuning.runtime_unroll != 0 && hoist_checks(passes)) {
      run("instsimplify");
      run("adce," LW_COMBINE);
    }
    unroll_partly(passes, tuning);
    run(kFinish);
  }
  split_aggregates(kernel);
  unpin_reported_loads(entry);
  settle_guards(kernel);
  lower_buffer_searches(kernel);
  make_variables_bytes(entry);
  remove_unused(kernel);
}

}  // namespace lanewise::compiler
