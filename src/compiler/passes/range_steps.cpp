#include "compiler/passes/range_steps.hpp"

#include "compiler/passes/arguments.hpp"
#include "compiler/passes/steady_values.hpp"
#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

constexpr std::size_t kMaxSteps = 3000;
constexpr unsigned kMaxVisits = 30000;
constexpr unsigned kMaxDepth = 100;
/// Only the nearest conditions are looked at.
constexpr unsigned kMaxConditions = 48;
constexpr std::int64_t kMaxSubgroupSize = 128;

struct Arithmetic {
  RangeOp op;
  bool is_unsigned = false;
};

const std::map<unsigned, Arithmetic> kOperators{
    {Instruction::Add, {RangeOp::Add}},
    {Instruction::Sub, {RangeOp::Subtract}},
    {Instruction::Mul, {RangeOp::Multiply}},
    {Instruction::SDiv, {RangeOp::Divide}},
    {Instruction::UDiv, {RangeOp::Divide, true}},
    {Instruction::SRem, {RangeOp::Remainder}},
    {Instruction::URem, {RangeOp::Remainder, true}},
    {Instruction::Shl, {RangeOp::ShiftLeft}},
    {Instruction::AShr, {RangeOp::ShiftRight}},
    {Instruction::LShr, {RangeOp::ShiftRight, true}},
    {Instruction::And, {RangeOp::And}},
    {Instruction::Or, {RangeOp::Mix}},
    {Instruction::Xor, {RangeOp::Mix}},
};

/// True is -1.
const std::map<unsigned, RangeOp> kLogic{
    {Instruction::And, RangeOp::Maximum}, {Instruction::Or, RangeOp::Minimum}, {Instruction::Xor, RangeOp::Add}};

Relation relation_of(CmpInst::Predicate predicate) {
  if (ICmpInst::isEquality(predicate)) return predicate == CmpInst::ICMP_EQ ? Relation::Equal : Relation::NotEqual;
  if (ICmpInst::isLT(predicate)) return Relation::Less;
  if (ICmpInst::isGT(predicate)) return Relation::Greater;
  return ICmpInst::isLE(predicate) ? Relation::LessOrEqual : Relation::GreaterOrEqual;
}

/// 0 for what the steps cannot describe.
unsigned width_of(const Value* value) {
  const llvm::Type* type = value->getType();
  if (type->isPointerTy()) return 64;
  return type->isIntegerTy() && type->getIntegerBitWidth() <= 64 ? type->getIntegerBitWidth() : 0;
}

/// Each of the nearest conditions, both ways round, the oldest first.
SmallVector<Condition> readings_of(const Condition* known) {
  SmallVector<Condition> readings;
  for (; known != nullptr && readings.size() < 2 * kMaxConditions; known = known->earlier) {
    if (width_of(known->subject) == 0) continue;
    readings.push_back(*known);
    readings.push_back({known->bound, CmpInst::getSwappedPredicate(known->predicate), known->subject, known->earlier});
  }
  std::ranges::reverse(readings);
  return readings;
}

}  // namespace

RangeSteps::RangeSteps(Function& function, Program& program)
    : program_(program), proof_(program.proof), dominators_(function), conditions_(function, dominators_) {
  // Operands that a step does not use name this one.
  constant(0, 64);
}

bool RangeSteps::is_full() const { return proof_.steps.size() > kMaxSteps || visits_ > kMaxVisits; }

RangeSteps::Step RangeSteps::step(RangeStep step) {
  const auto [place, is_new] = written_.try_emplace(step, proof_.steps.size());
  if (is_new) proof_.steps.push_back(step);
  return place->second;
}

RangeSteps::Step RangeSteps::leaf(RangeOp op, unsigned bits, std::int64_t number) {
  return step({.op = op, .bits = static_cast<std::uint8_t>(bits), .number = number});
}

RangeSteps::Step RangeSteps::apply(RangeOp op, Step a, Step b, unsigned bits) {
  return step({op, static_cast<std::uint8_t>(bits != 0 ? bits : bits_of(a)), false, a, b});
}

RangeSteps::Step RangeSteps::compare(Step a, CmpInst::Predicate predicate, Step b) {
  return step({RangeOp::Compare, 1, CmpInst::isUnsigned(predicate), a, b, 0, static_cast<int>(relation_of(predicate))});
}

RangeSteps::Step RangeSteps::where(Step value, CmpInst::Predicate predicate, Step bound) {
  return step({RangeOp::Where, proof_.steps[value].bits, CmpInst::isUnsigned(predicate), value, bound, 0,
               static_cast<int>(relation_of(predicate))});
}

RangeSteps::Step RangeSteps::select(Step test, Step yes, Step no) {
  return step({RangeOp::Select, proof_.steps[yes].bits, false, test, yes, no});
}

