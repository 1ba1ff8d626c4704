#include "compiler/targets/simd/lanes/shapes.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/KnownBits.h>

#include <numeric>

#include "compiler/targets/simd/prepare/access.hpp"

namespace lanewise::compiler::simd {

using namespace llvm;

unsigned Shape::flat_run(unsigned width) const {
  unsigned length = run;
  for (unsigned lane = 1; lane < width && length > 1; ++lane) {
    if (offsets[lane] != offsets[lane - 1]) length = std::gcd(length, lane);
  }
  return length;
}

std::pair<unsigned, unsigned> Shape::extremes(unsigned first, unsigned count) const {
  const auto [lowest, highest] = std::minmax_element(offsets.begin() + first, offsets.begin() + first + count);
  return {lowest - offsets.begin(), highest - offsets.begin()};
}

std::uint64_t Shape::span(unsigned first, unsigned count) const {
  const auto [lowest, highest] = extremes(first, count);
  return static_cast<std::uint64_t>(offsets[highest]) - static_cast<std::uint64_t>(offsets[lowest]);
}

bool Shape::steps_like(const Shape& other, unsigned width) const {
  return all_of(seq(width), [&](unsigned lane) {
    return offsets[lane] + 0ULL - offsets[0] == other.offsets[lane] + 0ULL - other.offsets[0];
  });
}

Value* only_source(const PHINode& phi) {
  Value* source = phi.getIncomingValue(0);
  for (Value* other : phi.incoming_values()) {
    if (isa<UndefValue>(source)) source = other;
    if (other != source && !isa<UndefValue>(other)) return nullptr;
  }
  return source;
}

Shapes Shapes::of_gang(const Sequence& piece, unsigned width, bool is_only_gang) {
  Shapes shapes(width, is_only_gang, nullptr);
  shapes.solve(piece);
  return shapes;
}

Shapes Shapes::of_gang(const Sequence& piece, unsigned width, const ValueSet& differing) {
  Shapes shapes(width, false, &differing);
  shapes.solve(piece);
  return shapes;
}

Shapes Shapes::of_invocation(const Sequence& piece, unsigned width) {
  Shapes shapes(width, false, nullptr);
  shapes.is_single_ = true;
  shapes.solve(piece);
  return shapes;
}

Shapes Shapes::of_workgroup(const Sequence& piece, const ValueSet& differing) {
  Shapes shapes(1, false, &differing);
  shapes.solve(piece);
  return shapes;
}

const Shape& Shapes::operator[](const Value* value) const {
  const auto [entry, is_new] = shapes_.try_emplace(value);
  Shape& shape = entry->second;
  if (!is_new || isa<Instruction>(value)) return shape;
  shape.run = width_;
  if (const auto* number = dyn_cast<ConstantInt>(value); number != nullptr && number->getBitWidth() <= 64) {
    shape.offsets.fill(number->getSExtValue());
    shape.zeros = 64;
  }
  return shape;
}

bool Shapes::is_uniform(const Value* value) const {
  const Shape& shape = (*this)[value];
  return shape.exact && shape.flat_run(width_) == width_;
}

void Shapes::solve(const Sequence& piece) {
  for (std::size_t known = SIZE_MAX; std::exchange(known, varying_phis_.size()) != varying_phis_.size();) visit(piece);
}

void Shapes::visit(const Sequence& sequence) {
  for (const auto& [index, construct] : enumerate(sequence)) {
    if (construct.kind == Construct::Kind::Block) {
      for (const Instruction& value : make_range(construct.block->getFirstNonPHIIt(), construct.block->end())) {
        if (!value.getType()->isVoidTy()) shapes_[&value] = shape_of(value);
      }
      continue;
    }
    const BasicBlock& after = *sequence[index + 1].block;
    if (construct.kind == Construct::Kind::Loop) {
      visit_loop(construct, after);
      continue;
    }
    visit(construct.body);
    visit(construct.otherwise);
    for (const PHINode& phi : after.phis()) {
      if (const Value* source = only_source(phi)) {
        (shapes_[&phi] = (*this)[source]).guess = Guess::None;
      } else {
        shapes_[&phi] = is_uniform(condition_of(construct)) ? shape_of_choice(phi) : Shape();
      }
    }
  }
}

void Shapes::visit_loop(const Construct& loop, const BasicBlock& after) {
  const BasicBlock& header = *loop.body.front().block;
  for (const PHINode& phi : header.phis()) {
    const bool starts_uniform = is_uniform(phi.getIncomingValue(phi.getIncomingBlock(0) == loop.block ? 1 : 0));
    if (!starts_uniform) varying_phis_.insert(&phi);
    shapes_[&phi] = varying_phis_.contains(&phi) ? Shape() : uniform(phi);
  }
  visit(loop.body);
  for (const PHINode& phi : header.phis()) {
    if (!is_uniform(phi.getIncomingValueForBlock(loop.block))) varying_phis_.insert(&phi);
  }
  // Lanes that leave on different trips take different values with them.
  for (const PHINode& phi : after.phis()) {
    (shapes_[&phi] = is_uniform(condition_of(loop)) ? (*this)[phi.getIncomingValue(0)] : Shape()).guess = Guess::None;
  }
}

Shape Shapes::uniform(const Instruction& value) const {
  Shape shape{.run = width_};
  if (!is_workgroup() && value.getType()->isIntegerTy())
    shape.zeros = computeKnownBits(&value, value.getDataLayout()).countMinTrailingZeros();
  return shape;
}

Shape Shapes::uniform_if_operands_are(const Instruction& value) const {
  return all_of(value.operands(), [&](const Value* operand) { return is_uniform(operand); }) ? uniform(value) : Shape();
}

/// All lanes take the same side, so a pattern that both sides have is kept.
Shape Shapes::shape_of_choice(const PHINode& phi) const {
  if (const Shape shape = uniform_if_operands_are(phi); shape.is_known() || is_workgroup()) return shape;
  if (phi.getNumIncomingValues() != 2 || phi.getType()->getScalarSizeInBits() < 32) return {};
  Shape shape = (*this)[phi.getIncomingValue(0)];
  const Shape& other = (*this)[phi.getIncomingValue(1)];
  if (!shape.is_known() || !other.is_known() || !shape.steps_like(other, width_)) return {};
  shape.zeros = shape.offsets == other.offsets ? std::min(shape.zeros, other.zeros) : 0;
  shape.run = std::min(shape.run, other.run);
  shape.exact &= other.exact;
  shape.has_edges |= other.has_edges;
  shape.guess = Guess::None;
  return shape;
}

Shape Shapes::shape_of_op(const CallInst& call, Op op) const {
  if (is_single_ || spread_of(op) == Spread::Workgroup) return uniform(call);
  if (spread_of(op) == Spread::Operands) return uniform_if_operands_are(call);
  if (is_workgroup()) return {};
  if (counts_lanes(&call)) {
    Shape shape{.run = width_, .zeros = is_only_gang_ ? 64 : Log2_32(width_)};
    std::iota(shape.offsets.begin(), shape.offsets.end(), 0);
    return shape;
  }
  const bool is_broadcast = op == Op::Shuffle && (is_uniform(call.getOperand(1)) || is_uniform(call.getOperand(2)));
  return is_broadcast || op == Op::LocalId || spread_of(op) == Spread::Subgroup ? uniform(call) : Shape();
}

Shape Shapes::shape_of(const Instruction& instruction) const {
  if (const std::optional<Op> op = op_of(&instruction)) return shape_of_op(cast<CallInst>(instruction), *op);
  if (const auto* load = dyn_cast<LoadInst>(&instruction)) {
    // Gangs run at different times, and may each see something else.
    const bool differs = (is_workgroup() && !load->isSimple()) ||
                         (differing_ != nullptr && differing_->contains(load->getPointerOperand()));
    return differs ? Shape() : uniform_if_operands_are(instruction);
  }
  if (instruction.mayReadOrWriteMemory()) return {};
  if (const Shape shape = uniform_if_operands_are(instruction); shape.is_known() || is_workgroup()) return shape;

  SmallVector<const Shape*, 4> operands;
  for (const Value* operand : instruction.operands()) operands.push_back(&(*this)[operand]);
  return shape_of_operation(instruction, operands, width_);
}

}  // namespace lanewise::compiler::simd
