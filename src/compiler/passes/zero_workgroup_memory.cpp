#include <llvm/ADT/BitVector.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

/// What a value is in one invocation, where only the local id decides it; else null.
Constant* evaluate(Value* value, Dim3 size, std::uint32_t index, unsigned depth = 0) {
  auto* instruction = dyn_cast<Instruction>(value);
  if (instruction == nullptr) return dyn_cast<Constant>(value);
  if (op_of(value) == Op::LocalIndex) return ConstantInt::get(value->getType(), index);
  if (const CallInst* id = as_op(value, Op::LocalId)) {
    const Dim3 ids{index % size.x, index / size.x % size.y, index / size.x / size.y};
    return ConstantInt::get(value->getType(), ids[constant_operand(*id, 0)]);
  }
  constexpr unsigned kMaxDepth = 10;
  if (depth > kMaxDepth || !isa<BinaryOperator, CastInst, GetElementPtrInst>(instruction)) return nullptr;
  SmallVector<Constant*, 2> operands;
  for (Value* operand : instruction->operands()) {
    if (operands.emplace_back(evaluate(operand, size, index, depth + 1)) == nullptr) return nullptr;
  }
  return ConstantFoldInstOperands(instruction, operands, instruction->getDataLayout());
}

/// Whether the invocations have written all of a variable by some barrier, and read it only after that barrier.
bool is_filled_before_use(KernelForm& kernel, GlobalVariable& variable, const DominatorTree& dominators) {
  const std::optional<Dim3> size = kernel.program.interface.workgroup_size;
  // Each store is worked out for each invocation, and the CPU allows millions.
  constexpr std::uint64_t kMaxInvocations = 4096;
  if (!size || size->volume() > kMaxInvocations) return false;
  std::vector<StoreInst*> stores;
  Instruction* first_use = nullptr;
  for (Instruction& access : instructions(kernel.entry())) {
    const Use* pointer = pointer_operand(access);
    if (pointer == nullptr || (*pointer)->getType()->getPointerAddressSpace() != kWorkgroup) continue;
    Value* base = base_of(*pointer);
    if (base != &variable && isa<GlobalVariable>(base)) continue;
    if (auto* store = dyn_cast<StoreInst>(&access)) {
      stores.push_back(store);
    } else {
      first_use = first_use == nullptr ? &access : dominators.findNearestCommonDominator(first_use, &access);
    }
  }
  if (first_use == nullptr) return true;

  // Every invocation reaches a barrier, so every invocation has made the stores that dominate it.
  CallInst* last_barrier = nullptr;
  for (CallInst* barrier : calls_to(kernel.entry(), Op::Barrier)) {
    const bool orders =
        (constant_operand(*barrier, 0) & kWorkgroupMemory) != 0 && dominators.dominates(barrier, first_use);
    if (orders && (last_barrier == nullptr || dominators.dominates(last_barrier, barrier))) last_barrier = barrier;
  }
  if (last_barrier == nullptr) return false;

  const DataLayout& layout = variable.getDataLayout();
  BitVector written(variable.getValueType()->getArrayNumElements());
  for (StoreInst* store : stores) {
    if (!dominators.dominates(store, last_barrier)) continue;
    const std::uint64_t bytes = layout.getTypeStoreSize(getLoadStoreType(store));
    for (std::uint32_t index = 0; index < size->volume(); ++index) {
      Constant* place = evaluate(store->getPointerOperand(), *size, index);
      APInt offset(layout.getIndexSizeInBits(kWorkgroup), 0);
      if (place == nullptr || place->stripAndAccumulateConstantOffsets(layout, offset, true) != &variable) break;
      if (offset.ult(written.size()) && offset.getZExtValue() + bytes <= written.size())
        written.set(offset.getZExtValue(), offset.getZExtValue() + bytes);
    }
  }
  return written.all();
}

void clear(Instruction& before, GlobalVariable& variable, Value* index, Value* threads) {
  IRBuilder<> builder(&before);
  const std::uint64_t bytes = variable.getValueType()->getArrayNumElements();
  const auto* known = dyn_cast<ConstantInt>(threads);
  const bool wide = bytes % 16 == 0 && known != nullptr && bytes >= 16 * known->getZExtValue();
  const unsigned step = wide ? 16 : MinAlign(bytes, 4);
  llvm::Type* type =
      wide ? static_cast<llvm::Type*>(FixedVectorType::get(builder.getInt32Ty(), 4)) : builder.getIntNTy(8 * step);
  Value* count = builder.getInt32(bytes / step);

  Instruction* place = SplitBlockAndInsertIfThen(builder.CreateICmpULT(index, count), &before, false);
  if (known == nullptr || known->getZExtValue() < bytes / step) {
    BasicBlock* preheader = place->getParent();
    BasicBlock* loop = SplitBlock(preheader, place);
    BasicBlock* exit = SplitBlock(loop, place);
    loop->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(loop);
    PHINode* counter = builder.CreatePHI(builder.getInt32Ty(), 2);
    Value* next = builder.CreateAdd(counter, threads);
    place = builder.CreateCondBr(builder.CreateICmpULT(next, count), loop, exit);
    counter->addIncoming(index, preheader);
    counter->addIncoming(next, loop);
    index = counter;
  }
  builder.SetInsertPoint(place);
  Value* offset = builder.CreateZExt(builder.CreateMul(index, builder.getInt32(step)), builder.getInt64Ty());
  builder.CreateAlignedStore(Constant::getNullValue(type), builder.CreatePtrAdd(&variable, offset), Align(step));
}

std::vector<GlobalVariable*> zeroed_variables(KernelForm& kernel) {
  std::vector<GlobalVariable*> variables;
  for (GlobalVariable& variable : kernel.module->globals()) {
    if (variable.getAddressSpace() == kWorkgroup && variable.hasInitializer() &&
        variable.getInitializer()->isNullValue())
      variables.push_back(&variable);
  }
  return variables;
}

void leave_undefined(GlobalVariable& variable) { variable.setInitializer(UndefValue::get(variable.getValueType())); }

}  // namespace

void drop_unread_zeros(KernelForm& kernel) {
  const DominatorTree dominators(kernel.entry());
  for (GlobalVariable* variable : zeroed_variables(kernel)) {
    if (is_filled_before_use(kernel, *variable, dominators)) leave_undefined(*variable);
  }
}

void zero_workgroup_memory(KernelForm& kernel) {
  Function& entry = kernel.entry();
  drop_unread_zeros(kernel);
  const std::vector<GlobalVariable*> variables = zeroed_variables(kernel);
  if (variables.empty()) return;

  IRBuilder<> builder(&entry.front(), entry.front().getFirstNonPHIOrDbgOrAlloca());
  Value* index = emit(builder, Op::LocalIndex);
  Value* threads = builder.getInt32(1);
  for (unsigned axis = 0; axis < 3; ++axis) {
    const std::optional<Dim3> size = kernel.program.interface.workgroup_size;
    threads = builder.CreateMul(
        threads, size ? static_cast<Value*>(builder.getInt32((*size)[axis])) : emit_at(builder, Op::GroupSize, axis));
  }
  CallInst* barrier = emit_at(builder, Op::Barrier, kWorkgroupMemory);
  for (GlobalVariable* variable : variables) {
    clear(*barrier, *variable, index, threads);
    leave_undefined(*variable);
  }
}

}  // namespace lanewise::compiler