RangeSteps::Step RangeSteps::fits(RangeOp op, Step a, Step b) {
  const Step exact = apply(op, a, b, kExactBits);
  return apply(RangeOp::Contains, unknown(bits_of(a)), exact, 1);
}

RangeSteps::Step RangeSteps::threads() {
  Step product = constant(1, 64);
  for (const RangeOp extent : {RangeOp::GroupSize, RangeOp::GridSize}) {
    for (const int axis : {0, 1, 2}) product = apply(RangeOp::Multiply, product, leaf(extent, 64, axis));
  }
  return product;
}

RangeSteps::Step RangeSteps::range(Value* value, const Condition* known) {
  const unsigned bits = width_of(value);
  if (const auto* number = dyn_cast<ConstantInt>(value)) return constant(number->getSExtValue(), bits);
  if (!isa<Instruction>(value) || depth_ == kMaxDepth || is_full()) return unknown(bits);
  for (const Memo& memo : memos_) {
    if (const auto found = memo.find({value, known}); found != memo.end()) return found->second;
  }

  ++visits_;
  ++depth_;
  Step result = derive(*cast<Instruction>(value), known);
  for (const Condition& condition : readings_of(known)) result = narrow(result, value, condition);
  --depth_;
  return memos_.back()[{value, known}] = result;
}

/// A condition also bounds the value that its subject extends or adds a constant to.
RangeSteps::Step RangeSteps::narrow(Step current, Value* value, const Condition& condition) {
  const auto bounded = [&](Step subject) {
    return where(subject, condition.predicate, range(condition.bound, condition.earlier));
  };
  ConstantInt* addend = nullptr;
  if (condition.subject == value) return bounded(current);
  if (match(condition.subject, m_Add(m_Specific(value), m_ConstantInt(addend)))) {
    const Step gap = range(addend, nullptr);
    return where(current, CmpInst::ICMP_EQ, apply(RangeOp::Subtract, bounded(apply(RangeOp::Add, current, gap)), gap));
  }
  if (!match(condition.subject, m_ZExtOrSExt(m_Specific(value)))) return current;
  const auto wider = static_cast<std::uint8_t>(width_of(condition.subject));
  const Step extended = bounded(step({RangeOp::Convert, wider, isa<ZExtInst>(condition.subject), current}));
  return where(current, CmpInst::ICMP_EQ, apply(RangeOp::Convert, extended, 0, bits_of(current)));
}

RangeSteps::Step RangeSteps::derive(Instruction& value, const Condition* known) {
  const auto bits = static_cast<std::uint8_t>(width_of(&value));
  if (auto* call = dyn_cast<CallInst>(&value)) return derive_call(*call, known);
  if (auto* load = dyn_cast<LoadInst>(&value)) return derive_load(*load);
  if (value.getType()->isPointerTy() || any_of(value.operand_values(), [](Value* v) { return width_of(v) == 0; }))
    return unknown(bits);
  if (auto* operation = dyn_cast<BinaryOperator>(&value)) return derive_arithmetic(*operation, known);
  if (auto* phi = dyn_cast<PHINode>(&value)) return derive_phi(*phi, known);
  if (auto* choice = dyn_cast<SelectInst>(&value)) return derive_select(*choice, known);
  if (!isa<ICmpInst, ZExtInst, SExtInst, TruncInst, PtrToIntInst>(value)) return unknown(bits);

  const Step first = range(value.getOperand(0), known);
  if (auto* test = dyn_cast<ICmpInst>(&value))
    return compare(first, test->getPredicate(), range(test->getOperand(1), known));
  return step({RangeOp::Convert, bits, isa<ZExtInst>(value), first});
}

RangeSteps::Step RangeSteps::derive_select(SelectInst& choice, const Condition* known) {
  const Step test = range(choice.getCondition(), known);
  // Each new condition has its operands derived afresh, which would double the work with every select in a chain.
  constexpr unsigned kMaxOpenSelects = 2;
  const bool learns = open_selects_++ < kMaxOpenSelects;
  const auto arm = [&](Value* value, bool truth) {
    return range(value, learns ? conditions_.given(known, choice.getCondition(), truth) : known);
  };
  const Step yes = arm(choice.getTrueValue(), true);
  const Step no = arm(choice.getFalseValue(), false);
  --open_selects_;
  return select(test, yes, no);
}

