#include "primitives/common/functions.hpp"

#include <algorithm>
#include <cctype>
#include <limits>

#include "primitives/common/checks.hpp"

namespace lanewise::primitives {
namespace {

constexpr std::size_t kMaxConstants = 64;

/// As a C++ literal would be typed, except that floats beside f32 items do not drag those into f64.
Scalar type_of_constant(const Number& number, Scalar items) {
  if (std::holds_alternative<double>(number.value())) return items == Scalar::F32 ? Scalar::F32 : Scalar::F64;
  std::uint64_t bits = 0;
  return number.store(Scalar::I32, &bits) ? Scalar::I32 : number.store(Scalar::I64, &bits) ? Scalar::I64 : Scalar::U64;
}

bool is_free_name(std::string_view name) {
  const auto is_part = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name.front())) == 0 &&
         std::ranges::all_of(name, is_part) && name != "a" && name != "b" && name != "i";
}

/// Checks slow the whole kernel, and an expression needs them only if it can divide, reach memory or assert.
bool may_fault(std::string_view text) {
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  return text.find_first_of("/%[{\"") != std::string_view::npos || (has("&") && has("*")) || has("assert");
}

/// Each member has 8 bytes, and a last one keeps the struct from being empty.
Bytes declare(KernelSpec& spec, Signature signature, std::string_view members, std::string_view text,
              std::vector<std::uint64_t> values) {
  spec.prelude.append("struct ").append(signature.type).append(" {").append(members);
  spec.prelude.append(" u64 end_of_constants; DEVICE auto operator()(").append(signature.parameters);
  spec.prelude.append(signature.must_be_whole ? ") const { return as_integer((" : ") const { return ((");
  spec.prelude.append("\n#line 1 \"expression\"\n").append(text).append("\n)); } };\n");
  values.push_back(0);
  return Bytes(std::as_bytes(std::span(values)));
}

Number limit_of(Scalar type, bool highest) {
  if (is_float(type)) return (highest ? 1 : -1) * std::numeric_limits<double>::infinity();
  const unsigned spare_bits = 64 - 8 * size_of(type);
  if (!is_signed(type)) return highest ? UINT64_MAX >> spare_bits : 0;
  return (highest ? INT64_MAX : INT64_MIN) >> spare_bits;
}

}  // namespace

Bytes declare_function(const Call& call, KernelSpec& spec, Signature signature, const Expression& expression) {
  if (expression.text.find_first_not_of(" \t\r\n") == std::string::npos) {
    call.refuse(ErrorKind::Argument, "'{}' is an empty expression", signature.name);
  }
  if (expression.constants.size() > kMaxConstants) {
    call.refuse(ErrorKind::Argument, "'{}' has over {} constants, which is the limit", signature.name, kMaxConstants);
  }
  std::string members;
  std::vector<std::uint64_t> values;
  for (const auto& [name, number] : expression.constants) {
    if (!is_free_name(name)) {
      call.refuse(ErrorKind::Argument, "'{}' cannot name a constant; use an identifier other than a, b and i", name);
    }
    const Scalar type = type_of_constant(number, signature.items);
    members.append(" alignas(8) ").append(to_string(type)).append(" ").append(name).append(";");
    values.push_back(bits_of(call, name, number, type));
  }
  spec.has_expression = true;
  if (may_fault(expression.text)) spec.faults = Faults::Report;
  return declare(spec, signature, members, expression.text, std::move(values));
}

Bytes declare_builtin(KernelSpec& spec, Signature signature, std::string_view text) {
  return declare(spec, signature, "", text, {});
}

Bytes declare_operator(const Call& call, KernelSpec& spec, const Operator& op, Scalar type) {
  const Signature signature{"Combine", "op", "const Out a, const Out b", type,
                            op.kind == Operator::Custom && !is_float(type)};
  spec.define("OPERATOR", static_cast<int>(op.kind));
  return op.kind == Operator::Custom ? declare_function(call, spec, signature, op.expression)
                                     : declare_builtin(spec, signature, "a");
}

std::optional<Number> identity_of(const Operator& op, Scalar type) {
  if (op.kind == Operator::Custom) return op.identity;
  return op.kind == Operator::Sum ? Number(0) : limit_of(type, op.kind == Operator::Min);
}

Bytes value_argument(std::uint64_t bits, Scalar type) {
  return Bytes(std::as_bytes(std::span(&bits, 1)).first(size_of(type)));
}

}  // namespace lanewise::primitives
