// The set of pieces at which some invocation stands, where invocations go their own ways.
#pragma once

#include "compiler/targets/simd/lanes/gang.hpp"

namespace lanewise::compiler::simd {

class Agenda {
 public:
  /// Writes code that empties it. The first `unblocked` of the `pieces` wait for no barrier.
  Agenda(Gang& gang, unsigned pieces, unsigned unblocked);

  void add_if(llvm::Value* condition, unsigned piece);
  void remove(unsigned piece);

  /// The piece to run after `last`; past the last piece if there is none. It goes round those that wait for no barrier,
  /// so that none starves, and opens a barrier when they are all empty.
  llvm::Value* choose_after(llvm::Value* last);

 private:
  llvm::Value* word_of(unsigned piece);
  llvm::Value* load(unsigned piece);
  /// The lowest piece among the bits of a word that starts at `first`, or else `otherwise`.
  llvm::Value* lowest_or(llvm::Value* bits, unsigned first, llvm::Value* otherwise);

  llvm::IRBuilderBase& builder_;
  unsigned pieces_;
  unsigned unblocked_;
  llvm::AllocaInst* words_;
};

}  // namespace lanewise::compiler::simd
