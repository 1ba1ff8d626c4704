// The built-in functions and the operators. builtin_table.cpp declares them all.
#pragma once

#include <span>

#include "compiler/form/ops.hpp"
#include "compiler/wgsl/model/tree.hpp"

namespace lanewise::compiler::wgsl {

/// The operations that both the evaluator and the emitter know. Every other built-in function is a formula over them.
enum class Primitive : std::uint8_t {
  None,
  // One component at a time; a scalar operand stands for a vector of copies.
  Add,
  Subtract,
  Multiply,
  Divide,
  Remainder,
  Negate,
  Not,
  And,
  Or,
  Xor,
  ShiftLeft,
  ShiftRight,
  Equal,
  NotEqual,
  Less,
  LessEqual,
  Select,
  Abs,
  Min,
  Max,
  Floor,
  Ceil,
  Trunc,
  Round,
  Sqrt,
  Fma,
  Pow,
  Atan2,
  Ldexp,
  Exponent,
  Library,
  CountOnes,
  LeadingZeros,
  TrailingZeros,
  ReverseBits,
  // Only at run time.
  ArrayLength,
  BufferLength,
  AtomicLoad,
  AtomicStore,
  AtomicUpdate,
  AtomicSubtract,
  AtomicExchange,
  AtomicCompareExchange,
  WorkgroupBarrier,
  StorageBarrier,
  SubgroupBarrier,
  UniformLoad,
  Lane,
  FirstLane,
  Ballot,
  Shuffle,
  Reduce,
  InclusiveScan,
  ExclusiveScan,
};

/// How a built-in function is computed. One with no body serves textures or graphics, and is only ever checked.
struct Body {
  constexpr Body() = default;
  constexpr Body(Primitive primitive, Reduction reduction = {}) : primitive(primitive), reduction(reduction) {}
  constexpr Body(Math math, double (*host)(double)) : primitive(Primitive::Library), math(math), host(host) {}
  constexpr Body(const char* formula) : formula(formula) {}

  Primitive primitive = Primitive::None;
  Reduction reduction{};
  Math math{};
  double (*host)(double) = nullptr;
  const char* formula = nullptr;
};

enum Trait : std::uint16_t {
  kRuntime = 1 << 0,         ///< Never evaluated early.
  kDiscardable = 1 << 1,     ///< The result may go unused.
  kReads = 1 << 2,           ///< Through its first argument.
  kWrites = 1 << 3,          ///< Through its first argument.
  kVaries = 1 << 4,          ///< The result may differ between the invocations of a subgroup.
  kBarrier = 1 << 5,         ///< Needs control flow that is uniform in the workgroup.
  kSubgroup = 1 << 6,        ///< Needs control flow that is uniform in the subgroup.
  kDerivative = 1 << 7,      ///< For fragment shaders, in uniform control flow.
  kUniformOperand = 1 << 8,  ///< Its last argument must be uniform too.
  kDialect = 1 << 9,         ///< Not in the specification.
};

/// A rule for those operands that are known early, even if others are not.
enum class OperandRule : std::uint8_t {
  None,
  Divisor,
  Shift,
  Bounds,
  Edges,
  BitRange,
  Exponent,
  HalfRange,
  Lane,
  ConstantLane,
  QuadLane,
  TexelOffset,
  Gather,
};

struct Builtin {
  /// Separated by spaces.
  std::string_view names;
  /// The types that `T` may be, one bit for each `Kind`.
  std::uint16_t scalars;
  std::string_view signatures;
  Body body = {};
  std::uint16_t traits = 0;
  OperandRule rule = OperandRule::None;

  bool has(Trait trait) const { return (traits & trait) != 0; }
};

std::span<const Builtin> builtin_table();

bool is_builtin_function(llvm::StringRef name);

/// A built-in function, fitted to a call's arguments.
struct Overload {
  const Builtin* builtin = nullptr;
  llvm::SmallVector<const Type*, 4> parameters;
  const Type* result = nullptr;
  /// What `N` stands for in the signature.
  std::uint32_t size = 0;
};

/// The best overload for these loaded arguments, if any fits.
std::optional<Overload> find_overload(Module& module, llvm::StringRef name, llvm::ArrayRef<Expr*> arguments);

/// One line for each form of the function, for an error message.
std::string describe_overloads(llvm::StringRef name, bool pedantic);

}  // namespace lanewise::compiler::wgsl
