// LLVM would keep a mask of eight lanes as 16-bit elements, packing it after each comparison and unpacking it before
// each select. Here every vector becomes groups of four lanes, and a mask stays as the words that a comparison gives.
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsWebAssembly.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/prepare/prepare.hpp"
#include "compiler/targets/wasm/steps.hpp"

namespace lanewise::compiler::wasm {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

constexpr unsigned kLanes = 4;

using Groups = SmallVector<Value*, 4>;

/// 0 for a value that is not split.
unsigned group_count(const Value* value) {
  const auto* type = dyn_cast<FixedVectorType>(value->getType());
  return type != nullptr && type->getNumElements() % kLanes == 0 ? type->getNumElements() / kLanes : 0;
}

bool is_mask(const Value* value) { return value->getType()->isIntOrIntVectorTy(1); }

bool works_lane_by_lane(const Instruction& value) {
  if (const auto* call = dyn_cast<IntrinsicInst>(&value)) return isTriviallyVectorizable(call->getIntrinsicID());
  if (isa<CastInst>(value)) return group_count(value.getOperand(0)) == group_count(&value);
  return isa<BinaryOperator, UnaryOperator, CmpInst, SelectInst, FreezeInst>(value);
}

class Splitter {
 public:
  explicit Splitter(Function& function)
      : function_(function),
        builder_(function.getContext()),
        words_(FixedVectorType::get(builder_.getInt32Ty(), kLanes)) {}