/// Intervals forget that both sides of a difference come from one number, so the usual cases are respelled.
std::optional<RangeSteps::Step> RangeSteps::derive_related(BinaryOperator& operation, const Condition* known) {
  Value* x = nullptr;
  Value* other = nullptr;
  const auto same = m_Deferred(x);
  const auto without_mask = [&] {
    const Step a = range(x, known);
    return apply(RangeOp::And, a, apply(RangeOp::Subtract, constant(-1, bits_of(a)), range(other, known)));
  };
  if (match(&operation, m_Sub(m_Value(x), m_c_And(same, m_Value(other))))) return without_mask();
  const auto twice = m_CombineOr(m_c_Mul(m_Value(x), m_SpecificInt(2)), m_Shl(m_Value(x), m_One()));
  if (match(&operation, m_Sub(twice, m_c_And(same, m_Value(other))))) {
    const Step cleared = without_mask();
    return apply(RangeOp::Add, range(x, known), cleared);
  }
  for (const unsigned divide : {Instruction::SDiv, Instruction::UDiv}) {
    Value* factor = nullptr;
    if (!match(&operation, m_Sub(m_Value(x), m_c_Mul(m_BinOp(divide, same, m_Value(other)), m_Value(factor)))) ||
        (factor != other && factor != written_divisor(other)))
      continue;
    const Step a = range(x, known);
    const Step n = range(factor, known);
    const Step rest = step({RangeOp::Remainder, proof_.steps[a].bits, divide == Instruction::UDiv, a, n});
    return select(compare(n, CmpInst::ICMP_SGT, constant(0, bits_of(a))), rest, unknown(bits_of(a)));
  }
  return std::nullopt;
}

RangeSteps::Step RangeSteps::derive_arithmetic(BinaryOperator& operation, const Condition* known) {
  const Step a = range(operation.getOperand(0), known);
  const Step b = range(operation.getOperand(1), known);
  if (bits_of(a) == 1)
    return kLogic.contains(operation.getOpcode()) ? apply(kLogic.at(operation.getOpcode()), a, b) : unknown(1);
  if (const std::optional<Step> related = derive_related(operation, known)) return *related;
  const Arithmetic row = kOperators.at(operation.getOpcode());
  const Step result = step({row.op, proof_.steps[a].bits, row.is_unsigned, a, b});

  // Intervals alone cannot tell that `t - offset` is not negative after a test of `t >= offset`.
  const auto orders_operands = [&](const Condition& condition) {
    return condition.subject == operation.getOperand(0) && condition.bound == operation.getOperand(1) &&
           (ICmpInst::isGE(condition.predicate) || ICmpInst::isGT(condition.predicate));
  };
  if (row.op != RangeOp::Subtract || none_of(readings_of(known), orders_operands)) return result;
  const Step zero = constant(0, bits_of(a));
  const Step both_positive = compare(apply(RangeOp::Minimum, a, b), CmpInst::ICMP_SGE, zero);
  return select(both_positive, where(result, CmpInst::ICMP_SGE, zero), result);
}

RangeSteps::Step RangeSteps::derive_call(CallInst& call, const Condition* known) {
  const auto bits = static_cast<std::uint8_t>(width_of(&call));
  const auto of_operands = [&](RangeOp op, bool is_unsigned) {
    const Step a = range(call.getArgOperand(0), known);
    return step({op, bits, is_unsigned, a, range(call.getArgOperand(1), known)});
  };
  if (const auto* extreme = dyn_cast<MinMaxIntrinsic>(&call))
    return of_operands(extreme->isMin() ? RangeOp::Minimum : RangeOp::Maximum, !extreme->isSigned());
  if (call.getIntrinsicID() == Intrinsic::usub_sat) {
    const Step larger = of_operands(RangeOp::Maximum, true);
    return apply(RangeOp::Subtract, larger, range(call.getArgOperand(1), known));
  }

  const std::optional<Op> op = op_of(&call);
  const auto extent = [&](RangeOp which) { return leaf(which, bits, constant_operand(call, 0)); };
  const auto below = [&](Step count) { return apply(RangeOp::UpTo, apply(RangeOp::Subtract, count, constant(1, 32))); };
  if (op == Op::Argument) return extent(RangeOp::Argument);
  if (op == Op::GroupSize) return extent(RangeOp::GroupSize);
  if (op == Op::GridSize) return extent(RangeOp::GridSize);
  if (op == Op::LocalId) return below(extent(RangeOp::GroupSize));
  if (op == Op::GroupId) return below(extent(RangeOp::GridSize));
  if (op == Op::LaneId) return below(constant(kMaxSubgroupSize, bits));
  if (op != Op::LocalIndex) return unknown(bits);
  Step volume = leaf(RangeOp::GroupSize, bits, 0);
  for (const int axis : {1, 2}) volume = apply(RangeOp::Multiply, volume, leaf(RangeOp::GroupSize, bits, axis));
  return below(volume);
}

RangeSteps::Step RangeSteps::derive_load(LoadInst& load) {
  const unsigned bits = width_of(&load);
  const std::optional<std::uint32_t> offset = inlined_place(program_, load);
  return offset && (bits == 32 || bits == 64) ? leaf(RangeOp::Uniform, bits, *offset) : unknown(bits);
}

}  // namespace lanewise::compiler
