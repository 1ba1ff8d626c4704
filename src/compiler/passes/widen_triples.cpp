// WGSL aligns a `vec3` to 16 bytes, so a fourth word follows it in the same buffer. Reading that too makes one load of
// two or three.
#include "compiler/passes/widen_triples.hpp"

#include "compiler/passes/early_loads.hpp"
#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {

using namespace llvm;

void widen_triples(KernelForm& kernel) {
  for (LoadInst* load : all_of_kind<LoadInst>(kernel.entry())) {
    const auto* type = dyn_cast<FixedVectorType>(load->getType());
    // Another invocation may be writing the fourth word of any other memory.
    if (type == nullptr || type->getNumElements() != 3 || type->getScalarSizeInBits() != 32 || load->getAlign() < 16 ||
        !reads_buffer(*load) || !is_steady(*load))
      continue;
    IRBuilder<> builder(load);
    LoadInst* wide = builder.CreateAlignedLoad(FixedVectorType::get(type->getElementType(), 4),
                                               load->getPointerOperand(), load->getAlign());
    wide->copyMetadata(*load, {LLVMContext::MD_invariant_load, LLVMContext::MD_nontemporal});
    replace(*load, builder.CreateShuffleVector(wide, {0, 1, 2}));
  }
}

}  // namespace lanewise::compiler
