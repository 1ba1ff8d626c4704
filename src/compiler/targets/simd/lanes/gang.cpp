#include "compiler/targets/simd/lanes/gang.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/targets/simd/prepare/access.hpp"

namespace lanewise::compiler::simd {

using namespace llvm;

constexpr unsigned kUnrolledLanes = 8;

bool is_all_ones(const Value* value) { return isa<Constant>(value) && cast<Constant>(value)->isAllOnesValue(); }
bool is_zero(const Value* value) { return isa<Constant>(value) && cast<Constant>(value)->isNullValue(); }

Gang::Gang(Function& function, const VectorIsa& isa, unsigned width)
    : builder(&function.getEntryBlock()), isa(isa), width(width), function_(function) {}

Value* Gang::splat(Value* value) {
  return value->getType()->isVectorTy() ? value : builder.CreateVectorSplat(width, value);
}

Value* Gang::slice(Value* vector, unsigned first, unsigned count) {
  if (cast<FixedVectorType>(vector->getType())->getNumElements() == count) return vector;
  return builder.CreateShuffleVector(vector, createSequentialMask(first, count, 0));
}

Value* Gang::concatenate(ArrayRef<Value*> vectors) {
  return vectors.size() == 1 ? vectors[0] : concatenateVectors(builder, vectors);
}

Value* Gang::both(Value* a, Value* b) {
  if (is_all_ones(a) || is_zero(b) || a == b) return b;
  return is_all_ones(b) || is_zero(a) ? a : builder.CreateAnd(a, b);
}

Value* Gang::either(Value* a, Value* b) {
  if (is_zero(a) || is_all_ones(b)) return b;
  return is_zero(b) || is_all_ones(a) ? a : builder.CreateOr(a, b);
}

/// Where `taken` is `other` with a change under a mask of its own, one masked change does for both.
Value* Gang::blend(Value* lanes, Value* taken, Value* other) {
  using namespace PatternMatch;
  Value* inner = nullptr;
  Value* changed = nullptr;
  if (match(taken, m_Select(m_Value(inner), m_Value(changed), m_Specific(other))) && inner->getType()->isVectorTy())
    return builder.CreateSelect(both(lanes, inner), changed, other);
  if (match(taken, m_c_Add(m_Specific(other), m_ZExt(m_Value(inner)))) && inner->getType() == lanes->getType())
    return builder.CreateSelect(both(lanes, inner), builder.CreateAdd(other, ConstantInt::get(other->getType(), 1)),
                                other);
  return builder.CreateSelect(lanes, taken, other);
}

Value* Gang::bits(Value* lanes) {
  const unsigned count = cast<FixedVectorType>(lanes->getType())->getNumElements();
  auto* constant = dyn_cast<Constant>(lanes);
  if (constant == nullptr) return builder.CreateBitCast(lanes, builder.getIntNTy(count));
  APInt set(count, 0);
  for (unsigned lane = 0; lane < count; ++lane) set.setBitVal(lane, constant->getAggregateElement(lane)->isOneValue());
  return builder.getInt(set);
}

Value* Gang::all(Value* lanes) {
  Value* set = bits(lanes);
  return builder.CreateICmpEQ(set, Constant::getAllOnesValue(set->getType()));
}

Value* Gang::first_lane(Value* lanes) {
  Value* set = builder.CreateZExt(bits(lanes), builder.getIntNTy(std::max(width, 32U)));
  return builder.CreateTrunc(builder.CreateBinaryIntrinsic(Intrinsic::cttz, set, builder.getFalse()),
                             builder.getInt32Ty());
}

BasicBlock* Gang::new_block() {
  BasicBlock* block = BasicBlock::Create(builder.getContext(), "", &function_);
  if (is_cold_) cold_blocks_.insert(block);
  return block;
}

AllocaInst* Gang::new_variable(llvm::Type* type) {
  return IRBuilder<>(&function_.front(), function_.front().begin()).CreateAlloca(type);
}

ValueList Gang::branch(Value* condition, Branch if_true, Branch if_false) {
  return fork(condition, if_true, if_false, false);
}
ValueList Gang::choose(Value* condition, Branch usual, Branch rare) { return fork(condition, usual, rare, true); }

ValueList Gang::fork(Value* condition, Branch usual, Branch rare, bool is_rare) {
  if (is_all_ones(condition)) return usual();
  if (is_zero(condition)) return rare();
  BasicBlock* usual_end = new_block();
  BasicBlock* after = new_block();
  const bool was_cold = std::exchange(is_cold_, is_cold_ || is_rare);
  BasicBlock* rare_end = new_block();
  builder.CreateCondBr(condition, usual_end, rare_end,
                       is_rare ? MDBuilder(builder.getContext()).createLikelyBranchWeights() : nullptr);
  const auto fill = [&](BasicBlock*& block, Branch branch) {
    builder.SetInsertPoint(block);
    const ValueList results = branch();
    block = builder.CreateBr(after)->getParent();
    return results;
  };
  const ValueList rare_results = fill(rare_end, rare);
  is_cold_ = was_cold;
  ValueList results = fill(usual_end, usual);

  builder.SetInsertPoint(after);
  for (auto [result, other] : zip_equal(results, rare_results)) {
    if (result == other) continue;
    PHINode* phi = builder.CreatePHI(result->getType(), 2);
    phi->addIncoming(result, usual_end);
    phi->addIncoming(other, rare_end);
    result = phi;
  }
  return results;
}

ValueList Gang::speculate(Value* condition, Branch usual, Branch rare) {
  BasicBlock* before = builder.GetInsertBlock();
  const ValueList results = choose(condition, usual, rare);
  if (!llvm::isa<Constant>(condition))
    before->getTerminator()->setMetadata(kSpeculates, MDNode::get(builder.getContext(), {}));
  return results;
}

void Gang::when(Value* condition, function_ref<void()> body) {
  if (is_all_ones(condition)) return body();
  BasicBlock* inside = new_block();
  BasicBlock* after = new_block();
  builder.CreateCondBr(condition, inside, after);
  builder.SetInsertPoint(inside);
  body();
  builder.CreateBr(after);
  builder.SetInsertPoint(after);
}

void Gang::rarely(Value* condition, function_ref<void()> body) {
  const auto rare = [&] {
    body();
    return ValueList();
  };
  choose(builder.CreateNot(condition), [] { return ValueList(); }, rare);
}

void Gang::repeat(ArrayRef<Value*> starts, function_ref<Value*(MutableArrayRef<Value*>)> body) {
  BasicBlock* header = new_block();
  BasicBlock* before = builder.CreateBr(header)->getParent();
  builder.SetInsertPoint(header);
  ValueList carried;
  for (Value* start : starts)
    cast<PHINode>(carried.emplace_back(builder.CreatePHI(start->getType(), 2)))->addIncoming(start, before);
  Value* again = body(carried);
  for (const auto [phi, next] : zip_equal(header->phis(), carried)) phi.addIncoming(next, builder.GetInsertBlock());
  BasicBlock* after = new_block();
  builder.CreateCondBr(again, header, after);
  builder.SetInsertPoint(after);
}

void Gang::count_to(Value* end, unsigned step, function_ref<void(Value*)> body) {
  if (auto* known = dyn_cast<ConstantInt>(end); known != nullptr && known->getZExtValue() <= step)
    return body(builder.getInt32(0));
  repeat({builder.getInt32(0)}, [&](MutableArrayRef<Value*> index) {
    body(index[0]);
    index[0] = builder.CreateAdd(index[0], builder.getInt32(step), "", true, true);
    return builder.CreateICmpULT(index[0], end);
  });
}

Value* Gang::buffer(unsigned index) {
  while (buffers_.size() <= index) {
    buffers_.push_back(new_variable(ArrayType::get(builder.getInt64Ty(), width)));
    buffers_.back()->setAlignment(Align(isa.vector_bytes));
  }
  return buffers_[index];
}

Value* Gang::staging() {
  if (staging_ == nullptr) {
    staging_ = new_variable(ArrayType::get(builder.getInt8Ty(), width * kCacheLine));
    staging_->setAlignment(Align(isa.vector_bytes));
  }
  return staging_;
}

void Gang::for_each_bit(Value* lanes, function_ref<void(Value*)> body) {
  Value* set = builder.CreateZExt(bits(lanes), builder.getInt64Ty());
  when(builder.CreateIsNotNull(set), [&] {
    repeat({set}, [&](MutableArrayRef<Value*> left) {
      body(builder.CreateBinaryIntrinsic(Intrinsic::cttz, left[0], builder.getTrue()));
      left[0] = builder.CreateAnd(left[0], builder.CreateSub(left[0], builder.getInt64(1)));
      return builder.CreateIsNotNull(left[0]);
    });
  });
}

ValueList Gang::elements_of(Value* vector) {
  llvm::Type* type = vector->getType()->getScalarType();
  builder.CreateAlignedStore(vector, buffer(0), Align(isa.vector_bytes));
  ValueList elements;
  for (unsigned lane = 0; lane < width; ++lane)
    elements.push_back(builder.CreateLoad(type, builder.CreateConstGEP1_32(type, buffer(0), lane)));
  return elements;
}

Value* Gang::for_each_lane(Value* lanes, ArrayRef<Value*> operands, llvm::Type* result,
                           function_ref<Value*(ArrayRef<Value*>)> body, Unroll unroll) {
  const Align alignment(isa.vector_bytes);
  const auto is_vector = [](Value* operand) { return operand != kLaneNumber && operand->getType()->isVectorTy(); };
  const auto spill = [&] {
    for (const auto [index, operand] : enumerate(operands)) {
      if (is_vector(operand)) builder.CreateAlignedStore(operand, buffer(index), alignment);
    }
  };
  Value* results = result != nullptr ? buffer(operands.size()) : nullptr;
  if (result != nullptr && !is_all_ones(lanes))
    builder.CreateAlignedStore(Constant::getNullValue(vector_of(result)), results, alignment);

  const auto run = [&](Value* lane) {
    ValueList scalars(operands);
    for (auto [index, scalar] : enumerate(scalars)) {
      if (scalar == kLaneNumber) scalar = lane;
      llvm::Type* type = scalar->getType()->getScalarType();
      if (!is_vector(scalar)) continue;
      scalar = isa.extracts_lanes && llvm::isa<Constant>(lane)
                   ? builder.CreateExtractElement(scalar, lane)
                   : builder.CreateLoad(type, builder.CreateGEP(type, buffer(index), lane));
    }
    Value* answer = body(scalars);
    if (result != nullptr) builder.CreateStore(answer, builder.CreateGEP(result, results, lane));
  };
  const auto every = [&] {
    const unsigned step = isa.extracts_lanes ? width : std::min(width, kUnrolledLanes);
    if (!isa.extracts_lanes) spill();
    count_to(builder.getInt32(width), step, [&](Value* first) {
      Value* start = builder.CreateZExt(first, builder.getInt64Ty());
      for (unsigned lane = 0; lane < step; ++lane) run(builder.CreateAdd(start, builder.getInt64(lane)));
    });
    return ValueList();
  };
  const auto some = [&] {
    spill();
    for_each_bit(lanes, run);
    return ValueList();
  };
  choose(unroll == Unroll::Yes && !is_cold_ ? all(lanes) : builder.getFalse(), every, some);
  return result != nullptr ? builder.CreateAlignedLoad(vector_of(result), results, alignment) : nullptr;
}

void Gang::note_fault(Value* failed, std::uint32_t site) {
  Value* sites = splat(builder.getInt32(site));
  if (is_zero(failed)) return;
  if (pooled_sites_ == nullptr && is_cold_) return store_fault(failed, sites);
  if (pooled_sites_ == nullptr) return rarely(any(failed), [&] { store_fault(failed, sites); });
  pooled_sites_ =
      builder.CreateSelect(failed, builder.CreateBinaryIntrinsic(Intrinsic::umin, pooled_sites_, sites), pooled_sites_);
}

void Gang::pool_faults(function_ref<void()> body) {
  Constant* none = Constant::getAllOnesValue(vector_of(builder.getInt32Ty()));
  pooled_sites_ = none;
  body();
  Value* sites = std::exchange(pooled_sites_, nullptr);
  if (sites != none) store_fault(builder.CreateICmpNE(sites, none), sites);
}

void Gang::store_fault(Value* failed, Value* sites) {
  llvm::Type* type = builder.getInt64Ty();
  if (fault_ == nullptr) {
    fault_ = new_variable(type);
    IRBuilder<>(fault_->getNextNode()).CreateStore(builder.getInt64(0), fault_);
  }
  // Being volatile keeps it out of the registers, where every check would need a phi for it.
  Value* old = builder.CreateLoad(type, fault_, true);
  Value* lane = builder.CreateAnd(first_lane(failed), width - 1);
  Value* site = getSplatValue(sites) != nullptr ? getSplatValue(sites) : builder.CreateExtractElement(sites, lane);
  Value* noted = builder.CreateOr(builder.CreateShl(builder.CreateZExt(site, type), 32),
                                  builder.CreateZExt(builder.CreateAdd(first_index, lane), type));
  builder.CreateStore(builder.CreateSelect(both(any(failed), builder.CreateIsNull(old)), noted, old), fault_, true);
}

}  // namespace lanewise::compiler::simd
