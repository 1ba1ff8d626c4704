// Finds, for a check inside a loop, tests that can be made before the loop and that show it to pass on every trip. An
// index that is linear in the loops' counters is least and greatest where each counter is at its first or last trip.
#pragma once

#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/IR/Instructions.h>

#include <optional>

namespace lanewise::compiler {

/// What holds throughout a loop if some tests pass before it.
struct LoopPromise {
  /// `value < end`, without a sign.
  struct Test {
    const llvm::SCEV* value;
    const llvm::SCEV* end;

    friend bool operator==(const Test&, const Test&) = default;
  };

  llvm::SmallVector<Test> tests;
  /// Steps of counters that then do not overflow.
  llvm::SmallVector<llvm::Instruction*> exact_steps;
  /// 32-bit values that then do not wrap: their extension, and the same as a sum in 64 bits.
  llvm::SmallVector<std::pair<const llvm::SCEV*, const llvm::SCEV*>> widened;

  void append(const LoopPromise& other);
};

/// Nothing unless the comparison is `index < end`, without a sign, and its tests need only what is known before `loop`.
std::optional<LoopPromise> promise_of(llvm::ICmpInst& check, const llvm::Loop& loop, llvm::ScalarEvolution& evolution);

}  // namespace lanewise::compiler
