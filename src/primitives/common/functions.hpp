// Users' expressions and operators, as function objects that a kernel takes by value.
#pragma once

#include "lanewise/primitives.hpp"
#include "primitives/common/call.hpp"

namespace lanewise::primitives {

struct Signature {
  /// Of the struct in the kernel.
  std::string_view type;
  /// Of the argument, for messages.
  std::string_view name;
  std::string_view parameters;
  /// Where these are f32, so are the float constants. Otherwise those are f64.
  Scalar items;
  /// Whether a float is refused as its value. See `keeps_integers`.
  bool must_be_whole = false;
};

/// Results have their items' type unless the user asks for another, so a fraction would then be lost unasked.
inline bool keeps_integers(Scalar in, Scalar out) { return in == out && !is_float(in) && in != Scalar::Bool; }

/// Adds the function object's type to the kernel, and gives its value: the expression's constants.
Bytes declare_function(const Call& call, KernelSpec& spec, Signature signature, const Expression& expression);
/// Likewise for one of the library's own expressions.
Bytes declare_builtin(KernelSpec& spec, Signature signature, std::string_view text);

/// Declares `Combine` and OPERATOR for `algebra_of`.
Bytes declare_operator(const Call& call, KernelSpec& spec, const Operator& op, Scalar type);
/// What no items combine to, if anything.
std::optional<Number> identity_of(const Operator& op, Scalar type);

/// A kernel's argument of that type, from `bits_of`.
Bytes value_argument(std::uint64_t bits, Scalar type);

}  // namespace lanewise::primitives
