#include <llvm/IR/ReplaceConstant.h>

#include "compiler/targets/ptx/steps.hpp"
#include "core/abi.hpp"

namespace lanewise::compiler::ptx {
namespace {

using namespace llvm;

/// Constant memory holds only 64 KiB, and serves one address at a time; the read-only cache has neither limit.
void move_tables_to_global_memory(KernelForm& kernel) {
  SmallVector<Constant*> tables;
  for (GlobalVariable& global : kernel.module->globals()) {
    if (global.getAddressSpace() == kConstant) tables.push_back(&global);
  }
  convertUsersOfConstantsToInstructions(tables);
  PointerType* old_type = PointerType::get(*kernel.context, kConstant);
  PointerType* new_type = PointerType::get(*kernel.context, kBuffer);
  DenseMap<Value*, Value*> moved;
  for (Constant* constant : tables) {
    auto* table = cast<GlobalVariable>(constant);
    auto* copy = new GlobalVariable(*kernel.module, table->getValueType(), true, GlobalValue::InternalLinkage,
                                    table->getInitializer(), "table", nullptr, GlobalValue::NotThreadLocal, kBuffer);
    copy->setAlignment(table->getAlign());
    moved[table] = copy;
  }
  for (Instruction& instruction : instructions(kernel.entry())) {
    if (instruction.getType() == old_type) instruction.mutateType(new_type);
    for (Use& operand : instruction.operands()) {
      if (operand->getType() != old_type || !isa<Constant>(operand)) continue;
      operand.set(moved.lookup_or(operand.get(), Constant::getNullValue(new_type)));
    }
  }
  remove_unused(kernel);
}

}  // namespace

std::uint64_t place_variables(KernelForm& kernel) {
  move_tables_to_global_memory(kernel);
  GlobalVariable* dynamic = kernel.module->getGlobalVariable(kDynamicSharedName);
  std::vector<std::pair<GlobalVariable*, std::uint64_t>> offsets;
  std::uint64_t size = 0;
  for (GlobalVariable& global : kernel.module->globals()) {
    if (global.getAddressSpace() != kWorkgroup) continue;
    // PTX allows few characters in a name.
    global.setName("shared");
    if (&global == dynamic) continue;
    size = alignTo(size, *global.getAlign());
    offsets.emplace_back(&global, size);
    size += alignTo(global.getValueType()->getArrayNumElements(), 16);
  }
  if (size <= abi::kPtxStaticSharedBytes) return size;

  auto* bytes = ArrayType::get(llvm::Type::getInt8Ty(*kernel.context), 0);
  auto* arena = new GlobalVariable(*kernel.module, bytes, false, GlobalValue::ExternalLinkage, nullptr, "arena",
                                   nullptr, GlobalValue::NotThreadLocal, kWorkgroup);
  arena->setAlignment(Align(16));
  if (dynamic != nullptr) offsets.emplace_back(dynamic, size = alignTo(size, *dynamic->getAlign()));
  for (const auto& [global, offset] : offsets) {
    arena->setAlignment(std::max(*arena->getAlign(), *global->getAlign()));
    global->replaceAllUsesWith(ConstantExpr::getGetElementPtr(
        bytes->getElementType(), arena, ConstantInt::get(llvm::Type::getInt64Ty(*kernel.context), offset)));
    global->eraseFromParent();
  }
  return size;
}

}  // namespace lanewise::compiler::ptx
