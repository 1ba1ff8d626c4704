#pragma once

#include "compiler/form/kernel.hpp"

namespace lanewise::compiler {

/// Makes aligned loads of three words from unchanging buffers read four. It runs after `optimize`.
void widen_triples(KernelForm& kernel);

}  // namespace lanewise::compiler
