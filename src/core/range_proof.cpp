#include "core/range_proof.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "lanewise/device_info.hpp"

namespace lanewise {
namespace {

const Interval kTrue = Interval::of(-1);
const Interval kFalse = Interval::of(0);

/// From `RangeOp::Add` on.
constexpr std::array kArithmetic{intervals::add,         intervals::subtract,   intervals::multiply,
                                 intervals::divide,      intervals::remainder,  intervals::minimum,
                                 intervals::maximum,     intervals::shift_left, intervals::shift_right,
                                 intervals::bitwise_and, intervals::bitwise_mix};

/// By `Relation`.
constexpr std::array kOpposites{Relation::GreaterOrEqual, Relation::Greater,  Relation::LessOrEqual,
                                Relation::Less,           Relation::NotEqual, Relation::Equal};

bool is_input(RangeOp op) { return op <= RangeOp::GridSize; }

unsigned operand_count(RangeOp op) {
  return op <= RangeOp::Unknown ? 0 : op <= RangeOp::UpTo ? 1 : op == RangeOp::Select ? 3 : 2;
}

Interval either(const Interval& a, const Interval& b) {
  return a.is_empty() ? b : b.is_empty() ? a : intervals::unite(a, b);
}

Interval compare(const Interval& a, Relation relation, const Interval& b) {
  const bool may_hold = !a.where(relation, b).is_empty();
  const bool may_fail = !a.where(kOpposites[static_cast<std::size_t>(relation)], b).is_empty();
  return either(may_hold ? kTrue : Interval{}, may_fail ? kFalse : Interval{});
}

}  // namespace

Reciprocal Reciprocal::of(std::uint32_t divisor) {
  const auto shift = static_cast<std::uint32_t>(std::bit_width(divisor - 1));
  const std::uint64_t excess = (std::uint64_t{1} << shift) - divisor;
  return {static_cast<std::uint32_t>((excess << 32) / divisor + 1), shift, divisor};
}

void Facts::set(std::size_t claim, bool holds) {
  std::uint64_t& word = words[claim % kBits / 64];
  word = (word & ~(std::uint64_t{1} << claim % 64)) | std::uint64_t{holds} << claim % 64;
}

Facts Facts::shared_with(const Facts& other) const {
  Facts both;
  std::ranges::transform(words, other.words, both.words.begin(), std::bit_and());
  return both;
}

int Facts::count() const {
  int total = 0;
  for (const std::uint64_t word : words) total += std::popcount(word);
  return total;
}

Prover::Prover(const RangeProof& proof) : proof_(proof), values_(proof.steps.size()), changed_(proof.steps.size()) {
  for (std::uint32_t index = 0; index < proof.steps.size(); ++index) {
    if (is_input(proof.steps[index].op)) inputs_.push_back(index);
  }
}

const Facts& Prover::prove(const LaunchValues& launch) {
  run_steps(launch);
  for (const Divisor& divisor : proof_.divisors) {
    const Wide value = std::clamp<Wide>(values_[divisor.step].low, 1, INT32_MAX);
    const Reciprocal reciprocal = Reciprocal::of(static_cast<std::uint32_t>(value));
    std::memcpy(&launch.arguments[divisor.offset], &reciprocal, sizeof reciprocal);
  }
  return facts_;
}

void Prover::run_steps(const LaunchValues& launch) {
  const auto update = [&](std::size_t index, const Interval& value) {
    changed_[index] = static_cast<char>(std::exchange(values_[index], value) != value);
    return changed_[index] != 0;
  };
  const bool is_first = !std::exchange(has_run_, true);
  bool any_changed = is_first;
  for (const std::uint32_t index : inputs_) any_changed |= update(index, read(proof_.steps[index], launch));
  if (!any_changed) return;

  for (std::size_t index = 0; index < values_.size(); ++index) {
    const RangeStep& step = proof_.steps[index];
    if (is_input(step.op)) continue;
    changed_[index] = 0;
    if (is_first || (changed_[step.a] | changed_[step.b] | changed_[step.c]) != 0)
      update(index, compute(step).wrapped(step.bits));
  }
  for (std::size_t claim = 0; claim < proof_.claims.size(); ++claim) {
    facts_.set(claim, (claim < Facts::kBits || facts_.has(claim)) && kTrue.contains(values_[proof_.claims[claim]]));
  }
}

Interval Prover::read(const RangeStep& step, const LaunchValues& launch) const {
  const auto axis = static_cast<unsigned>(step.number);
  if (step.op == RangeOp::GroupSize) return Interval::of(launch.block[axis]);
  if (step.op == RangeOp::GridSize)
    return launch.grid ? Interval::of((*launch.grid)[axis]) : Interval::between(1, kMaxGrid[axis]);
  if (step.op == RangeOp::Uniform && !launch.inline_uniforms) return Interval::any(step.bits);
  std::uint64_t bits = 0;
  std::memcpy(&bits, &launch.arguments[step.number], step.bits / 8);
  return Interval::of(bits).wrapped(step.bits);
}

Interval Prover::compute(const RangeStep& step) const {
  const auto operand = [&](std::uint32_t index) {
    return step.is_unsigned ? values_[index].wrapped(proof_.steps[index].bits, true) : values_[index];
  };
  if (operand_count(step.op) == 0)
    return step.op == RangeOp::Constant ? Interval::of(step.number) : Interval::any(step.bits);
  const Interval a = operand(step.a);
  const Interval b = operand(step.b);
  if (step.op == RangeOp::Select)
    return either(a.contains(kTrue) ? b : Interval{}, a.contains(kFalse) ? operand(step.c) : Interval{});
  if (step.op == RangeOp::Unite) return either(a, b);
  if (step.op == RangeOp::Contains) return a.contains(b) ? kTrue : kFalse;
  if (a.is_empty() || (operand_count(step.op) == 2 && b.is_empty())) return {};

  const auto relation = static_cast<Relation>(step.number);
  switch (step.op) {
    case RangeOp::Convert:
      return a;
    case RangeOp::UpTo:
      return Interval::between(0, a.high);
    case RangeOp::Compare:
      return compare(a, relation, b);
    case RangeOp::Where:
      // Reading a signed interval as unsigned may widen it.
      return a.where(relation, b).wrapped(step.bits).where(Relation::Equal, values_[step.a]);
    case RangeOp::Onward:
      return intervals::onward(a, b, step.bits);
    default:
      return kArithmetic[static_cast<std::size_t>(step.op) - static_cast<std::size_t>(RangeOp::Add)](a, b);
  }
}

}  // namespace lanewise
