// What each kind of integer arithmetic does to a shape. An exact rule comes before a guess.
#include <llvm/IR/IntrinsicInst.h>

#include <bit>

#include "compiler/targets/simd/lanes/division.hpp"
#include "compiler/targets/simd/lanes/shapes.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

/// Each run costs a copy of the scalar code.
constexpr unsigned kMaxRuns = 4;
constexpr unsigned kMinRun = 4;

class Rules {
 public:
  Rules(const Instruction& operation, ArrayRef<const Shape*> operands, unsigned width)
      : operation_(operation), operands_(operands), width_(width), bits_(bits_of(operation)) {}

  Shape apply() const {
    if (!operation_.getType()->isIntegerTy() || bits_ > 64) return {};
    // A select can be guessed whatever its condition is.
    const ArrayRef<const Shape*> needed = isa<SelectInst>(operation_) ? operands_.drop_front() : operands_;
    if (!all_of(needed, [](const Shape* shape) { return shape->is_known(); })) return {};
    Shape shape = linear();
    if (!shape.is_known()) shape = flat();
    if (!shape.is_known()) shape = guessed();
    if (!shape.is_known()) return {};
    shape.exact = shape.guess == Guess::None && all_of(operands_, [](const Shape* from) { return from->exact; });
    shape.has_edges = !is_contained({Guess::None, Guess::NoUnsignedWrap, Guess::NoSignedWrap}, shape.guess) ||
                      any_of(operands_, [](const Shape* from) { return from->has_edges; });
    normalize(shape);
    return shape;
  }

 private:
  static unsigned bits_of(const Value& value) { return value.getType()->getScalarSizeInBits(); }
  const Shape& first() const { return *operands_[0]; }
  bool is_flat(const Shape& shape) const { return shape.flat_run(width_) >= std::max(kMinRun, width_ / kMaxRuns); }

  std::optional<std::uint64_t> constant() const {
    const auto* number = operands_.size() == 2 ? dyn_cast<ConstantInt>(operation_.getOperand(1)) : nullptr;
    return number != nullptr ? std::optional(number->getZExtValue()) : std::nullopt;
  }

  /// Moves what the offsets share above the base's zeros into the base.
  void normalize(Shape& shape) const {
    if (shape.zeros >= bits_) shape.zeros = 64;
    for (std::int64_t& offset : shape.offsets) offset = SignExtend64(offset, bits_);
    if (shape.zeros == 64) return;
    const std::uint64_t shared = shape.offsets[shape.extremes(0, width_).first] & (~0ULL << shape.zeros);
    for (std::int64_t& offset : shape.offsets) offset = SignExtend64(offset - shared, bits_);
  }

  /// The first operand with each offset changed.
  template <typename Change>
  Shape mapped(unsigned zeros, const Change& change) const {
    Shape shape{.run = first().run, .zeros = std::min(zeros, 64U)};
    for (unsigned lane = 0; lane < width_; ++lane)
      shape.offsets[lane] = change(static_cast<std::uint64_t>(first().offsets[lane]), lane);
    return shape;
  }

  Shape moved(unsigned zeros) const {
    return mapped(zeros, [](std::uint64_t offset, unsigned) { return offset; });
  }

  /// The number of low bits in which the first operand's lanes differ, if they are the offsets' alone: no sum then
  /// carries, and none reaches the sign.
  std::optional<unsigned> own_bits() const {
    std::uint64_t any = 0;
    for (unsigned lane = 0; lane < width_; ++lane) any |= first().offsets[lane];
    const auto bits = static_cast<unsigned>(std::bit_width(any));
    return bits <= first().zeros && bits < bits_of(*operation_.getOperand(0)) ? std::optional(bits) : std::nullopt;
  }

  /// The zeros of a flat shape's values.
  unsigned zeros_of_values(const Shape& shape) const {
    unsigned zeros = shape.zeros;
    for (unsigned lane = 0; lane < width_; ++lane)
      zeros = std::min<unsigned>(zeros, countr_zero<std::uint64_t>(shape.offsets[lane]));
    return zeros;
  }