  void run() {
    removeUnreachableBlocks(function_);
    SmallVector<Instruction*> old;
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function_))
      append_range(old, make_pointer_range(*block));
    for (Instruction* value : old) visit(*value);
    for (Instruction* value : old) {
      if (isa<PHINode>(value) && group_count(value) != 0) fill_phis(cast<PHINode>(*value));
    }
    for (Instruction* value : retired_) replace(*value, PoisonValue::get(value->getType()));
    simd::remove_dead_code(function_);
  }

 private:
  void visit(Instruction& value) {
    builder_.SetInsertPoint(&value);
    if (Groups groups = group_count(&value) != 0 ? split(value) : Groups(); !groups.empty()) {
      groups_[&value] = std::move(groups);
      retired_.push_back(&value);
    } else if (Value* scalar = from_groups(value)) {
      value.replaceAllUsesWith(scalar);
      retired_.push_back(&value);
    } else if (auto* store = dyn_cast<StoreInst>(&value); store != nullptr && is_split_access(store->getOperand(0))) {
      for (const auto [index, group] : enumerate(groups_of(store->getValueOperand())))
        builder_.CreateAlignedStore(group, group_address(*store, index), Align(1), store->isVolatile());
      store->eraseFromParent();
    } else {
      keep_whole(value);
    }
  }

  static bool is_split_access(const Value* value) {
    return group_count(value) != 0 && value->getType()->getScalarSizeInBits() % 8 == 0;
  }

  void keep_whole(Instruction& value) {
    for (Use& operand : value.operands()) {
      if (!groups_.contains(operand) || isa<Constant>(operand)) continue;
      Groups groups;
      for (unsigned index = 0; index < group_count(operand); ++index) groups.push_back(plain_group(operand, index));
      operand.set(groups.size() == 1 ? groups[0] : concatenateVectors(builder_, groups));
    }
    if (group_count(&value) == 0) return;
    builder_.SetInsertPoint(value.getNextNode());
    Groups groups = slices(&value);
    groups_[&value] = std::move(groups);
  }

  Groups slices(Value* whole) {
    Groups groups;
    for (unsigned index = 0; index < group_count(whole); ++index)
      groups.push_back(widened(builder_.CreateShuffleVector(whole, createSequentialMask(index * kLanes, kLanes, 0))));
    return groups;
  }

  Value* widened(Value* group) { return is_mask(group) ? builder_.CreateSExt(group, words_) : group; }

  Groups groups_of(Value* value) { return isa<Constant>(value) ? slices(value) : groups_.at(value); }

  /// A group with the value's own element type. A scalar serves every group.
  Value* plain_group(Value* value, unsigned index) {
    if (group_count(value) == 0) return value;
    Value* group = groups_of(value)[index];
    return is_mask(value) ? builder_.CreateIsNeg(group) : group;
  }

  llvm::Type* group_type(const Value& value) const {
    return is_mask(&value) ? words_ : FixedVectorType::get(value.getType()->getScalarType(), kLanes);
  }

  Value* group_address(Instruction& access, unsigned index) {
    const unsigned bytes = getLoadStoreType(&access)->getScalarSizeInBits() / 8;
    return builder_.CreatePtrAdd(getLoadStorePointerOperand(&access), builder_.getInt32(index * kLanes * bytes));
  }

  /// Empty if the instruction has no split form.
  Groups split(Instruction& value) {
    Groups groups;
    for (unsigned index = 0; index < group_count(&value); ++index) {
      Value* group = split_one(value, index);
      if (group == nullptr) return {};
      groups.push_back(group);
    }
    return groups;
  }

  Value* split_one(Instruction& value, unsigned index) {
    if (isa<PHINode>(value)) return builder_.CreatePHI(group_type(value), 2);
    if (isa<LoadInst>(value) && is_split_access(&value))
      return builder_.CreateAlignedLoad(group_type(value), group_address(value, index), Align(1), value.isVolatile());
    if (auto* shuffle = dyn_cast<ShuffleVectorInst>(&value)) return shuffled(*shuffle, index);
    if (std::uint64_t lane = 0; match(&value, m_InsertElt(m_Value(), m_Value(), m_ConstantInt(lane)))) {
      Value* group = groups_of(value.getOperand(0))[index];
      if (lane / kLanes != index) return group;
      Value* element = builder_.CreateSExt(value.getOperand(1), group->getType()->getScalarType());
      return builder_.CreateInsertElement(group, element, lane % kLanes);
    }
    if (!works_lane_by_lane(value)) return nullptr;
    if (Value* direct = on_words(value, index)) return direct;
    Groups operands;
    for (Value* operand : isa<CallInst>(value) ? cast<CallInst>(value).args() : value.operands())
      operands.push_back(plain_group(operand, index));
    llvm::Type* type = FixedVectorType::get(value.getType()->getScalarType(), kLanes);
    if (auto* call = dyn_cast<IntrinsicInst>(&value))
      return widened(builder_.CreateIntrinsic(type, call->getIntrinsicID(), operands));
    Instruction* copy = builder_.Insert(value.clone());
    copy->mutateType(type);
    for (auto [use, operand] : zip_equal(copy->operands(), operands)) use.set(operand);
    return widened(copy);
  }

  /// The operations that take a mask's words as they are.
  Value* on_words(Instruction& value, unsigned index) {
    Value* first = value.getOperand(0);
    if (group_count(first) == 0 || !is_mask(first)) return nullptr;
    Value* mask = groups_of(first)[index];
    if (value.isBitwiseLogicOp())
      return builder_.CreateBinOp(cast<BinaryOperator>(value).getOpcode(), mask, groups_of(value.getOperand(1))[index]);
    if (isa<SExtInst>(value)) return builder_.CreateSExtOrTrunc(mask, group_type(value));
    if (isa<ZExtInst>(value)) return builder_.CreateNeg(builder_.CreateSExtOrTrunc(mask, group_type(value)));
    // A fresh comparison may be part of a minimum or maximum, which LLVM must see.
    const bool is_fresh = isa<CmpInst>(first) && cast<CmpInst>(first)->getParent() == value.getParent();
    if (!isa<SelectInst>(value) || is_fresh || group_type(value)->getScalarSizeInBits() != 32) return nullptr;
    Value* if_set = builder_.CreateBitCast(groups_of(value.getOperand(1))[index], words_);
    Value* if_clear = builder_.CreateBitCast(groups_of(value.getOperand(2))[index], words_);
    Value* chosen = match(if_clear, m_Zero())
                        ? builder_.CreateAnd(if_set, mask)
                        : builder_.CreateIntrinsic(words_, Intrinsic::wasm_bitselect, {if_set, if_clear, mask});
    return builder_.CreateBitCast(chosen, group_type(value));
  }

  Value* shuffled(ShuffleVectorInst& shuffle, unsigned index) {
    if (group_count(shuffle.getOperand(0)) == 0) return nullptr;
    Groups sources = groups_of(shuffle.getOperand(0));
    append_range(sources, groups_of(shuffle.getOperand(1)));
    const ArrayRef<int> wanted = shuffle.getShuffleMask().slice(index * kLanes, kLanes);
    Value* result = PoisonValue::get(sources[0]->getType());
    SmallVector<int, kLanes> picks(kLanes, PoisonMaskElem);
    for (const auto [number, source] : enumerate(sources)) {
      bool is_used = false;
      for (const auto [lane, from] : enumerate(wanted)) {
        const bool is_here = from != PoisonMaskElem && from / kLanes == number;
        if (is_here || picks[lane] != PoisonMaskElem) picks[lane] = is_here ? kLanes + from % kLanes : lane;
        is_used |= is_here;
      }
      if (is_used) result = builder_.CreateShuffleVector(result, source, picks);
    }
    return result;
  }

  /// A scalar that is computed from a split vector; null for anything else.
  Value* from_groups(Instruction& value) {
    Value* vector = nullptr;
    if (std::uint64_t lane = 0; match(&value, m_ExtractElt(m_Value(vector), m_ConstantInt(lane)))) {
      if (lane / kLanes >= group_count(vector)) return nullptr;
      Value* element = builder_.CreateExtractElement(groups_of(vector)[lane / kLanes], lane % kLanes);
      return builder_.CreateTrunc(element, value.getType());
    }
    if (match(&value, m_BitCast(m_Value(vector))) && group_count(vector) != 0 && is_mask(vector) &&
        value.getType()->isIntegerTy())
      return bits_of(groups_of(vector), value.getType());
    auto* test = dyn_cast<ICmpInst>(&value);
    return test != nullptr && test->isEquality() && masks_.contains(test->getOperand(0)) ? any_or_all(*test) : nullptr;
  }

  Value* bits_of(const Groups& mask, llvm::Type* type) {
    Value* bits = nullptr;
    for (const auto [index, group] : enumerate(mask)) {
      Value* own = builder_.CreateZExtOrTrunc(builder_.CreateIntrinsic(Intrinsic::wasm_bitmask, words_, group), type);
      bits = index == 0 ? own : builder_.CreateOr(bits, builder_.CreateShl(own, index * kLanes));
    }
    masks_[bits] = mask;
    return bits;
  }

  Value* any_or_all(ICmpInst& test) {
    const bool wants_all = match(test.getOperand(1), m_AllOnes());
    if (!wants_all && !match(test.getOperand(1), m_Zero())) return nullptr;
    const Groups& mask = masks_.at(test.getOperand(0));
    Value* joined = mask[0];
    for (Value* group : drop_begin(mask))
      joined = builder_.CreateBinOp(wants_all ? Instruction::And : Instruction::Or, joined, group);
    return builder_.CreateICmp(test.getPredicate(), builder_.CreateIntrinsic(Intrinsic::wasm_bitmask, words_, joined),
                               builder_.getInt32(wants_all ? (1 << kLanes) - 1 : 0));
  }

  void fill_phis(PHINode& phi) {
    for (Use& from : phi.incoming_values()) {
      for (const auto [group, incoming] : zip_equal(groups_.at(&phi), groups_of(from)))
        cast<PHINode>(group)->addIncoming(incoming, phi.getIncomingBlock(from));
    }
  }

  Function& function_;
  IRBuilder<> builder_;
  llvm::Type* words_;
  DenseMap<Value*, Groups> groups_;
  /// The masks that integers were made from.
  DenseMap<Value*, Groups> masks_;
  SmallVector<Instruction*> retired_;
};

}  // namespace

void split_vectors(KernelForm& kernel) {
  for (Function& function : *kernel.module) {
    if (!function.isDeclaration()) Splitter(function).run();
  }
}

}  // namespace lanewise::compiler::wasm
