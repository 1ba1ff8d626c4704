// How a workgroup's gangs take turns at the pieces of a kernel.
#pragma once

#include "compiler/passes/cut_barriers.hpp"
#include "compiler/passes/structurize.hpp"
#include "compiler/targets/simd/prepare/scratch.hpp"
#include "compiler/targets/simd/prepare/strips.hpp"
#include "compiler/targets/simd/prepare/tallies.hpp"

namespace lanewise::compiler::simd {

enum class Flow : std::uint8_t {
  Together,  ///< Every invocation runs the same pieces.
  Thinning,  ///< Those that have not returned do.
  Apart,     ///< Each goes its own way.
};

struct Schedule {
  /// Only the saved values that the whole workgroup shares are still variables. The others are in scratch memory.
  Pieces cut;
  /// One for each piece.
  std::vector<Sequence> structures;
  /// One for each piece: whether it only computes shared values, so that one gang can run it for all.
  std::vector<bool> runs_once;
  /// One for each piece: null, or an i32 that the workgroup shares. Invocations from there on in a row have nothing
  /// to do; unless the kernel runs by rows, the workgroup is one row.
  std::vector<llvm::Value*> limits;
  Flow flow = Flow::Together;
  /// Unless the flow is `Together`: the piece that each invocation is at, as an i32.
  Scratch::Array places;
  std::optional<Strips> strips;
  std::vector<Tally> tallies;
};

/// Structurizes the pieces in `schedule.cut`, and fills in the rest.
void plan_turns(KernelForm& kernel, Schedule& schedule, Scratch& scratch, unsigned registers);

}  // namespace lanewise::compiler::simd
