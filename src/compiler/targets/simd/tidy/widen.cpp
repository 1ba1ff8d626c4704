#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/tidy/tidy.hpp"

namespace lanewise::compiler::simd {

using namespace llvm;

namespace {

bool is_mask(const Value& value) { return value.getType()->isVectorTy() && value.getType()->isIntOrIntVectorTy(1); }

}  // namespace

void widen_masks(Function& function) {
  IRBuilder<> builder(function.getContext());
  DenseMap<Value*, Value*> wide;
  const auto widened = [&](Value* mask) {
    Value*& made = wide[mask];
    if (made != nullptr) return made;
    llvm::Type* type = mask->getType()->getWithNewBitWidth(32);
    if (auto* value = dyn_cast<Instruction>(mask)) builder.SetInsertPoint(value->getNextNode());
    return made = builder.CreateSExt(mask, type);
  };
  const std::vector<Instruction*> all = all_of_kind<Instruction>(function);
  SmallVector<PHINode*> phis;
  for (Instruction* value : all) {
    if (!isa<PHINode>(value) || !is_mask(*value)) continue;
    wide[value] = PHINode::Create(value->getType()->getWithNewBitWidth(32), 2, "", value->getIterator());
    phis.push_back(cast<PHINode>(value));
  }
  for (PHINode* phi : phis) {
    for (Use& from : phi->incoming_values()) {
      Value* incoming = widened(from);
      cast<PHINode>(wide[phi])->addIncoming(incoming, phi->getIncomingBlock(from));
    }
  }
  for (Instruction* user : all) {
    for (Use& operand : user->operands()) {
      auto* mask = dyn_cast<Instruction>(operand);
      if (isa<PHINode>(user) || mask == nullptr || !is_mask(*mask)) continue;
      if (mask->getParent() == user->getParent() && !isa<PHINode>(mask)) continue;
      Value* lanes = widened(mask);
      operand.set(IRBuilder<>(user).CreateIsNeg(lanes));
    }
  }
}

void widen_half_functions(Function& function) {
  for (IntrinsicInst* call : all_of_kind<IntrinsicInst>(function)) {
    const Intrinsic::ID id = call->getIntrinsicID();
    if (!call->getType()->getScalarType()->isHalfTy() || call->mayReadOrWriteMemory() || id == Intrinsic::fabs ||
        id == Intrinsic::copysign)
      continue;
    IRBuilder<> builder(call);
    llvm::Type* wide = call->getType()->getWithNewType(builder.getFloatTy());
    const ValueList operands(map_range(call->args(), [&](Value* operand) {
      return operand->getType() == call->getType() ? builder.CreateFPExt(operand, wide) : operand;
    }));
    replace(*call, builder.CreateFPTrunc(builder.CreateIntrinsic(wide, id, operands), call->getType()));
  }
}

}  // namespace lanewise::compiler::simd
