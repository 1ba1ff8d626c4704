// The primitives, on constants.
#include <cmath>

#include "compiler/wgsl/model/builtins.hpp"
#include "compiler/wgsl/model/constants.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::wgsl {
namespace {

using llvm::APInt;
using Operands = llvm::ArrayRef<Constant>;

bool is_equal(const Constant& a, const Constant& b) { return a.integer == b.integer && a.real == b.real; }

double fold_real(const Body& body, Operands operands) {
  const double a = operands.front().real;
  const double b = operands.size() > 1 ? operands[1].real : 0;
  switch (body.primitive) {
    case Primitive::Add:
      return a + b;
    case Primitive::Subtract:
      return a - b;
    case Primitive::Multiply:
      return a * b;
    case Primitive::Divide:
    case Primitive::Remainder:
      if (b == 0) fold_error("division by zero");
      return body.primitive == Primitive::Divide ? a / b : std::fmod(a, b);
    case Primitive::Negate:
      return -a;
    case Primitive::Abs:
      return std::fabs(a);
    case Primitive::Floor:
      return std::floor(a);
    case Primitive::Ceil:
      return std::ceil(a);
    case Primitive::Trunc:
      return std::trunc(a);
    case Primitive::Round:
      return std::copysign(a - std::remainder(a, 1), a);
    case Primitive::Sqrt:
      return std::sqrt(a);
    case Primitive::Fma:
      return std::fma(a, b, operands[2].real);
    case Primitive::Pow:
      if (a < 0 || (a == 0 && b <= 0)) fold_error("pow({}, {}) is not defined", a, b);
      return std::pow(a, b);
    case Primitive::Atan2:
      return std::atan2(a, b);
    case Primitive::Ldexp:
      return std::scalbln(a, operands[1].integer);
    case Primitive::Library:
      return body.host(a);
    default:
      internal_error("a primitive has no rule for floats");
  }
}

/// Sets `overflow` if the exact result, taken as signed, is another.
APInt fold_integer(Primitive primitive, Operands operands, bool& overflow) {
  const Type* type = operands.front().type;
  const APInt a = bits_of(operands.front());
  const APInt b = bits_of(operands.back());
  const unsigned width = a.getBitWidth();
  const auto shift = static_cast<unsigned>(type->is_abstract() ? b.getLimitedValue(width) : b.urem(width));
  switch (primitive) {
    case Primitive::Add:
      return a.sadd_ov(b, overflow);
    case Primitive::Subtract:
      return a.ssub_ov(b, overflow);
    case Primitive::Multiply:
      return a.smul_ov(b, overflow);
    case Primitive::Divide:
    case Primitive::Remainder:
      if (b.isZero()) fold_error("division by zero");
      if (!type->is_signed()) return primitive == Primitive::Divide ? a.udiv(b) : a.urem(b);
      if (a.isMinSignedValue() && b.isAllOnes()) fold_error("dividing {} by -1 overflows", a.getSExtValue());
      return primitive == Primitive::Divide ? a.sdiv(b) : a.srem(b);
    case Primitive::Negate:
      return -a;
    case Primitive::Abs:
      return type->is_signed() ? a.abs() : a;
    case Primitive::Not:
      return ~a;
    case Primitive::And:
      return a & b;
    case Primitive::Or:
      return a | b;
    case Primitive::Xor:
      return a ^ b;
    case Primitive::ShiftLeft:
      return a.shl(shift);
    case Primitive::ShiftRight:
      return type->is_signed() ? a.ashr(shift) : a.lshr(shift);
    case Primitive::CountOnes:
      return {width, a.popcount()};
    case Primitive::LeadingZeros:
      return {width, a.countl_zero()};
    case Primitive::TrailingZeros:
      return {width, a.countr_zero()};
    case Primitive::ReverseBits:
      return a.reverseBits();
    default:
      internal_error("a primitive has no rule for integers");
  }
}

}  // namespace

Constant fold(const Builtin& builtin, const Type* type, Operands operands) {
  const Constant& a = operands.front();
  const Constant& b = operands.back();
  switch (builtin.body.primitive) {
    case Primitive::Equal:
      return {type, is_equal(a, b)};
    case Primitive::NotEqual:
      return {type, !is_equal(a, b)};
    case Primitive::Less:
      return {type, is_less(a, b)};
    case Primitive::LessEqual:
      return {type, !is_less(b, a)};
    case Primitive::Select:
      return operands[operands[2].integer];
    case Primitive::Min:
      return is_less(b, a) ? b : a;
    case Primitive::Max:
      return is_less(a, b) ? b : a;
    case Primitive::Exponent:
      return {type, a.real == 0 ? 0 : std::ilogb(a.real) + 1};
    default:
      break;
  }
  if (type->is_float()) return make_real(type, fold_real(builtin.body, operands));
  bool overflow = false;
  const APInt result = fold_integer(builtin.body.primitive, operands, overflow);
  if (overflow && type->is_abstract()) fold_error("the result does not fit in 64 bits");
  return make_integer(type, result.getZExtValue());
}

}  // namespace lanewise::compiler::wgsl
