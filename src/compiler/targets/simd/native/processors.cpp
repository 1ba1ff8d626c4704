#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <mutex>

#include "compiler/targets/effort.hpp"
#include "compiler/targets/simd/native/native.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

Value* estimate_rsqrt_avx512(IRBuilderBase& builder, Value* x) {
  return builder.CreateIntrinsic(Intrinsic::x86_avx512_rsqrt14_ps_512, {x, x, builder.getInt16(0xffff)});
}

Value* permute_avx512(IRBuilderBase& builder, Value* low, Value* high, Value* indices) {
  return builder.CreateIntrinsic(Intrinsic::x86_avx512_vpermi2var_d_512, {low, indices, high});
}

Value* permute_avx2(IRBuilderBase& builder, Value* low, Value* high, Value* indices) {
  Value* from_low = builder.CreateIntrinsic(Intrinsic::x86_avx2_permd, {low, indices});
  Value* from_high = builder.CreateIntrinsic(Intrinsic::x86_avx2_permd, {high, indices});
  return builder.CreateSelect(builder.CreateIsNeg(builder.CreateShl(indices, 28)), from_high, from_low);
}

constexpr VectorIsa kAvx512{.vector_bytes = 64,
                            .registers = 32,
                            .fused_multiply_add = true,
                            .mask_registers = true,
                            .masked_bytes = 1,
                            .gathers = true,
                            .scatters = true,
                            .prefetches = true,
                            .swap_bytes = 16,
                            .estimate_rsqrt = estimate_rsqrt_avx512,
                            .permute = permute_avx512};
constexpr VectorIsa kAvx2{.vector_bytes = 32,
                          .fused_multiply_add = true,
                          .masked_bytes = 4,
                          .gathers = true,
                          .prefetches = true,
                          .swap_bytes = 16,
                          .permute = permute_avx2};
constexpr VectorIsa kSse4{.prefetches = true, .swap_bytes = 16};
constexpr VectorIsa kNeon{.registers = 32, .fused_multiply_add = true, .prefetches = true};

constexpr const char* kX86 = "x86_64-unknown-linux-gnu";
constexpr Processor kProcessors[] = {
    {"x86-64-v4", kX86, "x86-64-v4", "-prefer-256-bit", true, kAvx512},
    {"x86-64-v3", kX86, "x86-64-v3", "+fast-gather", true, kAvx2},
    {"x86-64-v2", kX86, "x86-64-v2", "", false, kSse4},
    {"aarch64", "aarch64-unknown-linux-gnu", "generic", "+neon", true, kNeon},
};

std::unique_ptr<TargetMachine> make_machine(const Processor& processor) {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
  });
  const Triple triple(processor.triple);
  std::string problem;
  const llvm::Target* target = TargetRegistry::lookupTarget(triple, problem);
  if (target == nullptr) internal_error(problem);
  return std::unique_ptr<TargetMachine>(target->createTargetMachine(
      triple, processor.cpu, processor.features, TargetOptions(), Reloc::PIC_, std::nullopt, CodeGenOptLevel::Default));
}

}  // namespace

const Processor& processor_named(std::string_view arch) {
  std::string known;
  for (const Processor& processor : kProcessors) {
    if (processor.arch == arch) return processor;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", processor.arch);
  }
  fail(ErrorKind::Unsupported, "there is no CPU target '{}'; the choices are {}", arch, known);
}

std::string compile_object(Module& module, const Processor& processor) {
  const std::unique_ptr<TargetMachine> machine = make_machine(processor);
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  SmallString<0> object;
  raw_svector_ostream stream(object);
  AffordablePasses passes(module);
  if (machine->addPassesToEmitFile(passes, stream, nullptr, CodeGenFileType::ObjectFile))
    internal_error("LLVM cannot write objects for this processor");
  passes.run(module);
  return std::string(object);
}

}  // namespace lanewise::compiler::simd
