// Each target takes a resolved, specialized kernel to a binary. The caller fills in `Binary::sites`.
#pragma once

#include "compiler/form/kernel.hpp"

namespace lanewise::compiler {

// Where the workgroup size is known, `kernel.program.interface.workgroup_size` has it, for CUDA kernels too.

namespace ptx {
Binary generate(KernelForm& kernel, const Target& target, const Specialization& specialization);
}

namespace spirv {
Binary generate(KernelForm& kernel, const Target& target, const Specialization& specialization);
}

namespace simd {
Binary generate(KernelForm& kernel, const Target& target);
}

namespace wasm {
Binary generate(KernelForm& kernel, const Target& target);
}

}  // namespace lanewise::compiler
