#include <llvm/ADT/MapVector.h>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/native/native.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

constexpr std::size_t kMaxPooled = 1000;

/// Whether an instruction would read its constant from memory anyway. A shift, say, or a division would not.
bool reads_constants(const Instruction& user) {
  constexpr std::array kReaders{Instruction::Add, Instruction::FAdd, Instruction::FSub, Instruction::FMul};
  return isa<CmpInst, SelectInst, StoreInst>(user) || is_contained(kReaders, user.getOpcode()) ||
         (isa<CallInst>(user) && cast<CallInst>(user).getIntrinsicID() == Intrinsic::fma);
}

}  // namespace

void name_constants(KernelForm& kernel) {
  MapVector<Constant*, SmallVector<Use*, 1>> uses;
  for (Function& function : *kernel.module) {
    for (Instruction* user : all_of_kind<Instruction>(function)) {
      for (Use& operand : user->operands()) {
        if (isa<ConstantDataVector>(operand) && reads_constants(*user))
          uses[cast<Constant>(operand)].push_back(&operand);
      }
    }
  }
  if (uses.size() <= kMaxPooled) return;
  for (const auto& [constant, own] : uses) {
    GlobalVariable* variable =
        std::make_unique<GlobalVariable>(constant->getType(), true, GlobalValue::PrivateLinkage, constant).release();
    kernel.module->insertGlobalVariable(variable);
    for (Use* use : own)
      use->set(IRBuilder<>(cast<Instruction>(use->getUser())).CreateLoad(constant->getType(), variable));
  }
}

}  // namespace lanewise::compiler::simd
