// The kernel form computes addresses in 64 bits, of which wasm32 uses only the low half.
#include <llvm/Analysis/InstSimplifyFolder.h>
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

/// `base + constant`, modulo 2^32.
struct Sum {
  Value* base = nullptr;
  std::uint32_t constant = 0;
};

class Narrower {
 public:
  explicit Narrower(Function& function) : function_(function), word_(llvm::Type::getInt32Ty(function.getContext())) {}

  void run() {
    for (Instruction* value : all_of_kind<Instruction>(function_)) {
      if (isa<LoadInst, StoreInst>(value)) rewrite(*pointer_operand(*value));
      if (isa<TruncInst>(value) && value->getType()->isIntOrIntVectorTy(32)) {
        IRBuilder<> builder(value);
        value->replaceAllUsesWith(whole(builder, value->getOperand(0), 0));
      }
    }
    simd::remove_dead_code(function_);
    run_llvm_passes(function_, "early-cse");
  }

 private:
  /// An instruction's offset must not make the address wrap. It cannot if it is less than any address in use.
  void rewrite(Use& pointer) {
    if (isa<AllocaInst>(getUnderlyingObject(pointer))) return;
    IRBuilder<> builder(cast<Instruction>(pointer.getUser()));
    const Sum sum = low_word(pointer, 0);
    const std::uint32_t held = sum.constant % kLowestAddress;
    Value* rest = builder.CreateIntToPtr(joined(builder, {sum.base, sum.constant - held}), pointer->getType());
    pointer.set(builder.CreatePtrAdd(rest, builder.getInt32(held), "", GEPNoWrapFlags::noUnsignedWrap()));
  }

  static Value* joined(IRBuilderBase& builder, Sum sum) {
    return sum.constant == 0 ? sum.base
                             : builder.CreateAdd(sum.base, ConstantInt::get(sum.base->getType(), sum.constant));
  }

  Value* whole(IRBuilderBase& builder, Value* value, unsigned depth) { return joined(builder, low_word(value, depth)); }

  /// The low 32 bits of an integer or a pointer. The base is computed right after the value.
  Sum low_word(Value* value, unsigned depth) {
    llvm::Type* type = value->getType()->getWithNewType(word_);
    if (const APInt* number = nullptr; match(value, m_APInt(number)))
      return {Constant::getNullValue(type), static_cast<std::uint32_t>(number->sextOrTrunc(32).getZExtValue())};
    if (const auto known = sums_.find(value); known != sums_.end()) return known->second;
    auto* instruction = dyn_cast<Instruction>(value);
    IRBuilder<InstSimplifyFolder> builder(function_.getContext(), InstSimplifyFolder(function_.getDataLayout()));
    builder.SetInsertPoint(instruction != nullptr ? *instruction->getInsertionPointAfterDef()
                                                  : function_.getEntryBlock().getFirstInsertionPt());
    Sum sum = instruction != nullptr && depth < kMaxDepth ? recompute(builder, *instruction, depth + 1) : Sum();
    if (sum.base == nullptr) {
      sum.base = value->getType()->isPointerTy() ? builder.CreatePtrToInt(value, type)
                                                 : builder.CreateSExtOrTrunc(value, type);
    }
    return sums_[value] = sum;
  }

  static Sum add(IRBuilderBase& builder, Sum a, Sum b) {
    return {builder.CreateAdd(a.base, b.base), a.constant + b.constant};
  }

  static Sum scale(IRBuilderBase& builder, Sum sum, std::uint32_t factor) {
    return {builder.CreateMul(sum.base, ConstantInt::get(sum.base->getType(), factor)), sum.constant * factor};
  }

  /// Has no base where the instruction's high bits affect its low ones.
  Sum recompute(IRBuilderBase& builder, Instruction& value, unsigned depth) {
    const auto operand = [&](unsigned index) { return low_word(value.getOperand(index), depth); };
    if (auto* step = dyn_cast<GEPOperator>(&value); step != nullptr && step->getNumIndices() == 1) {
      const Sum base = operand(0);
      const std::uint64_t stride = function_.getDataLayout().getTypeAllocSize(step->getSourceElementType());
      return add(builder, base, scale(builder, operand(1), stride));
    }
    if (isa<IntToPtrInst, ZExtInst, SExtInst, TruncInst>(value))
      return value.getOperand(0)->getType()->getScalarSizeInBits() >= 32 && !is_narrow(value) ? operand(0) : Sum();
    if (!value.getType()->isIntOrIntVectorTy() || is_narrow(value)) return {};
    if (value.getOpcode() == Instruction::Add) {
      const Sum left = operand(0);
      return add(builder, left, operand(1));
    }
    const APInt* number = nullptr;
    if (match(&value, m_Mul(m_Value(), m_APInt(number))))
      return scale(builder, operand(0), number->trunc(32).getZExtValue());
    if (match(&value, m_Shl(m_Value(), m_APInt(number))) && number->ult(32))
      return scale(builder, operand(0), 1U << number->getZExtValue());
    return value.getType()->isIntOrIntVectorTy(32) ? Sum() : Sum{in_words(builder, value, depth)};
  }

  static bool is_narrow(const Value& value) {
    return value.getType()->isIntOrIntVectorTy() && value.getType()->getScalarSizeInBits() < 32;
  }

  /// Null where that would give other bits.
  Value* in_words(IRBuilderBase& builder, Instruction& value, unsigned depth) {
    const bool is_select = isa<SelectInst>(value);
    if (!is_select && !value.isBitwiseLogicOp() &&
        !is_contained({Instruction::Sub, Instruction::Mul}, value.getOpcode()))
      return nullptr;
    Value* left = whole(builder, value.getOperand(is_select ? 1 : 0), depth);
    Value* right = whole(builder, value.getOperand(is_select ? 2 : 1), depth);
    return is_select ? builder.CreateSelect(value.getOperand(0), left, right)
                     : builder.CreateBinOp(cast<BinaryOperator>(value).getOpcode(), left, right);
  }

  Function& function_;
  llvm::Type* word_;
  DenseMap<Value*, Sum> sums_;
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
