// Writes one piece of code that does the work of several workgroups, an instruction of each at a time.
#pragma once

#include "compiler/form/ops.hpp"
#include "compiler/passes/structurize.hpp"

namespace lanewise::compiler {

/// What may differ between workgroups that differ only along x.
class GroupDependence {
 public:
  explicit GroupDependence(const Sequence& body);

  bool varies(const llvm::Value* value) const;
  /// Whether the condition of an `If` or a `Loop` does.
  bool varies(const Construct& construct) const;

 private:
  void visit(const Sequence& sequence);

  llvm::DenseSet<const llvm::Value*> varying_;
};

/// For one workgroup, what stands for each value of the original code.
struct GroupValues : llvm::DenseMap<llvm::Value*, llvm::Value*> {
  /// Added to each site that it reports.
  std::uint32_t site_tag = 0;
};

/// `groups` come with their ids and variables. No loop may vary, nor any `If` that holds a barrier.
void interleave(llvm::IRBuilderBase& builder, const Sequence& body, const GroupDependence& dependence,
                llvm::MutableArrayRef<GroupValues> groups);

/// Those of all the blocks, however deep.
std::vector<llvm::Instruction*> instructions_in(const Sequence& sequence);

}  // namespace lanewise::compiler
