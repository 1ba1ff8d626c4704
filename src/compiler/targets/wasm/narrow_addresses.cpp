// The kernel form computes addresses in 64 bits, of which wasm32 uses only the low half.
#include <llvm/IR/Operator.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/prepare/prepare.hpp"
#include "compiler/targets/wasm/steps.hpp"

namespace lanewise::compiler::wasm {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

/// Arithmetic is followed only this far back.
constexpr unsigned kMaxDepth = 16;

class Narrower {
 public:
  explicit Narrower(Function& function) : function_(function), word_(llvm::Type::getInt32Ty(function.getContext())) {}

  void run() {
    for (Instruction* value : all_of_kind<Instruction>(function_)) {
      if (isa<LoadInst, StoreInst>(value)) rewrite(*pointer_operand(*value));
    }
    run_llvm_passes(function_, "early-cse");
    simd::remove_dead_code(function_);
  }

 private:
  /// An instruction's offset must not make the address wrap. It cannot if it is less than any address in use.
  void rewrite(Use& pointer) {
    IRBuilder<> builder(cast<Instruction>(pointer.getUser()));
    APInt offset(32, 0);
    Value* base = pointer->stripAndAccumulateConstantOffsets(function_.getDataLayout(), offset, true);
    if (isa<AllocaInst, llvm::Argument>(base) && offset.isNonNegative()) {
      pointer.set(builder.CreatePtrAdd(base, builder.getInt(offset), "", GEPNoWrapFlags::noUnsignedWrap()));
    } else if (!isa<AllocaInst>(getUnderlyingObject(base))) {
      const std::uint32_t held = offset.isNegative() ? 0 : offset.getZExtValue() % kLowestAddress;
      Value* rest = builder.CreateAdd(low_word(base, 0), builder.getInt(offset - held));
      pointer.set(builder.CreateIntToPtr(builder.CreateNUWAdd(rest, builder.getInt32(held)), pointer->getType()));
    }
  }

  /// The low 32 bits of an integer or a pointer, computed right after it.
  Value* low_word(Value* value, unsigned depth) {
    if (value->getType() == word_) return value;
    if (Value* known = words_.lookup(value)) return known;
    auto* instruction = dyn_cast<Instruction>(value);
    IRBuilder<> builder(function_.getContext());
    builder.SetInsertPoint(instruction != nullptr ? *instruction->getInsertionPointAfterDef()
                                                  : function_.getEntryBlock().getFirstInsertionPt());
    Value* word = instruction != nullptr && depth < kMaxDepth ? recompute(builder, *instruction, depth + 1) : nullptr;
    if (word == nullptr) {
      word = value->getType()->isPointerTy() ? builder.CreatePtrToInt(value, word_)
                                             : builder.CreateZExtOrTrunc(value, word_);
    }
    return words_[value] = word;
  }

  Value* recompute(IRBuilderBase& builder, Instruction& value, unsigned depth) {
    if (auto* step = dyn_cast<GEPOperator>(&value); step != nullptr && step->getNumIndices() == 1) {
      Value* base = low_word(step->getPointerOperand(), depth);
      const std::uint64_t stride = function_.getDataLayout().getTypeAllocSize(step->getSourceElementType());
      return builder.CreateAdd(base, builder.CreateMul(low_word(step->getOperand(1), depth), builder.getInt32(stride)));
    }
    if (isa<IntToPtrInst, ZExtInst, SExtInst>(value)) {
      Value* from = value.getOperand(0);
      return from->getType()->getIntegerBitWidth() >= 32 ? low_word(from, depth) : nullptr;
    }
    const bool keeps_to_low_bits =
        value.isBitwiseLogicOp() ||
        is_contained({Instruction::Add, Instruction::Sub, Instruction::Mul}, value.getOpcode()) ||
        match(&value, m_Shl(m_Value(), m_SpecificInt_ICMP(ICmpInst::ICMP_ULT, APInt(64, 32))));
    if (!keeps_to_low_bits || !value.getType()->isIntegerTy(64)) return nullptr;
    Value* left = low_word(value.getOperand(0), depth);
    return builder.CreateBinOp(cast<BinaryOperator>(value).getOpcode(), left, low_word(value.getOperand(1), depth));
  }

  Function& function_;
  llvm::Type* word_;
  DenseMap<Value*, Value*> words_;
};

/// The vectorizer uses a table's address only as a number.
void move_to_plain_memory(GlobalVariable& table) {
  auto* moved = new GlobalVariable(*table.getParent(), table.getValueType(), true, GlobalValue::PrivateLinkage,
                                   table.getInitializer());
  moved->setAlignment(table.getAlign());
  for (User* user : make_early_inc_range(table.users()))
    user->replaceAllUsesWith(ConstantExpr::getPtrToInt(moved, user->getType()));
  table.removeDeadConstantUsers();
  table.eraseFromParent();
}

}  // namespace

void narrow_addresses(KernelForm& kernel) {
  for (GlobalVariable* table : SmallVector<GlobalVariable*>(make_pointer_range(kernel.module->globals())))
    move_to_plain_memory(*table);
  for (Function& function : *kernel.module) {
    if (!function.isDeclaration()) Narrower(function).run();
  }
}

}  // namespace lanewise::compiler::wasm
