#include "compiler/targets/simd/tidy/tidy.hpp"

#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/prepare/prepare.hpp"

namespace lanewise::compiler::simd {

void tidy(llvm::Function& function, const Gang& gang) {
  run_llvm_passes(function, "mem2reg");
  // Otherwise cold code would be merged with the unused copies in hot code.
  remove_dead_code(function);
  expose_offsets(function);
  remove_dead_code(function);
  hoist_invariants(function, gang.cold_blocks());
  run_llvm_passes(function, "early-cse");
  merge_tests(function);
  remove_dead_code(function);
  hoist_invariants(function, gang.cold_blocks());
  run_llvm_passes(function, "early-cse,simplifycfg<no-speculate-blocks>");
  sink_to_uses(function);
  widen_half_functions(function);
  if (!gang.isa.mask_registers) widen_masks(function);
  remove_dead_code(function);
}

}  // namespace lanewise::compiler::simd
