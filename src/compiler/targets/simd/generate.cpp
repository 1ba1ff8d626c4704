#include "compiler/targets/simd/native/native.hpp"
#include "compiler/targets/targets.hpp"

namespace lanewise::compiler::simd {

Binary generate(KernelForm& kernel, const Target& target) {
  const Processor& processor = processor_named(target.arch);
  Binary binary = vectorize(kernel, processor.isa);
  if (!processor.converts_half) LW_PASS(define_half_conversions, kernel);
  LW_PASS(name_constants, kernel);
  std::string object;
  run_pass(*kernel.module, "machine_code", [&] { object = compile_object(*kernel.module, processor); });
  run_pass(*kernel.module, "link", [&] { binary.code = link_shared_object(object); });
  return binary;
}

}  // namespace lanewise::compiler::simd
