#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

bool holds_pointer(llvm::Type* type) { return type->isPointerTy() || any_of(type->subtypes(), holds_pointer); }

/// Whether some access that shows its offset lies outside the variable.
bool is_overrun(AllocaInst& variable) {
  const DataLayout& layout = variable.getDataLayout();
  const std::uint64_t size = *variable.getAllocationSize(layout);
  std::vector<std::pair<Value*, APInt>> pending{{&variable, APInt(64, 0)}};
  while (!pending.empty()) {
    const auto [pointer, offset] = pending.back();
    pending.pop_back();
    for (Use& use : pointer->uses()) {
      auto& user = *cast<Instruction>(use.getUser());
      APInt moved = offset;
      if (auto* step = dyn_cast<GetElementPtrInst>(&user);
          step != nullptr && step->accumulateConstantOffset(layout, moved)) {
        pending.emplace_back(step, moved);
      } else if (pointer_operand(user) == &use && offset.uge(size)) {
        return true;
      }
    }
  }
  return false;
}

/// SROA turns an access outside a variable into poison, before it could be checked. So every variable that it need not
/// touch is passed to a function that it cannot see into.
Function* pin_variables(Function& entry) {
  LLVMContext& context = entry.getContext();
  auto* type = FunctionType::get(llvm::Type::getVoidTy(context), PointerType::get(context, 0), false);
  Function* pin = Function::Create(type, Function::ExternalLinkage, "pin", entry.getParent());
  IRBuilder<> builder(&entry.getEntryBlock(), entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  for (AllocaInst* variable : all_of_kind<AllocaInst>(entry)) {
    if (!holds_pointer(variable->getAllocatedType()) || is_overrun(*variable)) builder.CreateCall(pin, variable);
  }
  return pin;
}

}  // namespace

void promote_pointers(KernelForm& kernel) {
  Function& entry = kernel.entry();
  // WGSL's guards are already in place, and hide from SROA all that could be out of range.
  Function* pin = kernel.program.interface.language == Language::Cuda ? pin_variables(entry) : nullptr;
  // A variable that a lambda captures by reference can be promoted only once the lambda has been.
  for (std::size_t before = SIZE_MAX, left; (left = all_of_kind<AllocaInst>(entry).size()) < before; before = left) {
    run_llvm_passes(entry, "sroa<preserve-cfg>,instsimplify");
  }
  if (pin != nullptr) {
    while (!pin->use_empty()) cast<Instruction>(pin->user_back())->eraseFromParent();
    pin->eraseFromParent();
  }
  // Code under a constant condition must not count as reached. SimplifyCFG would also exploit undefined accesses.
  for (BasicBlock& block : entry) ConstantFoldTerminator(&block, true);
  EliminateUnreachableBlocks(entry);
}

}  // namespace lanewise::compiler
