#pragma once

#include <string>

#include "core/backend.hpp"
#include "devices/cuda/context.hpp"

namespace lanewise::backend::cuda {

/// Loaded PTX. The driver assembles it, and caches the result. Its linker would hand us that result, but makes
/// relocatable code, which takes up to twice the registers.
class Module {
 public:
  Module(const Context& context, const std::string& code);

  FunctionHandle function(const char* name) const;
  const Context& context() const { return context_; }

 private:
  const Context& context_;
  Owned<ModuleHandle, &Api::cuModuleUnload> handle_;
};

class Kernel final : public Pipeline {
 public:
  Kernel(const Context& context, const Binary& binary);

  /// Throws `Unsupported` if the kernel needs too many registers for so large a block.
  FunctionHandle function_for(const Dim3& block) const;
  std::uint32_t attribute(FunctionAttribute which) const;
  /// The part of its own workgroup memory that CUDA takes only as dynamic memory.
  std::uint32_t implicit_shared_bytes() const { return implicit_shared_bytes_; }

 private:
  Module module_;
  FunctionHandle function_;
  std::uint32_t implicit_shared_bytes_;
  int max_threads_ = 0;
};

}  // namespace lanewise::backend::cuda
