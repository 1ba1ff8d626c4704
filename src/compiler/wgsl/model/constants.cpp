#include "compiler/wgsl/model/constants.hpp"

#include <llvm/Support/MathExtras.h>

#include <cmath>

namespace lanewise::compiler::wgsl {
namespace {

using llvm::APFloat;

APFloat rounded(const Type* type, double value) {
  APFloat result(value);
  bool inexact = false;
  result.convert(semantics_of(type), APFloat::rmNearestTiesToEven, &inexact);
  return result;
}

/// The nearest value toward zero that `real` holds.
double toward_zero(const Type* real, const llvm::APInt& value, bool is_signed) {
  APFloat result(semantics_of(real));
  result.convertFromAPInt(value, is_signed, APFloat::rmTowardZero);
  return result.convertToDouble();
}

Constant real_to_integer(const Constant& value, const Type* type) {
  const std::uint64_t highest = highest_in_both(value.type, type);
  const double clamped = std::clamp<double>(value.real, lowest_in_both(value.type, type), highest);
  return make_integer(type, clamped < 0 ? static_cast<std::int64_t>(clamped) : static_cast<std::uint64_t>(clamped));
}

Constant integer_to_real(const Constant& value, const Type* type) {
  APFloat result(semantics_of(type));
  result.convertFromAPInt(bits_of(value), value.type->is_signed(), APFloat::rmNearestTiesToEven);
  if (!result.isFinite()) fold_error("{} does not fit in {}", to_string(value), to_string(type));
  return {type, 0, result.convertToDouble()};
}

}  // namespace

const llvm::fltSemantics& semantics_of(const Type* type) {
  return type->bits() == 16 ? APFloat::IEEEhalf() : type->bits() == 32 ? APFloat::IEEEsingle() : APFloat::IEEEdouble();
}

std::uint64_t largest_integer(const Type* type) { return llvm::maxUIntN(type->bits() - (type->is_signed() ? 1 : 0)); }

std::uint64_t highest_in_both(const Type* real, const Type* integer) {
  return static_cast<std::uint64_t>(toward_zero(real, llvm::APInt(64, largest_integer(integer)), false));
}

std::int64_t lowest_in_both(const Type* real, const Type* integer) {
  if (!integer->is_signed()) return 0;
  return static_cast<std::int64_t>(toward_zero(real, llvm::APInt::getSignedMinValue(integer->bits()), true));
}

Constant part_of(const Constant& value, std::uint32_t index) {
  if (value.type->is_scalar()) return value;
  return value.parts.empty() ? Constant{value.type->part(index)} : *value.parts[index];
}

std::string to_string(const Constant& scalar) {
  if (scalar.type->is_float()) return fmt::format("{}", scalar.real);
  return scalar.type->is_signed() ? std::to_string(scalar.integer)
                                  : std::to_string(static_cast<std::uint64_t>(scalar.integer));
}

bool is_less(const Constant& a, const Constant& b) {
  if (a.type->is_float()) return a.real < b.real;
  return a.type->is_signed() ? a.integer < b.integer : bits_of(a).ult(bits_of(b));
}

Constant make_integer(const Type* type, std::uint64_t bits) {
  if (type->is(Kind::Bool)) return {type, static_cast<std::int64_t>(bits & 1)};
  if (type->is_signed()) return {type, llvm::SignExtend64(bits, type->bits())};
  return {type, static_cast<std::int64_t>(bits & largest_integer(type))};
}

Constant make_real(const Type* type, double value) {
  if (std::isnan(value)) fold_error("the result is not a number");
  if (std::isinf(value)) fold_error("the result is infinite");
  const APFloat result = rounded(type, value);
  if (!result.isFinite()) fold_error("{} does not fit in {}", value, to_string(type));
  return {type, 0, result.convertToDouble()};
}

Constant convert_scalar(const Constant& value, const Type* type) {
  const bool from_real = value.type->is_float();
  if (type->is(Kind::Bool)) return {type, from_real ? value.real != 0 : value.integer != 0};
  if (type->is_float()) return from_real ? make_real(type, value.real) : integer_to_real(value, type);
  if (from_real) return real_to_integer(value, type);
  const Constant result = make_integer(type, value.integer);
  if (value.type->is_abstract() && (result.integer != value.integer || (value.integer < 0 && !type->is_signed()))) {
    fold_error("{} does not fit in {}", value.integer, to_string(type));
  }
  return result;
}

llvm::APInt bits_of(const Constant& scalar) {
  if (scalar.type->is_float()) return rounded(scalar.type, scalar.real).bitcastToAPInt();
  return llvm::APInt(64, scalar.integer).trunc(scalar.type->bits());
}

Constant from_bits(const Type* type, const llvm::APInt& bits) {
  if (!type->is_float()) return make_integer(type, bits.getZExtValue());
  return make_real(type, APFloat(semantics_of(type), bits).convertToDouble());
}

}  // namespace lanewise::compiler::wgsl
