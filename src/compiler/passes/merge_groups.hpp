#pragma once

#include "compiler/form/kernel.hpp"
#include "compiler/form/ops.hpp"

namespace lanewise::compiler {

/// Where it pays, makes each workgroup do the work of several that are neighbours along x, and notes how many. It is
/// for launches with `Specialization::many_groups`, and runs after `optimize` and `zero_workgroup_memory`.
void merge_groups(KernelForm& kernel, Binary& binary);

struct FaultOrigin {
  llvm::Value* site;
  llvm::Value* group_x;
};

/// The program's own site and workgroup, given the site reported by code that merges `count` workgroups.
FaultOrigin origin_of_fault(llvm::IRBuilderBase& builder, const KernelForm& kernel, std::uint32_t count,
                            llvm::Value* site);

}  // namespace lanewise::compiler
