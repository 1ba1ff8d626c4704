#include <llvm/IR/Operator.h>

#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {

using namespace llvm;

Use* pointer_operand(Instruction& instruction) {
  if (isa<StoreInst>(instruction)) return &instruction.getOperandUse(StoreInst::getPointerOperandIndex());
  return isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction) ? &instruction.getOperandUse(0) : nullptr;
}

Value* base_of(Value* pointer) {
  while (isa<GEPOperator, AddrSpaceCastOperator>(pointer) || op_of(pointer) == Op::Guard) {
    pointer = cast<User>(pointer)->getOperand(0);
  }
  return pointer;
}

std::optional<std::string> literal_at(Value* pointer) {
  auto* global = dyn_cast<GlobalVariable>(pointer->stripPointerCasts());
  if (global == nullptr || !global->isConstant() || !global->hasInitializer()) return std::nullopt;
  if (global->getInitializer()->isNullValue()) return "";
  auto* data = dyn_cast<ConstantDataArray>(global->getInitializer());
  if (data == nullptr || !data->isString()) return std::nullopt;
  return data->getAsString().take_until([](char byte) { return byte == 0; }).str();
}

}  // namespace lanewise::compiler
