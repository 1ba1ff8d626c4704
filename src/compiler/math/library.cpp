#include "compiler/math/library.hpp"

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Linker/Linker.h>

#include <algorithm>

#include "core/diagnostics.hpp"
#include "core/embedded.hpp"

namespace lanewise {
std::span<const EmbeddedFile> math_bitcode();
}

namespace lanewise::compiler {

using namespace llvm;

Module& MathLibrary::open(StringRef file) {
  for (const auto& [name, source] : sources_) {
    if (name == file) return *source;
  }
  const auto embedded = std::ranges::find(math_bitcode(), std::string_view(file), &EmbeddedFile::name);
  auto source = getLazyBitcodeModule(MemoryBufferRef(embedded->contents, file), module_.getContext());
  if (!source) internal_error("unreadable math library: " + toString(source.takeError()));
  (*source)->setDataLayout(module_.getDataLayout());
  (*source)->setTargetTriple(module_.getTargetTriple());
  for (NamedMDNode& node : make_early_inc_range((*source)->named_metadata())) node.eraseFromParent();
  return *sources_.emplace_back(file, std::move(*source)).second;
}

Function* MathLibrary::declare(StringRef name, FunctionType* type) {
  llvm::Type* real = type->getParamType(0);
  // The two builds of a routine have different names, since a device may fuse one type and not the other.
  const bool fused = support_.fuses(*real);
  const std::string symbol =
      fmt::format("lw_{}_{}_f{}", fused ? "fused" : "unfused", name.str(), real->getScalarSizeInBits());
  if (open(fused ? "fused.bc" : "unfused.bc").getFunction(symbol) == nullptr) internal_error("no routine " + symbol);
  return cast<Function>(module_.getOrInsertFunction(symbol, type).getCallee());
}

std::vector<Function*> MathLibrary::link() {
  SmallPtrSet<const Function*, 8> old;
  for (const Function& function : module_) {
    if (!function.isDeclaration()) old.insert(&function);
  }
  for (auto& [name, source] : std::exchange(sources_, {})) {
    if (Linker::linkModules(module_, std::move(source), Linker::LinkOnlyNeeded)) internal_error("cannot link math");
  }
  adopt_declarations(module_);
  std::vector<Function*> added;
  for (Function& function : module_) {
    if (!function.isDeclaration() && !old.contains(&function)) added.push_back(&function);
  }
  for (Function* routine : added) adopt_routine(*routine, support_);
  return added;
}

}  // namespace lanewise::compiler
