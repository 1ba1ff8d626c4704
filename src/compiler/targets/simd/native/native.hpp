// From vectorized IR to a shared object for a real processor.
#pragma once

#include <string>
#include <string_view>

#include "compiler/targets/simd/vectorize.hpp"

namespace lanewise::compiler::simd {

struct Processor {
  std::string_view arch;
  /// LLVM's names.
  const char* triple;
  const char* cpu;
  const char* features;
  /// Whether it converts between f16 and f32 by itself.
  bool converts_half;
  VectorIsa isa;
};

/// Throws if no processor has that `Target::arch`.
const Processor& processor_named(std::string_view arch);

/// Defines the two functions that LLVM calls for f16, if the module uses that type.
void define_half_conversions(KernelForm& kernel);

/// Makes a variable of each vector constant, if there are very many. LLVM searches its whole pool to add one to that.
void name_constants(KernelForm& kernel);

std::string compile_object(llvm::Module& module, const Processor& processor);

/// Links one ELF object. Any number of threads may call this.
std::string link_shared_object(std::string_view object);

}  // namespace lanewise::compiler::simd
