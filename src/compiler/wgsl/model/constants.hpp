// Arithmetic on single constants, as WGSL defines it.
#pragma once

#include <llvm/ADT/APFloat.h>

#include "compiler/wgsl/model/tree.hpp"

namespace lanewise::compiler::wgsl {

/// Why an operation has no value. The evaluator adds the place.
struct FoldError {
  std::string message;
};

template <typename... Args>
[[noreturn]] void fold_error(fmt::format_string<Args...> format, Args&&... args) {
  // NOLINTNEXTLINE(bugprone-std-exception-baseclass): never leaves the evaluator
  throw FoldError{fmt::format(format, std::forward<Args>(args)...)};
}

const llvm::fltSemantics& semantics_of(const Type* type);
std::uint64_t largest_integer(const Type* type);
/// The greatest value that both types hold, and the least.
std::uint64_t highest_in_both(const Type* real, const Type* integer);
std::int64_t lowest_in_both(const Type* real, const Type* integer);

/// One part of a composite, or a scalar itself, which stands for a vector of copies.
Constant part_of(const Constant& value, std::uint32_t index);
std::string to_string(const Constant& scalar);
bool is_less(const Constant& a, const Constant& b);

/// Wraps around.
Constant make_integer(const Type* type, std::uint64_t bits);
/// Rounds, and fails unless the result is finite.
Constant make_real(const Type* type, double value);
Constant convert_scalar(const Constant& value, const Type* type);
llvm::APInt bits_of(const Constant& scalar);
Constant from_bits(const Type* type, const llvm::APInt& bits);

/// Applies a built-in function that has a primitive body to scalars.
Constant fold(const Builtin& builtin, const Type* type, llvm::ArrayRef<Constant> operands);

}  // namespace lanewise::compiler::wgsl