  Shape linear() const {
    const std::optional<std::uint64_t> number = constant();
    switch (const unsigned opcode = operation_.getOpcode()) {
      case Instruction::Add:
      case Instruction::Sub: {
        const Shape& second = *operands_[1];
        Shape shape = mapped(std::min(first().zeros, second.zeros), [&](std::uint64_t offset, unsigned lane) {
          return opcode == Instruction::Add ? offset + second.offsets[lane] : offset - second.offsets[lane];
        });
        shape.run = std::min(shape.run, second.run);
        return shape;
      }
      case Instruction::Mul:
      case Instruction::Shl: {
        if (!number || (opcode == Instruction::Shl && *number >= bits_)) return {};
        const std::uint64_t factor = opcode == Instruction::Mul ? *number : 1ULL << *number;
        return mapped(first().zeros + std::countr_zero(factor),
                      [&](std::uint64_t offset, unsigned) { return offset * factor; });
      }
      case Instruction::Trunc:
        return moved(first().zeros);
      case Instruction::ZExt:
      case Instruction::SExt:
        return own_bits() ? moved(first().zeros) : Shape();
      case Instruction::And:
      case Instruction::Or:
      case Instruction::Xor:
        return number ? bitwise(opcode, *number) : Shape();
      case Instruction::ICmp:
        return comparison();
      default:
        return exact_division();
    }
  }

  Shape bitwise(unsigned opcode, std::uint64_t number) const {
    const std::uint64_t low = maskTrailingOnes<std::uint64_t>(first().zeros);
    if (opcode == Instruction::And && number <= low)
      return mapped(64, [&](std::uint64_t offset, unsigned) { return offset & number; });
    if (opcode == Instruction::Xor && number == maskTrailingOnes<std::uint64_t>(bits_))
      return mapped(first().zeros, [](std::uint64_t offset, unsigned) { return ~offset; });
    if (!own_bits()) return {};
    const unsigned zeros =
        opcode == Instruction::And ? std::max<unsigned>(first().zeros, std::countr_zero(number)) : first().zeros;
    return mapped(zeros, [&](std::uint64_t offset, unsigned) {
      return (opcode == Instruction::And  ? offset & number
              : opcode == Instruction::Or ? offset | number
                                          : offset ^ number) &
             low;
    });
  }

  /// `index < 64` is the same in all of a gang's lanes, because the bound falls between gangs.
  Shape comparison() const {
    const auto& test = cast<ICmpInst>(operation_);
    const std::optional<unsigned> own = own_bits();
    Shape bound = *operands_[1];
    if (!own || test.isEquality() || !is_flat(bound)) return {};
    if (ICmpInst::isGT(test.getPredicate()) || ICmpInst::isLE(test.getPredicate())) {
      for (std::int64_t& offset : bound.offsets) offset = static_cast<std::int64_t>(offset + 1ULL);
    }
    return zeros_of_values(bound) >= *own ? Shape{.run = std::min(first().run, bound.flat_run(width_))} : Shape();
  }

  Shape exact_division() const {
    const std::optional<Division> division = Division::of(operation_);
    if (!division || division->constant == 0 || (division->is_signed && first().zeros != 64)) return {};
    const std::optional<unsigned> own = own_bits();
    if (!own) return {};
    const std::uint64_t divisor = division->constant;
    const auto shift = static_cast<unsigned>(std::countr_zero(divisor));
    if (first().zeros == 64 || (isPowerOf2_64(divisor) && shift <= first().zeros)) {
      const unsigned zeros = first().zeros == 64 || !division->is_quotient ? 64 : first().zeros - shift;
      return mapped(zeros, [&](std::uint64_t offset, unsigned) {
        return division->is_quotient ? offset / divisor : offset % divisor;
      });
    }
    if (*own > shift) return {};
    return division->is_quotient ? Shape{.run = first().run} : moved(std::min(first().zeros, shift));
  }

