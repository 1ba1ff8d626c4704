#include "compiler/targets/simd/prepare/access.hpp"

#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/prepare/scratch.hpp"

namespace lanewise::compiler::simd {

using namespace llvm;
using namespace llvm::PatternMatch;

std::optional<Access> Access::of(Instruction& instruction) {
  const Use* operand = pointer_operand(instruction);
  if (operand == nullptr || isa<GlobalVariable>(*operand)) return std::nullopt;
  Access access{.instruction = &instruction, .ok = ConstantInt::getTrue(instruction.getContext())};
  access.type =
      isa<LoadInst, StoreInst>(instruction) ? getLoadStoreType(&instruction) : instruction.getOperand(1)->getType();
  Value* pointer = *operand;
  if (const CallInst* guard = as_op(pointer, Op::Guard)) {
    pointer = guard->getArgOperand(0);
    access.ok = guard->getArgOperand(1);
    access.site = constant_operand(*guard, 2);
  }
  access.base = cast<IntToPtrInst>(pointer)->getOperand(0);
  Value* rest = nullptr;
  const APInt* offset = nullptr;
  if (match(access.base, m_Add(m_Value(rest), m_APInt(offset))) && offset->abs().ult(Scratch::kLimit / 2)) {
    access.base = rest;
    access.offset = offset->getSExtValue();
  }
  return access;
}

bool are_apart(const Instruction& access, const Instruction& other) {
  const MDNode* own = access.getMetadata(LLVMContext::MD_alias_scope);
  const MDNode* excluded = other.getMetadata(LLVMContext::MD_noalias);
  return own != nullptr && excluded != nullptr &&
         all_of(own->operands(), [&](const MDOperand& scope) { return is_contained(excluded->operands(), scope); });
}

bool counts_lanes(const Value* value) {
  return op_of(value) == Op::LocalIndex ||
         (op_of(value) == Op::LocalId && constant_operand(*cast<CallInst>(value), 0) == 0);
}

bool is_prefetch(const Value* value) { return match(value, m_Intrinsic<Intrinsic::prefetch>()); }

void emit_prefetch(IRBuilderBase& builder, Value* pointer) {
  constexpr std::uint32_t kRead = 0, kKeep = 3, kData = 1;
  builder.CreateIntrinsic(Intrinsic::prefetch, {pointer->getType()},
                          {pointer, builder.getInt32(kRead), builder.getInt32(kKeep), builder.getInt32(kData)});
}

Value* pointer_to(IRBuilderBase& builder, Value* base, std::int64_t offset) {
  auto* type = cast<IntegerType>(base->getType());
  if (offset != 0) base = builder.CreateAdd(base, ConstantInt::get(type, offset & type->getBitMask()));
  return builder.Insert(new IntToPtrInst(base, builder.getPtrTy(type->isIntegerTy(32) ? kWorkgroup : kBuffer)));
}

}  // namespace lanewise::compiler::simd
