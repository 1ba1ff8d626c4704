#include "compiler/targets/spirv/steps.hpp"

namespace lanewise::compiler::spirv {
namespace {

using namespace llvm;

bool check(KernelForm& kernel, const Sequence& sequence) {
  bool any = false;
  for (const auto [index, construct] : enumerate(sequence)) {
    any |= check(kernel, construct.body);
    any |= check(kernel, construct.otherwise);
    if (construct.kind != Construct::Kind::Loop) continue;
    any = true;
    auto* branch = cast<BranchInst>(construct.block->getTerminator());
    BasicBlock* exit = sequence[index + 1].block;
    // The driver would fold a second test of the condition itself. It does not know that no grid is empty. Only
    // an invocation that leaves by itself writes the token, so it must be zero for those that the driver throws out.
    IRBuilder<> builder(branch);
    Value* staying = builder.getInt32(0);
    Value* leaving = emit_at(builder, Op::GridSize, 1);
    if (branch->getSuccessor(0) == exit) std::swap(staying, leaving);
    Value* token = builder.CreateSelect(branch->getCondition(), staying, leaving);
    builder.SetInsertPoint(exit->getFirstNonPHIIt());
    emit(builder, Op::Report,
         {builder.CreateIsNull(token), builder.getInt32(kernel.site(FaultKind::LoopLimit, *branch))});
  }
  return any;
}

}  // namespace

void check_loop_exits(KernelForm& kernel, std::uint32_t merged_groups) {
  if (check(kernel, structurize(kernel.entry()))) lower_guards(kernel, merged_groups);
}

}  // namespace lanewise::compiler::spirv
