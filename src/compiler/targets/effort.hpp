// Keeps the time of LLVM's code generators in step with the kernel's size.
#pragma once

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>

namespace lanewise::compiler {

/// A code generator's passes, less the optional ones that a module is too large for, or that would harm it.
class AffordablePasses final : public llvm::legacy::PassManager {
 public:
  explicit AffordablePasses(const llvm::Module& module);

  void add(llvm::Pass* pass) override;

 private:
  llvm::SmallVector<llvm::StringRef> skipped_;
  bool cuts_blocks_;
};

}  // namespace lanewise::compiler
