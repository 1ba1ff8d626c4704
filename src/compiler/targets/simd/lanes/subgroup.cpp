#include "compiler/targets/simd/lanes/subgroup.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/PatternMatch.h>

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

/// What a lane that takes no part adds. The sum of negative zeros must stay negative, and the minimum of NaNs NaN.
Constant* neutral(Reduction reduction, llvm::Type* type) {
  if (!type->isFPOrFPVectorTy() || reduction == Reduction::Multiply) return identity_of(reduction, type);
  return reduction == Reduction::Add ? ConstantFP::getNegativeZero(type) : ConstantFP::getNaN(type);
}

Value* moved_up(Gang& gang, Value* vector, unsigned distance, Value* fill) {
  return gang.builder.CreateShuffleVector(fill, vector, createSequentialMask(gang.width - distance, gang.width, 0));
}

Value* permute_natively(Gang& gang, Value* vector, Value* sources) {
  IRBuilderBase& builder = gang.builder;
  const unsigned step = gang.isa.words();
  ValueList parts;
  for (unsigned first = 0; first < gang.width; first += step) {
    Value* indices = gang.slice(sources, first, step);
    Value* part = nullptr;
    for (unsigned from = 0; from < gang.width; from += 2 * step) {
      Value* low = gang.slice(vector, from, step);
      Value* picked = gang.isa.permute(builder, low, gang.slice(vector, (from + step) % gang.width, step), indices);
      part = part == nullptr
                 ? picked
                 : builder.CreateSelect(builder.CreateICmpUGE(indices, ConstantInt::get(indices->getType(), from)),
                                        picked, part);
    }
    parts.push_back(part);
  }
  return gang.concatenate(parts);
}

/// A 64-bit value is shuffled as two halves. Moving it whole for each makes them the same instruction.
Value* shuffle_by_pattern(IRBuilderBase& builder, Value* value, Value* pattern) {
  using namespace PatternMatch;
  Value* whole = nullptr;
  Constant* shift = nullptr;
  if (match(value, m_Trunc(m_Value(whole))))
    return builder.CreateTrunc(shuffle_by_pattern(builder, whole, pattern), value->getType());
  if (match(value, m_LShr(m_Value(whole), m_Constant(shift))) && shift->getSplatValue() != nullptr)
    return builder.CreateLShr(shuffle_by_pattern(builder, whole, pattern), shift);
  return builder.CreateShuffleVector(value, PoisonValue::get(value->getType()), pattern);
}

Value* shuffle(Gang& gang, Value* value, Value* source) {
  IRBuilderBase& builder = gang.builder;
  if (!value->getType()->isVectorTy()) return value;
  source = builder.CreateAnd(source, gang.width - 1);
  if (!source->getType()->isVectorTy()) return builder.CreateExtractElement(value, source);
  if (isa<Constant>(source)) return shuffle_by_pattern(builder, value, source);
  if (gang.isa.permute != nullptr && gang.width >= gang.isa.words()) return permute_natively(gang, value, source);
  Value* table = gang.new_variable(value->getType());
  builder.CreateStore(value, table);
  return gang.for_each_lane(gang.mask, {source}, builder.getInt32Ty(), [&](ArrayRef<Value*> scalars) {
    return builder.CreateLoad(builder.getInt32Ty(), builder.CreateGEP(builder.getInt32Ty(), table, scalars[0]));
  });
}

}  // namespace

Value* reduce_lanes(Gang& gang, Reduction reduction, Value* vector, Value* lanes) {
  vector = gang.builder.CreateSelect(lanes, vector, neutral(reduction, vector->getType()));
  for (unsigned half = gang.width / 2; half > 1; half /= 2) {
    Value* low = gang.slice(vector, 0, half);
    vector = emit_reduction(gang.builder, reduction, low, gang.slice(vector, half, half));
  }
  Value* low = gang.builder.CreateExtractElement(vector, std::uint64_t{0});
  return emit_reduction(gang.builder, reduction, low, gang.builder.CreateExtractElement(vector, 1));
}

Value* scan_lanes(Gang& gang, Reduction reduction, Value* vector, Value* lanes, bool inclusive) {
  Constant* fill = inclusive ? neutral(reduction, vector->getType()) : identity_of(reduction, vector->getType());
  vector = gang.builder.CreateSelect(lanes, vector, fill);
  if (!inclusive) vector = moved_up(gang, vector, 1, fill);
  for (unsigned distance = 1; distance < gang.width; distance *= 2)
    vector = emit_reduction(gang.builder, reduction, moved_up(gang, vector, distance, fill), vector);
  return vector;
}

Value* write_collective(Gang& gang, Values& values, CallInst& call, Op op) {
  IRBuilderBase& builder = gang.builder;
  if (op == Op::FirstLane) return gang.first_lane(gang.mask);
  if (op == Op::Ballot) {
    if (constant_operand(call, 2) != 0) return builder.getInt32(0);
    return builder.CreateZExt(gang.bits(gang.both(gang.mask, values.vector(call.getOperand(1)))), call.getType());
  }
  if (op == Op::Shuffle) {
    Value* value = values.narrowest(call.getOperand(1));
    return shuffle(gang, value, values.narrowest(call.getOperand(2)));
  }
  const auto reduction = static_cast<Reduction>(constant_operand(call, 1));
  Value* vector = values.vector(call.getOperand(0));
  return op == Op::Reduce ? reduce_lanes(gang, reduction, vector, gang.mask)
                          : scan_lanes(gang, reduction, vector, gang.mask, op == Op::InclusiveScan);
}

}  // namespace lanewise::compiler::simd
