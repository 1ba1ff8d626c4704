#include "compiler/targets/simd/lanes/values.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/SaveAndRestore.h>

namespace lanewise::compiler::simd {

using namespace llvm;

namespace {

/// How far back cold code goes to compute its own vectors.
constexpr unsigned kMaxColdDepth = 12;
/// More conditions than this are joined into one.
constexpr unsigned kMaxConditions = 6;

Constant* difference(llvm::Type* type, const Shape& shape, unsigned lane, unsigned from) {
  const std::uint64_t step = shape.offsets[lane] + 0ULL - shape.offsets[from];
  return ConstantInt::get(type, step & cast<IntegerType>(type)->getBitMask());
}

}  // namespace

Forms Values::forms(Value* value) const {
  if (isa<UndefValue>(value)) return {.firsts = {Constant::getNullValue(value->getType())}};
  return isa<Constant>(value) ? Forms{.firsts = {value}} : forms_.at(value);
}

void Values::set(Value* value, Value* made) {
  set(value, shapes_.is_uniform(value) ? Forms{.firsts = {made}} : Forms{.vector = gang_.splat(made)});
}

void Values::flatten(Value* value, ValueList& list) {
  const Forms own = forms(value);
  if (own.vector != nullptr) list.push_back(own.vector);
  list.append(own.firsts);
  if (!shapes_[value].exact) list.push_back(shape_holds(value));
}

void Values::unflatten(Value* value, ArrayRef<Value*>& list) {
  Forms& own = forms_[value];
  if (own.vector != nullptr) own.vector = list.consume_front();
  for (Value*& first : own.firsts) first = list.consume_front();
  if (!shapes_[value].exact) own.conditions = {list.consume_front()};
}

Value* Values::lane(Value* value, unsigned lane) {
  const Shape& shape = shapes_[value];
  const unsigned first = lane / shape.run * shape.run;
  Value* base = forms(value).firsts[lane / shape.run];
  if (shape.offsets[lane] == shape.offsets[first]) return base;
  return builder_.CreateAdd(base, difference(value->getType(), shape, lane, first));
}

/// LLVM would join short masks one bit at a time.
Value* Values::expand_condition(Value* value) {
  const unsigned run = shapes_[value].flat_run(gang_.width);
  if (!gang_.isa.mask_registers) {
    ValueList runs;
    for (unsigned first = 0; first < gang_.width; first += run)
      runs.push_back(builder_.CreateVectorSplat(run, builder_.CreateSExt(lane(value, first), builder_.getInt32Ty())));
    return builder_.CreateIsNeg(gang_.concatenate(runs));
  }
  Value* none = builder_.getIntN(gang_.width, 0);
  Value* bits = none;
  for (unsigned first = 0; first < gang_.width; first += run) {
    Value* own = builder_.getInt(APInt::getBitsSet(gang_.width, first, first + run));
    bits = builder_.CreateOr(builder_.CreateSelect(lane(value, first), own, none), bits);
  }
  return builder_.CreateBitCast(bits, gang_.vector_of(builder_.getInt1Ty()));
}

Value* Values::expand(Value* value) {
  const Shape& shape = shapes_[value];
  const bool is_known_now = all_of(forms(value).firsts, IsaPred<Constant>);
  if (value->getType()->isIntegerTy(1) && !shapes_.is_uniform(value) && !is_known_now) return expand_condition(value);
  ValueList runs;
  for (Value* first : forms(value).firsts) runs.push_back(builder_.CreateVectorSplat(shape.run, first));
  Value* bases = gang_.concatenate(runs);
  if (shape.flat_run(gang_.width) == shape.run) return bases;
  SmallVector<Constant*, kSubgroupSize> steps;
  for (unsigned lane = 0; lane < gang_.width; ++lane)
    steps.push_back(difference(value->getType(), shape, lane, lane / shape.run * shape.run));
  return builder_.CreateAdd(bases, ConstantVector::get(steps));
}

Value* Values::vector(Value* value) {
  const Shape& shape = shapes_[value];
  if (shape.is_known() && shape.exact) return expand(value);
  // Indices and their checks are often needed as vectors only by cold code, which must then pay for them itself.
  auto* operation = dyn_cast<Instruction>(value);
  const bool is_scalar_work =
      !isa<PHINode>(value) &&
      (shape.is_known() || (value->getType()->isIntegerTy(1) && isa<ICmpInst, BinaryOperator, SelectInst>(value)));
  if (!gang_.is_cold() || !is_scalar_work || depth_ >= kMaxColdDepth) return forms_.at(value).vector;
  if (Value* made = cold_vectors_.lookup({value, builder_.GetInsertBlock()})) return made;
  const SaveAndRestore deeper(depth_, depth_ + 1);
  Value* made = compute_vector(*operation);
  return cold_vectors_[{value, builder_.GetInsertBlock()}] = made;
}

Value* Values::compute_vector(Instruction& operation) {
  ValueList operands;
  for (Use& operand : inputs_of(operation)) {
    const auto* call = dyn_cast<IntrinsicInst>(&operation);
    const bool stays_scalar =
        call != nullptr ? isVectorIntrinsicWithScalarOpAtArg(call->getIntrinsicID(), operand.getOperandNo(), nullptr)
                        : isa<SelectInst>(operation) && operand.getOperandNo() == 0 && shapes_.is_uniform(operand);
    operands.push_back(stays_scalar ? lane(operand, 0) : vector(operand));
  }
  return rebuild(gang_, operation, operands);
}

Value* Values::compute_lane(Instruction& operation, unsigned at) {
  const Shape& shape = shapes_[&operation];
  const unsigned first_choice = isa<SelectInst>(operation) ? 1 : 0;
  if (shape.guess == Guess::TakesFirst || shape.guess == Guess::TakesSecond)
    return lane(operation.getOperand(first_choice + (shape.guess == Guess::TakesSecond ? 1 : 0)), at);
  if (shape.zeros == 64 && operation.getType()->getIntegerBitWidth() <= 64)
    return ConstantInt::get(operation.getType(),
                            shape.offsets[at] & cast<IntegerType>(operation.getType())->getBitMask());

  ValueList operands;
  for (Value* operand : inputs_of(operation)) {
    const bool is_unsure = !shapes_[operand].is_known();
    operands.push_back(is_unsure ? builder_.CreateExtractElement(vector(operand), at) : lane(operand, at));
  }
  if (operation.isIntDivRem() && !all_of(operation.operands(), [&](Value* of) { return shapes_.is_uniform(of); })) {
    // The lane may be switched off, or the guess wrong, and must not trap.
    Value* traps = builder_.CreateIsNull(operands[1]);
    if (is_contained({Instruction::SDiv, Instruction::SRem}, operation.getOpcode())) {
      Value* lowest = builder_.getInt(APInt::getSignedMinValue(operation.getType()->getIntegerBitWidth()));
      Value* is_minus_one = builder_.CreateICmpEQ(operands[1], Constant::getAllOnesValue(operation.getType()));
      traps = gang_.either(traps, gang_.both(is_minus_one, builder_.CreateICmpEQ(operands[0], lowest)));
    }
    if (!is_zero(traps))
      operands[1] = builder_.CreateSelect(traps, ConstantInt::get(operation.getType(), 1), operands[1]);
  }
  return rebuild(gang_, operation, operands);
}

void Values::compute(Instruction& operation) {
  const Shape& shape = shapes_[&operation];
  Forms made;
  if (!shape.is_known() || !shape.exact) made.vector = compute_vector(operation);
  for (unsigned first = 0; shape.is_known() && first < gang_.width; first += shape.run)
    made.firsts.push_back(compute_lane(operation, first));
  if (shape.is_known() && !shape.exact) {
    for (Value* operand : inputs_of(operation)) {
      for (Value* condition : forms(operand).conditions) {
        if (!is_contained(made.conditions, condition)) made.conditions.push_back(condition);
      }
    }
    if (shape.guess != Guess::None) made.conditions.push_back(test_guess(operation));
  }
  set(&operation, std::move(made));
  if (forms_[&operation].conditions.size() > kMaxConditions) forms_[&operation].conditions = {shape_holds(&operation)};
}

Value* Values::shape_holds(Value* value) {
  Value* holds = builder_.getTrue();
  for (Value* condition : forms(value).conditions) holds = gang_.both(holds, condition);
  return holds;
}

}  // namespace lanewise::compiler::simd
