#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <mutex>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/machine.hpp"
#include "compiler/targets/simd/vectorize.hpp"
#include "compiler/targets/targets.hpp"
#include "compiler/targets/wasm/steps.hpp"
#include "core/abi.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::wasm {
namespace {

/// `split_vectors` gives masks their form, so the vectorizer may treat them as having registers of their own.
constexpr simd::VectorIsa kSimd128{.mask_registers = true, .gathers = true, .extracts_lanes = true};

constexpr std::uint32_t kMaxThreads = 1024;

/// What Node 18, Chrome 91, Firefox 89 and Safari 16.4 all have.
constexpr llvm::StringLiteral kFeatures =
    "+simd128,+atomics,+bulk-memory,+sign-ext,+nontrapping-fptoint,+mutable-globals";

std::unique_ptr<llvm::TargetMachine> adopt_wasm32(KernelForm& kernel) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    LLVMInitializeWebAssemblyTargetInfo();
    LLVMInitializeWebAssemblyTarget();
    LLVMInitializeWebAssemblyTargetMC();
    LLVMInitializeWebAssemblyAsmPrinter();
  });
  return adopt_machine(kernel, "wasm32-unknown-unknown", "mvp", kFeatures);
}

/// The vectorizer leaves only byte offsets and 64-bit addresses, so nothing moves when pointers become narrower.
Variant export_variant(KernelForm& kernel, std::optional<Dim3> block = std::nullopt) {
  // Specializing and vectorizing both change this, and the module must describe the kernel as it was written.
  KernelInterface& interface = kernel.program.interface;
  const std::optional<Dim3> declared_size = interface.workgroup_size;
  if (block) LW_PASS(specialize, kernel, Specialization{.block = block, .distinct_buffers = !interface.loads_pointers});
  const Binary sizes = simd::vectorize(kernel, kSimd128);
  interface.workgroup_size = declared_size;

  const std::string name = block ? fmt::format("{}x{}x{}", block->x, block->y, block->z) : "any";
  llvm::Function& function = *kernel.module->getFunction(abi::kCpuEntry);
  function.setName(name);
  function.addFnAttr("wasm-export-name", name);
  // The warning is how LLVM tells the size of a frame.
  function.addFnAttr("warn-stack-size", "0");
  return {name, sizes.scratch_bytes, sizes.scratch_bytes_per_thread};
}

/// Reads a list such as "128+32x8".
std::vector<Dim3> parse_blocks(llvm::StringRef list) {
  std::vector<Dim3> blocks;
  for (const llvm::StringRef text : llvm::split(list, '+')) {
    std::array<std::uint32_t, 3> size{1, 1, 1};
    llvm::SmallVector<llvm::StringRef, 3> parts;
    text.split(parts, 'x');
    bool is_valid = parts.size() <= size.size();
    for (auto [extent, digits] : llvm::zip(size, parts))
      is_valid &= !digits.getAsInteger(10, extent) && extent != 0 && extent <= kMaxThreads;
    const Dim3 block{size[0], size[1], size[2]};
    if (!is_valid || block.volume() > kMaxThreads)
      fail(ErrorKind::Argument, "'{}' is not a block such as 128 or 32x8, of up to {} threads", text.str(),
           kMaxThreads);
    if (!llvm::is_contained(blocks, block)) blocks.push_back(block);
  }
  return blocks;
}

/// The commonest block for a kernel that reads the axes that this one does.
std::vector<Dim3> likely_blocks(KernelForm& kernel) {
  unsigned last_axis = 0;
  for (const llvm::CallInst* call : calls_to(kernel.entry(), Op::LocalId))
    last_axis = std::max<unsigned>(last_axis, constant_operand(*call, 0));
  const std::uint32_t bound = kernel.program.interface.max_threads;
  if (last_axis == 0) return {Dim3{bound != 0 ? std::min(bound, kMaxThreads) : 256}};
  return {Dim3{16, 16}};
}

/// A module cannot be specialized at launch, so a CUDA kernel gets further variants for the blocks that it may have.
std::vector<Variant> export_variants(KernelForm& kernel, const Target& target) {
  const KernelInterface& interface = kernel.program.interface;
  if (interface.workgroup_size || interface.result) return {export_variant(kernel)};

  const llvm::StringRef list = llvm::StringRef(target.arch).split(':').second;
  const std::vector<Dim3> blocks = list.empty() ? likely_blocks(kernel) : parse_blocks(list);
  const std::unique_ptr<llvm::Module> original = llvm::CloneModule(*kernel.module);
  std::vector variants{export_variant(kernel)};
  for (const Dim3 block : blocks) {
    std::unique_ptr<llvm::Module> earlier = std::exchange(kernel.module, llvm::CloneModule(*original));
    variants.push_back(export_variant(kernel, block));
    if (llvm::Linker::linkModules(*kernel.module, std::move(earlier)))
      internal_error("cannot join a kernel's variants");
  }
  return variants;
}

}  // namespace

Binary generate(KernelForm& kernel, const Target& target) {
  const std::vector<Variant> variants = export_variants(kernel, target);
  const std::unique_ptr<llvm::TargetMachine> machine = adopt_wasm32(kernel);
  LW_PASS(lower_halves, kernel);
  LW_PASS(expand_library_calls, kernel);
  LW_PASS(test_ends, kernel);
  LW_PASS(expand_gathers, kernel);
  LW_PASS(split_vectors, kernel);
  LW_PASS(narrow_addresses, kernel);
  LW_PASS(pin_arithmetic, kernel);

  Footprint footprint;
  const std::string object =
      emit_code(kernel, *machine, llvm::CodeGenFileType::ObjectFile, [&](const llvm::DiagnosticInfo& warning) {
        if (const auto* frame = llvm::dyn_cast<llvm::DiagnosticInfoStackSize>(&warning))
          footprint.stack_bytes = std::max(footprint.stack_bytes, frame->getStackSize());
      });
  Binary binary{.code = link_module(object, footprint), .workgroup_bytes = kernel.program.interface.workgroup_bytes};
  add_custom_section(binary.code, "lanewise", describe(kernel.program, variants, footprint));
  return binary;
}

}  // namespace lanewise::compiler::wasm
