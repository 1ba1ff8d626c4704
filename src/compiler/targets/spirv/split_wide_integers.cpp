// These come from `__int128`, from the high half of a 64-bit product, and from LLVM's closed forms for sums.
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Transforms/Utils/IntegerDivision.h>

#include "compiler/targets/spirv/steps.hpp"

namespace lanewise::compiler::spirv {
namespace {

using namespace llvm;

bool is_wide(const Value* value) {
  return value->getType()->isIntegerTy() && value->getType()->getIntegerBitWidth() > 64;
}

std::vector<Instruction*> wide_instructions(Function& entry) {
  std::vector<Instruction*> found;
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&entry)) {
    for (Instruction& step : *block) {
      if (is_wide(&step) || any_of(step.operand_values(), is_wide)) found.push_back(&step);
    }
  }
  return found;
}

/// The bits of `high` above the integer's width may hold anything.
struct Halves {
  Value* low;
  Value* high;
};

class Splitter : IRBuilder<> {
 public:
  using IRBuilder<>::IRBuilder;

  void run(ArrayRef<Instruction*> code) {
    for (Instruction* step : code) {
      SetInsertPoint(step);
      if (!is_wide(step)) {
        step->replaceAllUsesWith(narrow_result(*step));
      } else if (step->getType()->getIntegerBitWidth() <= 128) {
        halves_[step] = wide_result(*step);
      } else {
        refuse(*step, "Vulkan cannot compute with integers of over 128 bits");
      }
    }
    for (Instruction* step : code) {
      if (auto* phi = dyn_cast<PHINode>(step)) {
        for (BasicBlock* from : phi->blocks()) {
          const Halves value = get(phi->getIncomingValueForBlock(from));
          cast<PHINode>(get(phi).low)->addIncoming(value.low, from);
          cast<PHINode>(get(phi).high)->addIncoming(value.high, from);
        }
      }
    }
    for (Instruction* step : code) replace(*step, PoisonValue::get(step->getType()));
  }

 private:
  Halves get(Value* value) {
    if (halves_.contains(value)) return halves_[value];
    const APInt bits = isa<ConstantInt>(value) ? cast<ConstantInt>(value)->getValue().zextOrTrunc(128) : APInt(128, 0);
    return {getInt(bits.trunc(64)), getInt(bits.extractBits(64, 64))};
  }

  /// Any integer, as 128 bits.
  Halves extended(Value* value, bool is_signed) {
    if (!is_wide(value)) {
      Value* low = CreateIntCast(value, getInt64Ty(), is_signed);
      return {low, is_signed ? CreateAShr(low, 63) : getInt64(0)};
    }
    const auto [low, high] = get(value);
    llvm::Type* used = getIntNTy(value->getType()->getIntegerBitWidth() - 64);
    return {low, CreateIntCast(CreateTrunc(high, used), getInt64Ty(), is_signed)};
  }

  Halves choose(Value* condition, Halves a, Halves b) {
    return {CreateSelect(condition, a.low, b.low), CreateSelect(condition, a.high, b.high)};
  }

  Value* narrow_result(Instruction& step) {
    if (isa<TruncInst>(step)) return CreateTrunc(get(step.getOperand(0)).low, step.getType());
    const auto* compare = dyn_cast<ICmpInst>(&step);
    if (compare == nullptr) refuse_operation(step);
    const Halves a = extended(step.getOperand(0), compare->isSigned());
    const Halves b = extended(step.getOperand(1), compare->isSigned());
    return CreateSelect(CreateICmpEQ(a.high, b.high), CreateICmp(compare->getUnsignedPredicate(), a.low, b.low),
                        CreateICmp(compare->getPredicate(), a.high, b.high));
  }

