#include "compiler/passes/llvm_passes.hpp"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Scalar/IndVarSimplify.h>
#include <llvm/Transforms/Scalar/LICM.h>

#include "compiler/passes/guard_aliases.hpp"
#include "compiler/passes/passes.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler {

namespace {

bool is_affordable(llvm::StringRef pass, llvm::Any unit) {
  const auto* loop = llvm::any_cast<const llvm::Loop*>(&unit);
  return loop == nullptr || pass != llvm::LICMPass::name() || (*loop)->getNumBlocks() <= kMaxHoistedBlocks;
}

}  // namespace

struct LlvmPasses::State {
  explicit State(llvm::TargetMachine* machine) : builder(machine, {}, std::nullopt, &callbacks) {
    callbacks.registerShouldRunOptionalPassCallback(is_affordable);
    builder.registerPipelineParsingCallback([](llvm::StringRef name, llvm::LoopPassManager& passes, auto /*inner*/) {
      if (name == "indvars-narrow") passes.addPass(llvm::IndVarSimplifyPass(/*WidenIndVars=*/false));
      return name == "indvars-narrow";
    });
  }

  llvm::PassInstrumentationCallbacks callbacks;
  llvm::PassBuilder builder;
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
};

LlvmPasses::LlvmPasses(llvm::Function& function, llvm::TargetMachine* machine)
    : function_(function), state_(std::make_unique<State>(machine)) {
  // No target has a C library, so no pass may make up a call to one.
  llvm::TargetLibraryInfoImpl library(function.getParent()->getTargetTriple());
  library.disableAllFunctions();
  state_->functions.registerPass([&] { return llvm::TargetLibraryAnalysis(library); });
  state_->functions.registerPass([] { return GuardAliases(); });
  state_->functions.registerPass([&] {
    llvm::AAManager aliases = state_->builder.buildDefaultAAPipeline();
    aliases.registerFunctionAnalysis<GuardAliases>();
    return aliases;
  });
  state_->builder.registerModuleAnalyses(state_->modules);
  state_->builder.registerFunctionAnalyses(state_->functions);
  state_->builder.registerLoopAnalyses(state_->loops);
  state_->builder.crossRegisterProxies(state_->loops, state_->functions, state_->components, state_->modules);
}

LlvmPasses::~LlvmPasses() = default;

llvm::FunctionAnalysisManager& LlvmPasses::analyses() { return state_->functions; }

void LlvmPasses::run(llvm::StringRef pipeline) {
  llvm::FunctionPassManager passes;
  if (llvm::Error error = state_->builder.parsePassPipeline(passes, pipeline))
    internal_error(llvm::toString(std::move(error)));
  passes.run(function_, state_->functions);
}

void run_llvm_passes(llvm::Function& function, llvm::StringRef pipeline, llvm::TargetMachine* machine) {
  LlvmPasses(function, machine).run(pipeline);
}

void cut_long_blocks(llvm::Function& function, std::size_t most) {
  constexpr std::size_t kCutLength = 400;
  for (llvm::BasicBlock& block : llvm::make_early_inc_range(function)) {
    if (block.size() <= most) continue;
    // A cut costs as much as what follows it.
    std::size_t length = 0;
    for (llvm::Instruction* place = block.getTerminator();
         place != nullptr && !llvm::isa<llvm::PHINode, llvm::AllocaInst>(place);) {
      llvm::Instruction* before = place->getPrevNode();
      if (++length % kCutLength == 0) block.splitBasicBlock(place);
      place = before;
    }
  }
}

}  // namespace lanewise::compiler
