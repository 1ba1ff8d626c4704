// Once `ok` folds to false, LLVM folds `select ok, load, 0` and deletes the load, and its report with it.
#pragma once

#include <llvm/IR/Function.h>

namespace lanewise::compiler {

/// Makes that zero depend on the load, which then lives for as long as its value is used. Call it before running
/// LLVM's passes ahead of `optimize`, which removes the pins.
void pin_reported_loads(llvm::Function& function);

/// Restores the zeros, and reports the loads whose guard is known to fail.
void unpin_reported_loads(llvm::Function& function);

/// Of guards that differ only in their sites, keeps the first. LLVM then sees that their accesses meet.
void share_guards(llvm::Function& function);

}  // namespace lanewise::compiler
