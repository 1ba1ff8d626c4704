#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <bit>

#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

constexpr std::uint64_t kWidest = 16;
constexpr std::uint64_t kMaxStraightPieces = 32;

/// The scalar that every field of `type` has, or null.
llvm::Type* only_scalar(llvm::Type* type) {
  if (type->subtypes().empty()) return type->isFloatingPointTy() || type->isIntegerTy(64) ? type : nullptr;
  llvm::Type* first = only_scalar(type->getContainedType(0));
  return all_of(type->subtypes(), [&](llvm::Type* part) { return only_scalar(part) == first; }) ? first : nullptr;
}

/// Copying a private struct of floats as floats spares every later pass the casts.
llvm::Type* preferred_scalar(MemIntrinsic& call) {
  for (Value* operand : call.args()) {
    auto* variable = operand->getType()->isPointerTy() ? dyn_cast<AllocaInst>(base_of(operand)) : nullptr;
    if (llvm::Type* scalar = variable != nullptr ? only_scalar(variable->getAllocatedType()) : nullptr) return scalar;
  }
  return llvm::Type::getInt32Ty(call.getContext());
}

class Expansion {
 public:
  explicit Expansion(MemIntrinsic& call)
      : call_(call), transfer_(dyn_cast<MemTransferInst>(&call)), scalar_(preferred_scalar(call)), builder_(&call) {
    // The alignment of a private variable says nothing about how wide the other side's accesses may be.
    std::uint64_t outer = 0;
    const auto limit = [&](Value* pointer, MaybeAlign align) {
      if (!isa<AllocaInst>(pointer)) outer = std::min(outer == 0 ? kWidest : outer, align.valueOrOne().value());
    };
    limit(call.getRawDest(), call.getDestAlign());
    if (transfer_ != nullptr) limit(transfer_->getRawSource(), transfer_->getSourceAlign());
    width_ = outer != 0 ? outer : std::min(kWidest, call.getDestAlign().valueOrOne().value());
    for (Value* operand : call.args()) {
      if (auto* variable = dyn_cast<AllocaInst>(operand))
        variable->setAlignment(std::max(variable->getAlign(), Align(width_)));
    }
  }

  void run() {
    auto* known = dyn_cast<ConstantInt>(call_.getLength());
    if (known != nullptr && known->getZExtValue() <= width_ * kMaxStraightPieces) {
      straight(known->getZExtValue());
    } else {
      loop(known != nullptr ? MinAlign(known->getZExtValue(), width_) : 1);
    }
    call_.eraseFromParent();
  }

 private:
  llvm::Type* type_of(std::uint64_t bytes) {
    llvm::Type* scalar = transfer_ != nullptr ? scalar_ : builder_.getInt32Ty();
    std::uint64_t each = scalar->getScalarSizeInBits() / 8;
    if (bytes < each || bytes / each > 4) {
      each = std::min<std::uint64_t>(bytes, 4);
      scalar = builder_.getIntNTy(8 * each);
    }
    return bytes == each ? scalar : FixedVectorType::get(scalar, bytes / each);
  }

  Value* read(Value* offset, std::uint64_t bytes) {
    llvm::Type* type = type_of(bytes);
    if (transfer_ != nullptr) {
      return builder_.CreateAlignedLoad(type, builder_.CreatePtrAdd(transfer_->getRawSource(), offset), Align(bytes),
                                        call_.isVolatile());
    }
    llvm::Type* word = type->getScalarType();
    Value* filled = builder_.CreateMul(builder_.CreateZExt(cast<MemSetInst>(call_).getValue(), word),
                                       builder_.getInt(APInt::getSplat(word->getIntegerBitWidth(), APInt(8, 1))));
    return type->isVectorTy() ? builder_.CreateVectorSplat(cast<FixedVectorType>(type)->getNumElements(), filled)
                              : filled;
  }

  void write(Value* offset, Value* value) {
    const Align align(value->getType()->getPrimitiveSizeInBits() / 8);
    builder_.CreateAlignedStore(value, builder_.CreatePtrAdd(call_.getRawDest(), offset), align, call_.isVolatile());
  }

  /// Every read comes before every write, so the two sides may overlap.
  void straight(std::uint64_t size) {
    SmallVector<std::pair<Value*, Value*>> pieces;
    for (std::uint64_t offset = 0; offset < size;) {
      const std::uint64_t bytes = std::min(width_, std::bit_floor(size - offset));
      pieces.emplace_back(builder_.getInt64(offset), read(builder_.getInt64(offset), bytes));
      offset += bytes;
    }
    for (const auto& [offset, value] : pieces) write(offset, value);
  }

  void loop(std::uint64_t step) {
    Value* length = builder_.CreateZExt(call_.getLength(), builder_.getInt64Ty());
    Value* backwards = builder_.getFalse();
    if (isa<MemMoveInst>(call_) && transfer_->getRawSource()->getType() == call_.getRawDest()->getType()) {
      backwards = builder_.CreateICmpULT(transfer_->getRawSource(), call_.getRawDest());
    }
    BasicBlock::iterator place = call_.getIterator();
    if (!isa<Constant>(length))
      place = SplitBlockAndInsertIfThen(builder_.CreateIsNotNull(length), place, false)->getIterator();
    builder_.SetInsertPoint(place);
    const auto [body, count] = SplitBlockAndInsertSimpleForLoop(builder_.CreateLShr(length, Log2_64(step)), place);
    builder_.SetInsertPoint(body);
    builder_.SetCurrentDebugLocation(call_.getDebugLoc());
    Value* offset = builder_.CreateShl(count, Log2_64(step));
    if (!isa<Constant>(backwards)) {
      offset = builder_.CreateSelect(
          backwards, builder_.CreateSub(builder_.CreateSub(length, builder_.getInt64(step)), offset), offset);
    }
    write(offset, read(offset, step));
  }

  MemIntrinsic& call_;
  MemTransferInst* transfer_;
  llvm::Type* scalar_;
  IRBuilder<> builder_;
  std::uint64_t width_ = 1;
};

}  // namespace

void expand_memory_intrinsic(MemIntrinsic& call) { Expansion(call).run(); }

void expand_memory_intrinsics(KernelForm& kernel) {
  for (MemIntrinsic* call : all_of_kind<MemIntrinsic>(kernel.entry())) expand_memory_intrinsic(*call);
}

}  // namespace lanewise::compiler
