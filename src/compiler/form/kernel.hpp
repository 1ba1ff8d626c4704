// A kernel on its way through the compiler. docs/kernel-form.md says what the IR may hold at each stage.
#pragma once

#include <llvm/IR/Function.h>
#include <llvm/IR/Module.h>

#include <memory>
#include <optional>
#include <string>

#include "core/program.hpp"
#include "core/target.hpp"

namespace lanewise::compiler {

inline constexpr llvm::StringLiteral kEntryName = "lw.kernel";
/// The workgroup variable, declared and not defined, at which every `extern __shared__` array starts.
inline constexpr llvm::StringLiteral kDynamicSharedName = "lw.dynamic_shared";
/// Lanewise's own source files have names that start with this. Messages point past them, at the user's call.
inline constexpr llvm::StringLiteral kBuiltinFilePrefix = "/<lanewise>/";
/// The layout until a target sets its own.
inline constexpr llvm::StringLiteral kDataLayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64";

struct KernelForm {
  /// An empty module with `kDataLayout`.
  KernelForm();

  std::unique_ptr<llvm::LLVMContext> context;
  std::unique_ptr<llvm::Module> module;
  /// Everything but `code`.
  Program program;
  /// Never `Default`. Only the passes that resolve the form look at it.
  Faults faults = Faults::Contain;

  llvm::Function& entry() const;

  /// The number, from 1, of the site for such a fault at `where`'s line.
  std::uint32_t site(FaultKind kind, const llvm::Instruction& where, std::string detail = {});
};

/// The innermost place in the user's own files that an instruction came from.
SourceLocation location_of(const llvm::Instruction& instruction);

/// Refuses the kernel at that instruction's line. The compiler's front door adds the quoted source.
[[noreturn]] void refuse(const llvm::Instruction& where, const std::string& reason,
                         ErrorKind kind = ErrorKind::Unsupported);

/// What `refuse` throws.
struct Refusal {
  ErrorKind kind;
  SourceLocation location;
  std::string reason;
};

/// Runs one pass. With LANEWISE_VERIFY set, the module is verified after it; with LANEWISE_DUMP set to the pass's name
/// or to "all", it is printed; with LANEWISE_TIME_PASSES set, so is the time it took.
void run_pass(llvm::Module& module, llvm::StringRef name, llvm::function_ref<void()> pass);

}  // namespace lanewise::compiler

/// Runs `pass(kernel, ...)` under its own name.
#define LW_PASS(pass, kernel, ...) \
  ::lanewise::compiler::run_pass(*(kernel).module, #pass, [&] { pass((kernel)__VA_OPT__(, ) __VA_ARGS__); })
