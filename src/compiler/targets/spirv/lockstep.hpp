#pragma once

#include "compiler/form/kernel.hpp"

namespace lanewise::compiler::spirv {

/// Old CUDA code exchanges within a warp through volatile shared memory, with no barrier. This gives it the warp
/// barriers that it takes for granted, so that it is either right or refused.
void keep_lockstep(KernelForm& kernel);

}  // namespace lanewise::compiler::spirv