  /// Any operation on lanes that are equal gives lanes that are equal.
  Shape flat() const {
    Shape shape{.run = width_};
    for (const Shape* operand : operands_) {
      if (!is_flat(*operand)) return {};
      shape.run = std::min(shape.run, operand->flat_run(width_));
    }
    if (operation_.getOpcode() == Instruction::Mul)
      shape.zeros = zeros_of_values(first()) + zeros_of_values(*operands_[1]);
    return shape;
  }

  /// Tests of a run's ends speak for all of it only while they are close together.
  bool is_narrow(const Shape& shape, const Value& value) const {
    return bits_of(value) > 2 && shape.span(0, width_) < (1ULL << (bits_of(value) - 2));
  }

  static Shape as_guess(Shape shape, Guess guess) {
    shape.guess = guess;
    return shape;
  }

  Shape guessed() const {
    if (isa<SelectInst>(operation_)) return guessed_choice(*operands_[1], *operands_[2]);
    if (isa<MinMaxIntrinsic>(operation_)) return guessed_choice(first(), *operands_[1]);
    if (!is_narrow(first(), *operation_.getOperand(0))) return {};
    if (isa<ZExtInst, SExtInst>(operation_)) {
      const unsigned zeros = std::min(first().zeros, bits_of(*operation_.getOperand(0)));
      return as_guess(moved(zeros), isa<ZExtInst>(operation_) ? Guess::NoUnsignedWrap : Guess::NoSignedWrap);
    }
    const std::optional<Division> division = Division::of(operation_);
    if (!division || !is_flat(*operands_[1])) return {};
    const unsigned run = std::min(first().run, operands_[1]->flat_run(width_));
    if (division->constant != 0 && first().span(0, run) >= division->constant) return {};
    Shape shape = division->is_quotient ? Shape() : moved(0);
    shape.run = run;
    return as_guess(shape, Guess::SameQuotient);
  }

  bool guards_divisor() const {
    const auto* first = isa<SelectInst>(operation_) ? dyn_cast<ConstantInt>(operation_.getOperand(1)) : nullptr;
    return first != nullptr && first->isOne() && all_of(operation_.uses(), [](const Use& use) {
             return cast<Instruction>(use.getUser())->isIntDivRem() && use.getOperandNo() == 1;
           });
  }

  /// An index is clamped or replaced only at the edges, so the likely choice is the one that moves with the lane.
  Shape guessed_choice(const Shape& a, const Shape& b) const {
    // The select that keeps a division from overflowing looks at the dividend too.
    if (is_flat(a) && is_flat(b)) return guards_divisor() ? as_guess(b, Guess::TakesSecond) : Shape();
    Shape shape = is_flat(a) ? as_guess(b, Guess::TakesSecond) : as_guess(a, Guess::TakesFirst);
    if (is_flat(a) || is_flat(b)) return shape;

    const auto rises = [](const Shape& of) { return of.offsets[1] > of.offsets[0]; };
    // One runs backwards, as where an index is mirrored.
    if (isa<SelectInst>(operation_) && rises(a) != rises(b))
      return rises(a) ? as_guess(a, Guess::TakesFirst) : as_guess(b, Guess::TakesSecond);

    // Both move, as where an index wraps round. If they move alike, it is enough that all lanes choose alike.
    if (!a.steps_like(b, width_)) return {};
    shape.run = std::min(a.run, b.run);
    shape.zeros = 0;
    return isa<SelectInst>(operation_) ? as_guess(shape, Guess::TakesEither) : Shape();
  }

  const Instruction& operation_;
  ArrayRef<const Shape*> operands_;
  unsigned width_;
  unsigned bits_;
};

}  // namespace

Shape shape_of_operation(const Instruction& operation, ArrayRef<const Shape*> operands, unsigned width) {
  return Rules(operation, operands, width).apply();
}

}  // namespace lanewise::compiler::simd
