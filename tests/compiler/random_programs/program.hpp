// A random kernel over unsigned words, as a tree that can be printed in either language or interpreted.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "lanewise/source.hpp"

namespace lanewise::test::random {

using Word = std::uint32_t;

inline constexpr Word kVariables = 4;
inline constexpr Word kArrayLength = 6;
/// Indices reach past the array, where reads give zero and writes are dropped.
inline constexpr Word kIndexRange = 8;

/// `{0}` and `{1}` stand for the operands. No operands make the result undefined.
struct Operator {
  const char* wgsl;
  const char* cuda;
  Word (*apply)(Word, Word);
};

/// `{0}` is each lane's value and `{1}` its choice of a neighbour. `apply` gets the active lanes, as a bit mask.
struct Collective {
  const char* wgsl;
  /// Null if the language has none.
  const char* cuda;
  bool needs_all_lanes;
  Word (*apply)(std::span<const Word> values, std::uint64_t active, Word lane, Word choice);
};

std::span<const Operator> operators();
std::span<const Collective> collectives();

struct Expression {
  enum class Kind : std::uint8_t { Constant, Thread, Group, Input, Counter, Variable, Element, Operator };

  Kind kind = Kind::Constant;
  /// The constant, or which input, loop, variable or operator.
  Word number = 0;
  std::vector<Expression> operands;
};

struct Statement;
using Body = std::vector<Statement>;

struct Statement {
  enum class Kind : std::uint8_t {
    Assign,      ///< Variable `number` takes `a`.
    Store,       ///< The private array takes `a` at `b`.
    Count,       ///< Adds `a` to a workgroup atomic.
    Exchange,    ///< Publishes `a`; between two barriers, variable `number` takes thread `b`'s plus the atomic.
    Collective,  ///< Variable `number` takes collective `which` of `a` and `b`.
    If,          ///< Runs the first body if `a` is odd, and else the second.
    Switch,      ///< Runs body `a % 5`; the last is the default.
    For,         ///< Runs `a % 4` times, with counter `number`.
    DoWhile,     ///< The same, but at least once, and `a` is computed again each time.
    Call,        ///< Runs the body as a function.
    Break,
    Continue,
    Return,
  };

  Kind kind = Kind::Assign;
  Word number = 0;
  Word which = 0;
  Expression a;
  Expression b;
  std::vector<Body> bodies;
};

/// Each invocation ends, also when it returns early, by writing a hash of its variables and its array.
struct Program {
  Language language = Language::Wgsl;
  Word threads = 0;
  /// Of the workgroup array's elements. WGSL has only 32.
  Word shared_bits = 32;
  std::vector<Word> inputs;
  Body body;
};

/// A short program leaves its array alone, so that a GPU may merge its workgroups.
Program generate(Language language, Word seed, bool with_subgroups, bool is_short);

/// The kernel takes the results' buffer and then the inputs'.
Source print(const Program& program);

/// Runs one workgroup in lockstep. Lanes part at a branch and meet again where it ends.
std::vector<Word> interpret(const Program& program, Word group, Word subgroup_size);

}  // namespace lanewise::test::random
