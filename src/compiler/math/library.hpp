#pragma once

#include <llvm/IR/Module.h>

#include <string>
#include <vector>

#include "compiler/math/math.hpp"

namespace lanewise::compiler {

/// Gives a kernel's module the routines that it asks for, from the bitcode of routines/.
class MathLibrary {
 public:
  MathLibrary(llvm::Module& module, const MathSupport& support) : module_(module), support_(support) {}

  /// The routine of that name whose first parameter, an f32 or f64, has the given type. It has a body after `link`.
  llvm::Function* declare(llvm::StringRef name, llvm::FunctionType* type);

  /// Defines what was declared since the last call, and returns the new functions, which are in the resolved form.
  std::vector<llvm::Function*> link();

 private:
  llvm::Module& open(llvm::StringRef file);

  llvm::Module& module_;
  MathSupport support_;
  /// By file name. Only the bodies that are linked are ever parsed.
  std::vector<std::pair<llvm::StringRef, std::unique_ptr<llvm::Module>>> sources_;
};

/// Brings a routine as Clang compiled it, and the tables that it reads, into the resolved form.
void adopt_routine(llvm::Function& routine, const MathSupport& support);

}  // namespace lanewise::compiler
