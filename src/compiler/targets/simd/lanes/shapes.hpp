// How each value of a piece varies across the lanes of a gang.
#pragma once

#include <llvm/IR/Instructions.h>

#include <array>
#include <unordered_map>

#include "compiler/passes/cut_barriers.hpp"
#include "compiler/passes/structurize.hpp"
#include "compiler/targets/simd/vectorize.hpp"

namespace lanewise::compiler::simd {

/// What must hold at run time for a guessed shape, beyond what its operands need.
enum class Guess : std::uint8_t {
  None,
  NoUnsignedWrap,  ///< The operand of an extension does not wrap round within a run.
  NoSignedWrap,
  SameQuotient,  ///< A division, remainder, shift or mask leaves one quotient for a run.
  TakesFirst,    ///< A select, minimum or maximum gives its first choice in every lane.
  TakesSecond,
  TakesEither,
};

/// The lanes of a gang fall into runs, such as the rows of a two-dimensional workgroup. Within a run, a lane's value is
/// a base plus a constant offset, modulo the type's size. One scalar for each run then gives them all.
///
/// This holds in lanes that are switched off too, as if they had run.
struct Shape {
  /// A power of two; 0 where nothing is known.
  unsigned run = 0;
  std::array<std::int64_t, kMaxWidth> offsets{};
  /// The number of low bits that are zero in every base.
  unsigned zeros = 0;
  /// If not, the shape is the likely case, and holds only when tests of the scalars pass.
  bool exact = true;
  /// Whether it rests on a guess that fails at the edges of an array, and not only where an index overflows.
  bool has_edges = false;
  Guess guess = Guess::None;

  bool is_known() const { return run != 0; }
  /// The longest runs whose lanes are equal.
  unsigned flat_run(unsigned width) const;
  /// The lanes with the lowest and highest offset among `count` from `first`.
  std::pair<unsigned, unsigned> extremes(unsigned first, unsigned count) const;
  /// The difference between those offsets.
  std::uint64_t span(unsigned first, unsigned count) const;
  /// Whether the two have the same differences between their offsets.
  bool steps_like(const Shape& other, unsigned width) const;
};

/// The shape of arithmetic, from its operands' shapes.
Shape shape_of_operation(const llvm::Instruction& operation, llvm::ArrayRef<const Shape*> operands, unsigned width);

/// The one value that a phi can have, `undef` aside; null if it has several.
llvm::Value* only_source(const llvm::PHINode& phi);

class Shapes {
 public:
  /// With `is_only_gang`, the first lane is known to be the workgroup's first.
  static Shapes of_gang(const Sequence& piece, unsigned width, bool is_only_gang);
  /// The same before any variable has moved to memory, given those that are not uniform.
  static Shapes of_gang(const Sequence& piece, unsigned width, const ValueSet& differing);
  /// For a gang whose only active lane is the first, so that its ids are uniform too.
  static Shapes of_invocation(const Sequence& piece, unsigned width);
  /// Finds only what is uniform across a whole workgroup, given the variables that are not.
  static Shapes of_workgroup(const Sequence& piece, const ValueSet& differing);

  const Shape& operator[](const llvm::Value* value) const;
  /// Whether all active lanes are certain to have the same value.
  bool is_uniform(const llvm::Value* value) const;

 private:
  Shapes(unsigned width, bool is_only_gang, const ValueSet* differing)
      : width_(width), is_only_gang_(is_only_gang), differing_(differing) {}

  bool is_workgroup() const { return width_ == 1; }
  void solve(const Sequence& piece);
  void visit(const Sequence& sequence);
  void visit_loop(const Construct& loop, const llvm::BasicBlock& after);
  Shape shape_of(const llvm::Instruction& instruction) const;
  Shape shape_of_choice(const llvm::PHINode& phi) const;
  Shape shape_of_op(const llvm::CallInst& call, Op op) const;
  Shape uniform(const llvm::Instruction& value) const;
  Shape uniform_if_operands_are(const llvm::Instruction& value) const;

  unsigned width_;
  bool is_only_gang_;
  bool is_single_ = false;
  /// May be null.
  const ValueSet* differing_;
  /// Constants are added when they are asked for.
  mutable std::unordered_map<const llvm::Value*, Shape> shapes_;
  /// Loops' phis are taken to be uniform until they are found here.
  ValueSet varying_phis_;
};

/// The condition of an `If`, or that of a `Loop`'s latch.
inline llvm::Value* condition_of(const Construct& construct) {
  return llvm::cast<llvm::BranchInst>(construct.block->getTerminator())->getCondition();
}

}  // namespace lanewise::compiler::simd