  Halves wide_result(Instruction& step) {
    if (isa<PHINode>(step)) return {CreatePHI(getInt64Ty(), 2), CreatePHI(getInt64Ty(), 2)};
    if (isa<ZExtInst, SExtInst>(step)) return extended(step.getOperand(0), isa<SExtInst>(step));
    if (isa<TruncInst, FreezeInst>(step)) return get(step.getOperand(0));
    if (isa<SelectInst>(step)) return choose(step.getOperand(0), get(step.getOperand(1)), get(step.getOperand(2)));
    if (!isa<BinaryOperator>(step)) refuse_operation(step);

    const Instruction::BinaryOps operation = cast<BinaryOperator>(step).getOpcode();
    const Halves b = get(step.getOperand(1));
    if (step.isShift()) return shift(operation, extended(step.getOperand(0), operation == Instruction::AShr), b.low);
    const Halves a = get(step.getOperand(0));
    Value* low = CreateBinOp(operation, a.low, b.low);
    if (operation == Instruction::Mul) {
      return {low,
              CreateAdd(high_product(a.low, b.low), CreateAdd(CreateMul(a.low, b.high), CreateMul(a.high, b.low)))};
    }
    Value* high = CreateBinOp(operation, a.high, b.high);
    if (step.isBitwiseLogicOp()) return {low, high};
    Value* carry = operation == Instruction::Add ? CreateICmpULT(low, a.low) : CreateICmpULT(a.low, b.low);
    return {low, CreateBinOp(operation, high, CreateZExt(carry, getInt64Ty()))};
  }

  Value* high_product(Value* a, Value* b) {
    const auto lower = [&](Value* value) { return CreateAnd(value, UINT32_MAX); };
    const auto upper = [&](Value* value) { return CreateLShr(value, 32); };
    Value* first = CreateAdd(CreateMul(upper(a), lower(b)), upper(CreateMul(lower(a), lower(b))));
    Value* second = CreateAdd(CreateMul(lower(a), upper(b)), lower(first));
    return CreateAdd(CreateMul(upper(a), upper(b)), CreateAdd(upper(first), upper(second)));
  }

  Halves shift(Instruction::BinaryOps operation, Halves value, Value* count) {
    Value* within = CreateAnd(count, 63);
    Value* rest = CreateXor(within, 63);
    Value* is_short = CreateICmpULT(count, getInt64(64));
    if (operation == Instruction::Shl) {
      Value* low = CreateShl(value.low, within);
      Value* high = CreateOr(CreateShl(value.high, within), CreateLShr(CreateLShr(value.low, 1), rest));
      return choose(is_short, {low, high}, {getInt64(0), low});
    }
    Value* high = CreateBinOp(operation, value.high, within);
    Value* low = CreateOr(CreateLShr(value.low, within), CreateShl(CreateShl(value.high, 1), rest));
    Value* fill = operation == Instruction::AShr ? CreateAShr(value.high, 63) : getInt64(0);
    return choose(is_short, {low, high}, {high, fill});
  }

  [[noreturn]] static void refuse_operation(Instruction& step) {
    refuse(step, std::string("Vulkan has no '") + step.getOpcodeName() + "' for integers of over 64 bits");
  }

  DenseMap<Value*, Halves> halves_;
};

}  // namespace

void split_wide_integers(KernelForm& kernel) {
  Function& entry = kernel.entry();
  const std::vector<Instruction*> code = wide_instructions(entry);
  if (code.empty()) return;
  for (Instruction* step : code) {
    if (!step->isIntDivRem()) continue;
    const bool divides = step->getOpcode() == Instruction::UDiv || step->getOpcode() == Instruction::SDiv;
    (divides ? expandDivision : expandRemainder)(cast<BinaryOperator>(step));
  }
  // Long division counts leading zeros, and a checked operation gives its result in a pair.
  expand_intrinsics(kernel);
  run_llvm_passes(entry, "unreachableblockelim,instsimplify,dce");
  Splitter(entry.getContext()).run(wide_instructions(entry));
}

}  // namespace lanewise::compiler::spirv
