#pragma once

#include <llvm/Analysis/AliasAnalysis.h>

#include "compiler/form/ops.hpp"

namespace lanewise::compiler {

/// To LLVM a guarded pointer could be anything. This tells it that two are apart if their unguarded pointers are, so a
/// sum into `p[i].x` can stay in a register beside one into `p[i].y`. It never says that two are the same.
struct GuardAliases : llvm::AnalysisInfoMixin<GuardAliases> {
  struct Result : llvm::AAResultBase {
    // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): LLVM's way of overriding.
    static llvm::AliasResult alias(const llvm::MemoryLocation& a, const llvm::MemoryLocation& b,
                                   llvm::AAQueryInfo& query, const llvm::Instruction* context) {
      const auto unguarded = [](const llvm::MemoryLocation& place) {
        const bool is_guarded = op_of(place.Ptr) == Op::Guard;
        return is_guarded ? place.getWithNewPtr(llvm::cast<llvm::CallInst>(place.Ptr)->getArgOperand(0)) : place;
      };
      if (op_of(a.Ptr) != Op::Guard && op_of(b.Ptr) != Op::Guard) return llvm::AliasResult::MayAlias;
      const bool are_apart = query.AAR.alias(unguarded(a), unguarded(b), query, context) == llvm::AliasResult::NoAlias;
      return are_apart ? llvm::AliasResult::NoAlias : llvm::AliasResult::MayAlias;
    }
  };

  static Result run(llvm::Function&, llvm::FunctionAnalysisManager&) { return Result(); }

  static inline llvm::AnalysisKey Key;  // NOLINT(readability-identifier-naming): LLVM's name.
};

}  // namespace lanewise::compiler
