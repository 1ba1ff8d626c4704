#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Operator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Support/KnownBits.h>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/prepare/access.hpp"
#include "compiler/targets/simd/prepare/prepare.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

constexpr std::uint64_t kWidestAccess = 8;
/// Index arithmetic is taken apart only this deep.
constexpr unsigned kMaxDepth = 12;

/// An integer with its constant part kept outside, so that neighbouring accesses show the same `base`.
struct Sum {
  /// May be null.
  Value* base = nullptr;
  std::uint64_t constant = 0;
};

std::uint64_t bytes_of(Instruction& access) {
  return access.getDataLayout().getTypeStoreSize(getLoadStoreType(&access));
}

class Lowering {
 public:
  Lowering(KernelForm& kernel, Scratch& scratch)
      : kernel_(kernel), entry_(kernel.entry()), scratch_(scratch), builder_(*kernel.context) {}

  void run(bool takes_turns) {
    SmallVector<Constant*> globals(make_pointer_range(kernel_.module->globals()));
    convertUsersOfConstantsToInstructions(globals, &entry_);
    SmallVector<Instruction*> old;
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&entry_))
      append_range(old, make_pointer_range(*block));
    place_workgroup_variables();
    place_private_variables(takes_turns);
    for (Instruction* value : old) lower(*value);
    for (auto [phi, number] : phis_) {
      for (Use& from : phi->incoming_values()) {
        builder_.SetInsertPoint(phi->getIncomingBlock(from)->getTerminator());
        const int seen = number->getBasicBlockIndex(builder_.GetInsertBlock());
        number->addIncoming(seen >= 0 ? number->getIncomingValue(seen) : whole(from), builder_.GetInsertBlock());
      }
    }
    for (auto [retired, value] : retired_) {
      if (value != nullptr) retired->replaceAllUsesWith(value);
    }
    for (Instruction* retired : make_first_range(retired_)) retired->eraseFromParent();
  }

 private:
  IntegerType* number_type(Value* pointer) {
    const unsigned space = pointer->getType()->getPointerAddressSpace();
    return builder_.getIntNTy(space == kPrivate || space == kWorkgroup ? 32 : 64);
  }

  Constant* number(llvm::Type* type, std::uint64_t value) {
    return ConstantInt::get(type, value & cast<IntegerType>(type)->getBitMask());
  }

  void place_workgroup_variables() {
    scratch_.start_zeroed();
    for (const bool zeroed : {true, false}) {
      for (GlobalVariable& variable : kernel_.module->globals()) {
        if (variable.getAddressSpace() != kWorkgroup || variable.isDeclaration() ||
            variable.getInitializer()->isNullValue() != zeroed)
          continue;
        addresses_[&variable].constant = scratch_.add_variable(variable);
      }
      if (zeroed) scratch_.end_zeroed();
    }
  }

  /// A gang's private memory is interleaved, so that its lanes' copies of one element make a vector. The unit for a
  /// variable is its narrowest access.
  void place_private_variables(bool takes_turns) {
    std::uint64_t bytes = 0;
    for (AllocaInst* variable : all_of_kind<AllocaInst>(entry_)) {
      addresses_[variable].constant = bytes;
      bytes += alignTo(*variable->getAllocationSize(entry_.getDataLayout()), kWidestAccess);
    }
    for (Instruction& access : instructions(entry_)) {
      if (!isa<LoadInst, StoreInst>(access) || getLoadStoreAddressSpace(&access) != kPrivate) continue;
      Value* root = base_of(getLoadStorePointerOperand(&access));
      roots_are_mixed_ |= !isa<AllocaInst>(root);
      const std::uint64_t unit = MinAlign(bytes_of(access), getLoadStoreAlignment(&access).value());
      for (Value* key : {root, static_cast<Value*>(nullptr)})
        units_[key] = std::min(unit, units_.lookup_or(key, kWidestAccess));
    }

    builder_.SetInsertPoint(entry_.getEntryBlock().getFirstInsertionPt());
    Value* index = emit(builder_, Op::LocalIndex);
    if (takes_turns) {
      frame_.base = scratch_.gang_start(builder_, scratch_.add_per_thread(bytes), index);
    } else {
      frame_.constant = scratch_.add_fixed(bytes * scratch_.width());
    }
    lane_ = builder_.CreateAnd(index, scratch_.width() - 1);
  }

  Sum add(Sum a, Sum b) {
    return {a.base == nullptr   ? b.base
            : b.base == nullptr ? a.base
                                : builder_.CreateAdd(a.base, b.base),
            a.constant + b.constant};
  }

  Sum scale(Sum sum, std::uint64_t factor) {
    if (sum.base != nullptr && factor != 1)
      sum.base = builder_.CreateMul(sum.base, number(sum.base->getType(), factor));
    return {sum.base, sum.constant * factor};
  }

  /// `value`, sign-extended or truncated to `type`.
  Sum split(Value* value, IntegerType* type, unsigned depth = 0) {
    const unsigned bits = value->getType()->getIntegerBitWidth();
    const APInt* constant = nullptr;
    Value* left = nullptr;
    Value* right = nullptr;
    if (match(value, m_APInt(constant))) return {nullptr, constant->sextOrTrunc(64).getZExtValue()};
    if (bits < type->getBitWidth() || bits > 64 || depth++ == kMaxDepth)
      return {builder_.CreateSExtOrTrunc(value, type)};
    if (match(value, m_Add(m_Value(left), m_Value(right)))) {
      const Sum first = split(left, type, depth);
      return add(first, split(right, type, depth));
    }
    if (match(value, m_Mul(m_Value(left), m_APInt(constant))))
      return scale(split(left, type, depth), constant->getZExtValue());
    if (match(value, m_Shl(m_Value(left), m_APInt(constant))) && constant->ult(bits))
      return scale(split(left, type, depth), 1ULL << constant->getZExtValue());
    if (!match(value, m_ZExtOrSExt(m_Value(left)))) return {builder_.CreateTrunc(value, type)};
    if (left->getType()->getIntegerBitWidth() >= type->getBitWidth()) return split(left, type, depth);

    const auto extend = [&](Value* narrow) {
      return builder_.CreateCast(cast<CastInst>(value)->getOpcode(), narrow, type);
    };
    // A constant that only fills zero bits carries nothing, so it can be added after the extension.
    if (match(left, m_Add(m_Value(right), m_APInt(constant))) && constant->isNonNegative() &&
        constant->getActiveBits() <= computeKnownBits(right, entry_.getDataLayout()).countMinTrailingZeros())
      return {extend(right), constant->getZExtValue()};
    return {extend(left)};
  }

  Sum address(Value* pointer) {
    if (const auto found = addresses_.find(pointer); found != addresses_.end()) return found->second;
    if (pointer->getName() == kDynamicSharedName) return {nullptr, scratch_.fixed_end()};
    if (isa<UndefValue, ConstantPointerNull>(pointer)) return {};
    return {ConstantExpr::getPtrToInt(cast<Constant>(pointer), number_type(pointer))};
  }

  Value* whole(Value* pointer) {
    const Sum sum = address(pointer);
    Constant* constant = number(number_type(pointer), sum.constant);
    return sum.base == nullptr ? constant : sum.constant == 0 ? sum.base : builder_.CreateAdd(sum.base, constant);
  }

  Sum derive(Instruction& pointer) {
    IntegerType* type = number_type(&pointer);
    if (auto* step = dyn_cast<GEPOperator>(&pointer)) {
      SmallMapVector<Value*, APInt, 4> terms;
      APInt constant(64, 0);
      step->collectOffset(entry_.getDataLayout(), 64, terms, constant);
      Sum sum = add(address(step->getPointerOperand()), {nullptr, constant.getZExtValue()});
      for (const auto& [index, factor] : terms) sum = add(sum, scale(split(index, type), factor.getZExtValue()));
      return sum;
    }
    if (auto* phi = dyn_cast<PHINode>(&pointer)) return {phis_.emplace_back(phi, builder_.CreatePHI(type, 2)).second};
    if (isa<SelectInst>(pointer)) {
      Value* if_true = whole(pointer.getOperand(1));
      return {builder_.CreateSelect(pointer.getOperand(0), if_true, whole(pointer.getOperand(2)))};
    }
    if (isa<IntToPtrInst>(pointer)) return {builder_.CreateZExtOrTrunc(pointer.getOperand(0), type)};
    if (op_of(&pointer) == Op::Argument) return {emit(builder_, Op::Argument, {pointer.getOperand(0)}, type)};
    return address(isa<AllocaInst>(pointer) ? &pointer : pointer.getOperand(0));
  }

  void lower(Instruction& value) {
    builder_.SetInsertPoint(&value);
    if (value.getType()->isPointerTy()) {
      const Sum sum = derive(value);
      addresses_[&value] = sum;
    } else if (isa<LoadInst, StoreInst>(value)) {
      lower_in_pieces(value);
    } else if (Use* pointer = pointer_operand(value)) {
      pointer->set(lowered_pointer(*pointer, 0));
    } else if (isa<PtrToIntInst, PtrToAddrInst>(value)) {
      retired_.emplace_back(&value, builder_.CreateZExtOrTrunc(whole(value.getOperand(0)), value.getType()));
    } else if (isa<ICmpInst>(value) && value.getOperand(0)->getType()->isPointerTy()) {
      for (Use& operand : value.operands()) operand.set(whole(operand));
    }
  }

  std::uint64_t unit_of(Value* pointer) {
    if (pointer->getType()->getPointerAddressSpace() != kPrivate) return kWidestAccess;
    return units_.lookup(roots_are_mixed_ ? nullptr : base_of(pointer));
  }

  Value* lowered_pointer(Value* pointer, std::uint64_t offset) {
    Sum sum = add(address(pointer), {nullptr, offset});
    if (pointer->getType()->getPointerAddressSpace() == kPrivate) {
      const Sum own = add(frame_, scale({lane_}, unit_of(pointer)));
      sum = add(own, scale(sum, scratch_.width()));
    }
    Value* base = sum.base != nullptr ? sum.base : number(number_type(pointer), 0);
    Value* lowered = pointer_to(builder_, base, static_cast<std::int64_t>(sum.constant));
    const CallInst* guard = as_op(pointer, Op::Guard);
    return guard == nullptr ? lowered
                            : emit(builder_, Op::Guard, {lowered, guard->getOperand(1), guard->getOperand(2)});
  }

  /// Splits an access that is wider than its memory's unit, or has no natural size.
  void lower_in_pieces(Instruction& access) {
    Use& pointer = *pointer_operand(access);
    llvm::Type* type = getLoadStoreType(&access);
    const std::uint64_t bytes = bytes_of(access);
    const std::uint64_t unit = MinAlign(bytes, unit_of(pointer));
    if (8 * unit == type->getScalarSizeInBits()) return pointer.set(lowered_pointer(pointer, 0));

    IntegerType* exact = builder_.getIntNTy(type->getScalarSizeInBits());
    IntegerType* wide = builder_.getIntNTy(8 * bytes);
    IntegerType* piece = builder_.getIntNTy(8 * unit);
    const bool loads = isa<LoadInst>(access);
    Value* bits = loads ? ConstantInt::get(wide, 0)
                        : builder_.CreateZExt(builder_.CreateBitCast(access.getOperand(0), exact), wide);
    for (std::uint64_t offset = 0; offset < bytes; offset += unit) {
      Value* place = lowered_pointer(pointer, offset);
      if (loads) {
        Value* part = builder_.CreateZExt(builder_.CreateLoad(piece, place, access.isVolatile()), wide);
        bits = builder_.CreateOr(builder_.CreateShl(part, 8 * offset), bits);
      } else {
        builder_.CreateStore(builder_.CreateTrunc(builder_.CreateLShr(bits, 8 * offset), piece), place,
                             access.isVolatile());
      }
    }
    retired_.emplace_back(&access, loads ? builder_.CreateBitCast(builder_.CreateTrunc(bits, exact), type) : nullptr);
  }

  KernelForm& kernel_;
  Function& entry_;
  Scratch& scratch_;
  IRBuilder<> builder_;
  /// For private memory, the offset in one invocation's own frame.
  DenseMap<Value*, Sum> addresses_;
  SmallVector<std::pair<PHINode*, PHINode*>> phis_;
  /// These go last, because `addresses_` may still name them.
  SmallVector<std::pair<Instruction*, WeakTrackingVH>> retired_;
  Sum frame_;
  Value* lane_ = nullptr;
  /// By private variable; the null key has the smallest, which serves all where an access may reach several.
  DenseMap<Value*, std::uint64_t> units_;
  bool roots_are_mixed_ = false;
};

}  // namespace

void lower_addresses(KernelForm& kernel, Scratch& scratch, bool takes_turns) {
  Lowering(kernel, scratch).run(takes_turns);
  remove_dead_code(kernel.entry());
  merge_arithmetic(kernel.entry());
}

}  // namespace lanewise::compiler::simd
