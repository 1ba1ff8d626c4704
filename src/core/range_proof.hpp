// Range checks that a launch can settle beforehand. The compiler reduces a kernel's index arithmetic to steps on
// intervals. The runtime runs them on a launch's grid and arguments, and asks for code without the checks that passed.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/interval.hpp"
#include "lanewise/dim3.hpp"

namespace lanewise {

/// `a`, `b` and `c` are the operands. As in LLVM, a signed one-bit number is -1 for true.
enum class RangeOp : std::uint8_t {
  Argument,   ///< At offset `number` of the argument block.
  Uniform,    ///< The same, but only if uniforms are inlined there.
  GroupSize,  ///< Along axis `number`.
  GridSize,
  Constant,
  Unknown,
  Convert,  ///< `a`, in this step's width.
  UpTo,     ///< From zero to the most that `a` is.
  Select,
  Unite,
  Contains,
  Compare,  ///< By the `Relation` in `number`.
  Where,    ///< What is left of `a` if that comparison holds.
  Onward,
  Add,
  Subtract,
  Multiply,
  Divide,
  Remainder,
  Minimum,
  Maximum,
  ShiftLeft,
  ShiftRight,
  And,
  Mix,
};

struct RangeStep {
  RangeOp op = RangeOp::Unknown;
  /// The result wraps to this width, from 1 to 64, or to `kExactBits`.
  std::uint8_t bits = 64;
  /// Whether the operands are read as unsigned.
  bool is_unsigned = false;
  /// Earlier steps.
  std::uint32_t a = 0;
  std::uint32_t b = 0;
  std::uint32_t c = 0;
  std::int64_t number = 0;

  friend auto operator<=>(const RangeStep&, const RangeStep&) = default;
};

/// Wide enough that no sum of 64-bit numbers wraps, nor any product of 32-bit ones.
inline constexpr std::uint8_t kExactBits = 66;

/// For any 32-bit `n`, `n / divisor` is `(n + (n * multiplier >> 32)) >> shift` (Granlund and Montgomery, 1994).
struct Reciprocal {
  /// `divisor` is from 1 to 2^31 - 1.
  static Reciprocal of(std::uint32_t divisor);

  std::uint32_t multiplier;
  std::uint32_t shift;
  std::uint32_t divisor;
};

/// Where the argument block has room for the `Reciprocal` of a step's value.
struct Divisor {
  std::uint32_t step = 0;
  std::uint32_t offset = 0;
};

struct RangeProof {
  std::vector<RangeStep> steps;
  /// For each of the kernel's claims, the step that must be true.
  std::vector<std::uint32_t> claims;
  std::vector<Divisor> divisors;
};

/// The claims that hold. Past `kBits` of them, several share a bit.
struct Facts {
  static constexpr std::size_t kBits = 512;

  bool has(std::size_t claim) const { return (words[claim % kBits / 64] >> claim % 64 & 1) != 0; }
  void set(std::size_t claim, bool holds);
  Facts shared_with(const Facts& other) const;
  bool includes(const Facts& other) const { return shared_with(other) == other; }
  int count() const;

  friend bool operator==(const Facts&, const Facts&) = default;

  std::array<std::uint64_t, kBits / 64> words{};
};

/// A launch of this many threads repays compiling a variant for it.
inline constexpr std::uint32_t kLargeLaunchThreads = 1 << 16;

struct LaunchValues {
  /// The prover fills in the reciprocals.
  std::span<std::byte> arguments;
  bool inline_uniforms = false;
  Dim3 block;
  /// Absent where the device reads it from a buffer.
  std::optional<Dim3> grid;
};

/// Keeps its last results, so a launch pays only for the steps whose inputs have changed.
class Prover {
 public:
  explicit Prover(const RangeProof& proof);

  const Facts& prove(const LaunchValues& launch);

 private:
  void run_steps(const LaunchValues& launch);
  Interval read(const RangeStep& step, const LaunchValues& launch) const;
  Interval compute(const RangeStep& step) const;

  const RangeProof& proof_;
  std::vector<std::uint32_t> inputs_;
  std::vector<Interval> values_;
  std::vector<char> changed_;
  bool has_run_ = false;
  Facts facts_;
};

}  // namespace lanewise
