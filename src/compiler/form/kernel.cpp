#include "compiler/form/kernel.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/raw_ostream.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "core/diagnostics.hpp"

namespace lanewise::compiler {

KernelForm::KernelForm()
    : context(std::make_unique<llvm::LLVMContext>()), module(std::make_unique<llvm::Module>("kernel", *context)) {
  module->setDataLayout(kDataLayout);
  module->addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
}

llvm::Function& KernelForm::entry() const {
  llvm::Function* function = module->getFunction(kEntryName);
  if (function == nullptr) internal_error("the module has no kernel");
  return *function;
}

std::uint32_t KernelForm::site(FaultKind kind, const llvm::Instruction& where, std::string detail) {
  // One site a line lets the optimizer see that `a[i] += x` reads and writes one place.
  SourceLocation location = location_of(where);
  location.column = 0;
  std::vector<FaultSite>& sites = program.sites;
  const auto found = std::find_if(sites.rbegin(), sites.rend(), [&](const FaultSite& site) {
    return site.kind == kind && site.location == location && site.detail == detail;
  });
  if (found != sites.rend()) return static_cast<std::uint32_t>(sites.rend() - found);
  sites.push_back({kind, std::move(location), std::move(detail)});
  return static_cast<std::uint32_t>(sites.size());
}

SourceLocation location_of(const llvm::Instruction& instruction) {
  // The optimizer drops the location of what it moves or merges; a neighbour's is the best that is left.
  for (const llvm::Instruction* near = &instruction; near != nullptr; near = near->getPrevNode()) {
    for (const llvm::DILocation* at = near->getDebugLoc().get(); at != nullptr; at = at->getInlinedAt()) {
      if (at->getLine() == 0 || at->getFilename().starts_with(kBuiltinFilePrefix)) continue;
      return {at->getFilename().str(), at->getLine(), at->getColumn()};
    }
  }
  const llvm::DISubprogram* function = instruction.getFunction()->getSubprogram();
  return function != nullptr ? SourceLocation{function->getFilename().str(), function->getLine(), 0} : SourceLocation{};
}

void refuse(const llvm::Instruction& where, const std::string& reason, ErrorKind kind) {
  throw Refusal{kind, location_of(where),
                reason};  // NOLINT(bugprone-std-exception-baseclass): never leaves the library
}

void run_pass(llvm::Module& module, llvm::StringRef name, llvm::function_ref<void()> pass) {
  static const bool kVerify = std::getenv("LANEWISE_VERIFY") != nullptr;
  static const bool kTime = std::getenv("LANEWISE_TIME_PASSES") != nullptr;
  static const llvm::StringRef kDump = std::getenv("LANEWISE_DUMP");

  const auto start = std::chrono::steady_clock::now();
  pass();
  if (kTime) {
    const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
    fmt::print(stderr, "{:8.2f} ms  {}\n", taken.count(), name.str());
  }
  if (kDump == name || kDump == "all") llvm::errs() << "; after " << name << "\n" << module;
  if (kVerify) {
    std::string problems;
    llvm::raw_string_ostream stream(problems);
    if (llvm::verifyModule(module, &stream)) internal_error(fmt::format("after {}: {}", name.str(), problems));
  }
}

}  // namespace lanewise::compiler
