#pragma once

#include <llvm/IR/PassManager.h>

#include <memory>

namespace llvm {
class TargetMachine;
}

namespace lanewise::compiler {

/// LLVM's passes and analyses for one function. Analyses are kept from one call to the next.
class LlvmPasses {
 public:
  LlvmPasses(llvm::Function& function, llvm::TargetMachine* machine);
  ~LlvmPasses();

  /// `pipeline` is written as for `opt -passes`. `indvars-narrow` is `indvars` without widening.
  void run(llvm::StringRef pipeline);

  template <typename Analysis>
  typename Analysis::Result& get() {
    return analyses().getResult<Analysis>(function_);
  }

  /// Call this after changing the function by other means.
  void invalidate() { analyses().invalidate(function_, llvm::PreservedAnalyses::none()); }

  llvm::Function& function() const { return function_; }

 private:
  struct State;

  llvm::FunctionAnalysisManager& analyses();

  llvm::Function& function_;
  std::unique_ptr<State> state_;
};

/// Nothing is hoisted out of more blocks than this. Registers take time for each value in each block that it lives
/// through.
inline constexpr std::size_t kMaxHoistedBlocks = 600;

/// Cuts each block of over `most` instructions into short ones, for the passes that take time as the square of a
/// length.
void cut_long_blocks(llvm::Function& function, std::size_t most);

}  // namespace lanewise::compiler
