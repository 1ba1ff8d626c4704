#pragma once

#include "compiler/form/kernel.hpp"

namespace lanewise::compiler {

/// Where it pays, makes each workgroup do the work of several that are neighbours along x, and notes how many. It is
/// for launches with `Specialization::many_groups`, and runs after `optimize` and `zero_workgroup_memory`.
void merge_groups(KernelForm& kernel, Binary& binary);

}  // namespace lanewise::compiler
