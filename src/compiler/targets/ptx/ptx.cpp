#include <llvm/Support/TargetSelect.h>

#include <array>
#include <mutex>

#include "compiler/math/math.hpp"
#include "compiler/passes/arguments_in_place.hpp"
#include "compiler/passes/early_loads.hpp"
#include "compiler/passes/join_addresses.hpp"
#include "compiler/passes/merge_groups.hpp"
#include "compiler/passes/read_ahead.hpp"
#include "compiler/passes/reciprocals.hpp"
#include "compiler/passes/widen_triples.hpp"
#include "compiler/targets/machine.hpp"
#include "compiler/targets/ptx/steps.hpp"
#include "compiler/targets/targets.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::ptx {
namespace {

/// The newest architecture that the device can run and LLVM knows. The driver compiles its PTX for anything newer.
unsigned architecture_of(const Target& target) {
  static constexpr std::array kKnown{120U, 100U, 90U, 89U, 87U, 86U, 80U, 75U, 72U, 70U, 62U, 61U, 60U};
  llvm::StringRef name = target.arch;
  unsigned number = 0;
  if (!name.consume_front("sm_") || name.consumeInteger(10, number)) {
    fail(ErrorKind::Argument, "'{}' is not a CUDA architecture such as sm_90", target.arch);
  }
  const auto* known = llvm::find_if(kKnown, [&](unsigned sm) { return sm <= number; });
  if (known == kKnown.end()) fail(ErrorKind::Unsupported, "{} is too old: Lanewise needs sm_60 or later", target.arch);
  return *known;
}

std::unique_ptr<llvm::TargetMachine> adopt_nvptx(KernelForm& kernel, const Target& target, unsigned sm) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
  });
  // Inline assembly may use the instructions that only this very architecture has.
  const std::string name = fmt::format("sm_{}", sm);
  const bool is_specific = sm >= 90 && target.arch == name &&
                           llvm::any_of(all_of_kind<llvm::CallInst>(kernel.entry()),
                                        [](llvm::CallInst* call) { return call->isInlineAsm(); });
  // PTX 8.0 loads on any CUDA 12 driver, but takes only 4 KiB of parameters. Merging workgroups adds 8 bytes.
  const bool has_long_block = kernel.program.layout.size + 8 > 4096;
  return adopt_machine(kernel, "nvptx64-nvidia-cuda", is_specific ? name + "a" : name,
                       sm >= 100        ? "+ptx87"
                       : is_specific    ? "+ptx84"
                       : has_long_block ? "+ptx81"
                                        : "+ptx80");
}

}  // namespace

Binary generate(KernelForm& kernel, const Target& target, const Specialization& specialization) {
  const unsigned sm = architecture_of(target);
  Binary binary;
  LW_PASS(read_arguments_in_place, kernel, kParameterSpace, kLongParameterBytes);
  LW_PASS(fix_subgroup_size, kernel, 32, /*packed=*/true);
  LW_PASS(multiply_by_reciprocals, kernel);
  LW_PASS(link_math, kernel, MathSupport{.accurate_exp2 = true},
          [](Math function, llvm::Type* type) { return is_native(function, type); });
  const std::unique_ptr<llvm::TargetMachine> machine = adopt_nvptx(kernel, target, sm);
  LW_PASS(optimize, kernel,
          Tuning{.machine = machine.get(), .unroll_size = 1200, .runtime_unroll = 8, .unrolls_products = true});
  LW_PASS(expand_memory_intrinsics, kernel);
  LW_PASS(zero_workgroup_memory, kernel);
  if (specialization.many_groups) LW_PASS(merge_groups, kernel, binary);
  LW_PASS(lift_checked_loads, kernel);
  LW_PASS(read_ahead, kernel);
  LW_PASS(join_addresses, kernel);
  LW_PASS(widen_triples, kernel);
  LW_PASS(expand_reductions, kernel, [&](const llvm::CallInst& call) { return is_native(call, sm); });
  LW_PASS(lower_collectives, kernel);
  LW_PASS(lower_guards, kernel, binary.merged_groups);
  LW_PASS(lower_operations, kernel);
  LW_PASS(stream_accesses, kernel);
  run_pass(*kernel.module, "place_variables", [&] { binary.workgroup_bytes = place_variables(kernel); });
  LW_PASS(make_entry, kernel);
  binary.code = emit_code(kernel, *machine, llvm::CodeGenFileType::AssemblyFile);
  return binary;
}

}  // namespace lanewise::compiler::ptx
