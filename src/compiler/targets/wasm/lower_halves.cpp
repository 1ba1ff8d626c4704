#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/native/half_conversions.hpp"
#include "compiler/targets/wasm/steps.hpp"

namespace lanewise::compiler::wasm {
namespace {

using namespace llvm;

bool is_half(const Value* value) { return value->getType()->getScalarType()->isHalfTy(); }

bool touches_half(const Instruction& value) { return is_half(&value) || any_of(value.operand_values(), is_half); }

llvm::Type* with_element(const Value& value, llvm::Type* element) { return value.getType()->getWithNewType(element); }

/// A loop round an exchange of the bits.
void expand_atomic(AtomicRMWInst& update) {
  BasicBlock* before = update.getParent();
  BasicBlock* loop = SplitBlock(before, &update);
  BasicBlock* after = SplitBlock(loop, &update);
  loop->getTerminator()->eraseFromParent();
  IRBuilder<> builder(loop);
  PHINode* guess = builder.CreatePHI(builder.getInt16Ty(), 2);
  Value* old = builder.CreateBitCast(guess, update.getType());
  Value* wanted = buildAtomicRMWValue(update.getOperation(), builder, old, update.getValOperand());
  Value* swap =
      builder.CreateAtomicCmpXchg(update.getPointerOperand(), guess, builder.CreateBitCast(wanted, guess->getType()),
                                  update.getAlign(), AtomicOrdering::Monotonic, AtomicOrdering::Monotonic);
  guess->addIncoming(builder.getInt16(0), before);
  guess->addIncoming(builder.CreateExtractValue(swap, 0), loop);
  builder.CreateCondBr(builder.CreateExtractValue(swap, 1), after, loop);
  replace(update, old);
}

/// For an instruction that only moves values.
void move_as_bits(Instruction& value) {
  IRBuilder<> builder(&value);
  auto* phi = dyn_cast<PHINode>(&value);
  for (Use& operand : value.operands()) {
    if (!is_half(operand)) continue;
    if (phi != nullptr) builder.SetInsertPoint(phi->getIncomingBlock(operand)->getTerminator());
    Value* bits = builder.CreateBitCast(operand, with_element(*operand, builder.getInt16Ty()));
    phi != nullptr ? phi->setIncomingValueForBlock(phi->getIncomingBlock(operand), bits) : operand.set(bits);
  }
  if (!is_half(&value)) return;
  Instruction* back =
      new BitCastInst(PoisonValue::get(value.getType()), value.getType(), "", *value.getInsertionPointAfterDef());
  value.replaceAllUsesWith(back);
  if (isa<FPMathOperator>(value)) value.copyFastMathFlags(FastMathFlags());
  value.mutateType(with_element(value, builder.getInt16Ty()));
  back->setOperand(0, &value);
}

/// An f32 has over twice the digits, so rounding twice gives what rounding once would.
void compute_as_float(Instruction& value) {
  IRBuilder<> builder(&value);
  auto* call = dyn_cast<IntrinsicInst>(&value);
  SmallVector<Value*, 3> operands;
  for (Value* operand : call != nullptr ? call->args() : value.operands())
    operands.push_back(is_half(operand) ? simd::widen_half(builder, operand) : operand);
  llvm::Type* type = is_half(&value) ? with_element(value, builder.getFloatTy()) : value.getType();
  Value* result = nullptr;
  if (call != nullptr) {
    result = builder.CreateIntrinsic(type, call->getIntrinsicID(), operands);
  } else if (isa<CastInst>(value)) {
    result = builder.CreateCast(cast<CastInst>(value).getOpcode(), operands[0], type);
  } else if (auto* test = dyn_cast<FCmpInst>(&value)) {
    result = builder.CreateFCmp(test->getPredicate(), operands[0], operands[1]);
  } else {
    result = builder.CreateNAryOp(value.getOpcode(), operands);
  }
  replace(value, is_half(&value) ? simd::narrow_to_half(builder, result) : result);
}

}  // namespace

void lower_halves(KernelForm& kernel) {
  for (Function& function : *kernel.module) {
    if (none_of(instructions(function), touches_half)) continue;
    for (AtomicRMWInst* update : all_of_kind<AtomicRMWInst>(function)) {
      if (is_half(update)) expand_atomic(*update);
    }
    for (Instruction* value : all_of_kind<Instruction>(function)) {
      if (!touches_half(*value) || isa<BitCastInst>(value)) continue;
      const bool computes = isa<CallInst, CastInst, FCmpInst, BinaryOperator, UnaryOperator>(value);
      computes ? compute_as_float(*value) : move_as_bits(*value);
    }
    // This folds each cast to f16 with the cast back.
    run_llvm_passes(function, "instsimplify,adce");
  }
}

}  // namespace lanewise::compiler::wasm
