// LLVM's scalarizer leaves casts to scalars, reductions and volatile accesses whole, and knows nothing of guards.
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/prepare/prepare.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

using Parts = SmallVector<Value*, 4>;

bool is_vector(const Value* value) { return value->getType()->isVectorTy(); }

unsigned length_of(llvm::Type* type) { return type->isVectorTy() ? cast<FixedVectorType>(type)->getNumElements() : 1; }

class Scalarizer {
 public:
  explicit Scalarizer(Function& function) : function_(function), builder_(function.getContext()) {}

  void run() {
    SmallVector<Instruction*> old;
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function_)) {
      for (Instruction& whole : make_early_inc_range(*block)) {
        if (!is_vector(&whole) && none_of(whole.operands(), is_vector)) continue;
        builder_.SetInsertPoint(&whole);
        Parts parts = split(whole);
        if (!is_vector(&whole) && !whole.use_empty()) whole.replaceAllUsesWith(parts[0]);
        parts_[&whole] = std::move(parts);
        old.push_back(&whole);
      }
    }
    for (Instruction* whole : old) {
      auto* phi = dyn_cast<PHINode>(whole);
      if (phi == nullptr) continue;
      for (unsigned i = 0; i < length_of(phi->getType()); ++i) {
        for (Use& from : phi->incoming_values())
          cast<PHINode>(part(phi, i))->addIncoming(part(from, i), phi->getIncomingBlock(from));
      }
    }
    for (Instruction* whole : old) whole->dropAllReferences();
    for (Instruction* whole : old) whole->eraseFromParent();
  }

 private:
  /// A scalar is each of its own parts.
  Value* part(Value* value, unsigned index) {
    if (!is_vector(value)) return value;
    auto* constant = dyn_cast<Constant>(value);
    return constant != nullptr ? constant->getAggregateElement(index) : parts_[value][index];
  }

  Parts split(Instruction& whole) {
    if (isa<BitCastInst>(whole) && length_of(whole.getType()) != length_of(whole.getOperand(0)->getType()))
      return regroup(whole.getOperand(0), whole.getType());
    if (isa<ExtractElementInst>(whole)) return {extract(whole.getOperand(0), whole.getOperand(1))};
    if (isa<IntrinsicInst>(whole) && !is_vector(&whole)) return {reduce(cast<IntrinsicInst>(whole))};
    Parts parts;
    const unsigned length = length_of(isa<StoreInst>(whole) ? getLoadStoreType(&whole) : whole.getType());
    for (unsigned i = 0; i < length; ++i) parts.push_back(split_part(whole, i));
    return parts;
  }

  Value* split_part(Instruction& whole, unsigned index) {
    llvm::Type* type = whole.getType()->getScalarType();
    if (isa<PHINode>(whole)) return builder_.CreatePHI(type, whole.getNumOperands());
    if (auto* shuffle = dyn_cast<ShuffleVectorInst>(&whole)) {
      const int from = shuffle->getMaskValue(index);
      const auto length = static_cast<int>(length_of(whole.getOperand(0)->getType()));
      return from < 0 ? UndefValue::get(type) : part(whole.getOperand(from / length), from % length);
    }
    if (isa<InsertElementInst>(whole))
      return select_at(whole.getOperand(2), index, whole.getOperand(1), part(whole.getOperand(0), index));
    if (auto* call = dyn_cast<IntrinsicInst>(&whole)) {
      const Parts operands(map_range(call->args(), [&](Value* operand) { return part(operand, index); }));
      return builder_.CreateIntrinsic(type, call->getIntrinsicID(), operands,
                                      isa<FPMathOperator>(call) ? call : nullptr);
    }
    Instruction* copy = whole.clone();
    copy->mutateType(type);
    for (Use& operand : copy->operands()) operand.set(part(operand, index));
    if (isa<LoadInst, StoreInst>(copy)) {
      const std::uint64_t offset = index * (getLoadStoreType(copy)->getScalarSizeInBits() / 8);
      Use& pointer = *pointer_operand(*copy);
      pointer.set(moved(pointer, offset));
      setLoadStoreAlignment(copy, commonAlignment(getLoadStoreAlignment(copy), offset));
    }
    return builder_.Insert(copy);
  }

  Value* moved(Value* pointer, std::uint64_t offset) {
    const CallInst* guard = as_op(pointer, Op::Guard);
    if (guard == nullptr) return builder_.CreatePtrAdd(pointer, builder_.getInt64(offset));
    return emit(builder_, Op::Guard, {moved(guard->getOperand(0), offset), guard->getOperand(1), guard->getOperand(2)});
  }

  Value* select_at(Value* index, unsigned at, Value* there, Value* elsewhere) {
    if (auto* known = dyn_cast<ConstantInt>(index)) return known->equalsInt(at) ? there : elsewhere;
    return builder_.CreateSelect(builder_.CreateICmpEQ(index, ConstantInt::get(index->getType(), at)), there,
                                 elsewhere);
  }

  Value* extract(Value* vector, Value* index) {
    Value* result = part(vector, 0);
    for (unsigned i = 1; i < length_of(vector->getType()); ++i) result = select_at(index, i, part(vector, i), result);
    return result;
  }

  /// The same bits, as parts of another size.
  Parts regroup(Value* value, llvm::Type* type) {
    const unsigned from = value->getType()->getScalarSizeInBits();
    const unsigned to = type->getScalarSizeInBits();
    Parts parts;
    for (unsigned start = 0; start < to * length_of(type); start += to) {
      Value* sum = nullptr;
      for (unsigned source = start / from * from; source < start + to; source += from) {
        Value* bits = part(value, source / from);
        if (isa<UndefValue>(bits)) bits = Constant::getNullValue(bits->getType());
        bits = builder_.CreateBitCast(bits, builder_.getIntNTy(from));
        if (source < start) bits = builder_.CreateLShr(bits, start - source);
        bits = builder_.CreateZExtOrTrunc(bits, builder_.getIntNTy(to));
        if (source > start) bits = builder_.CreateShl(bits, source - start);
        sum = sum == nullptr ? bits : builder_.CreateOr(sum, bits);
      }
      parts.push_back(builder_.CreateBitCast(sum, type->getScalarType()));
    }
    return parts;
  }

  Value* reduce(IntrinsicInst& call) {
    const Intrinsic::ID id = call.getIntrinsicID();
    const auto opcode = static_cast<Instruction::BinaryOps>(getArithmeticReductionInstruction(id));
    Value* result = nullptr;
    for (Value* operand : call.args()) {
      for (unsigned i = 0; i < length_of(operand->getType()); ++i) {
        Value* next = part(operand, i);
        result = result == nullptr ? next
                 : Instruction::isBinaryOp(opcode)
                     ? builder_.CreateBinOp(opcode, result, next)
                     : builder_.CreateBinaryIntrinsic(getMinMaxReductionIntrinsicOp(id), result, next);
      }
    }
    return result;
  }

  Function& function_;
  IRBuilder<> builder_;
  DenseMap<Value*, Parts> parts_;
};

}  // namespace

void scalarize(KernelForm& kernel) {
  Scalarizer(kernel.entry()).run();
  remove_dead_code(kernel.entry());
}

}  // namespace lanewise::compiler::simd
