#include <llvm/ADT/APFloat.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Error.h>

#include "compiler/wgsl/limits.hpp"
#include "compiler/wgsl/model/constants.hpp"
#include "compiler/wgsl/syntax/syntax.hpp"

namespace lanewise::compiler::wgsl {
namespace {

using llvm::StringRef;

struct Suffix {
  llvm::StringLiteral text;
  Kind kind;
};

constexpr Suffix kSuffixes[] = {{"i", Kind::I32},  {"u", Kind::U32},  {"f", Kind::F32}, {"h", Kind::F16},
                                {"li", Kind::I64}, {"lu", Kind::U64}, {"lf", Kind::F64}};

/// A number, cut into its pieces.
struct Spelling {
  bool hex = false;
  bool has_point = false;
  bool has_exponent = false;
  bool well_formed = false;
  StringRef whole;
  StringRef suffix;
};

Spelling split_number(StringRef text) {
  Spelling number;
  number.hex = text.consume_front_insensitive("0x");
  const auto take_digits = [&](bool hex) {
    const StringRef digits = text.take_while(hex ? llvm::isHexDigit : llvm::isDigit);
    text = text.drop_front(digits.size());
    return digits;
  };
  number.whole = take_digits(number.hex);
  number.has_point = text.consume_front(".");
  number.well_formed = (number.has_point && !take_digits(number.hex).empty()) || !number.whole.empty();
  number.has_exponent = text.consume_front_insensitive(number.hex ? "p" : "e");
  if (number.has_exponent) {
    if (!text.consume_front("+")) text.consume_front("-");
    number.well_formed &= !take_digits(false).empty();
  }
  number.suffix = text;
  return number;
}

const Type* type_of(const Module& module, const Expr& expr, const Spelling& number) {
  const bool fractional = number.has_point || number.has_exponent;
  const auto* suffix =
      std::ranges::find(kSuffixes, number.suffix, [](const Suffix& row) { return StringRef(row.text); });
  const bool suffixed = suffix != std::end(kSuffixes);
  const Type* type = module.types.scalar(suffixed     ? suffix->kind
                                         : fractional ? Kind::AbstractFloat
                                                      : Kind::AbstractInt);
  const bool suffix_fits = type->is_float() ? !number.hex || number.has_exponent : !fractional;
  if (!number.well_formed || (suffixed ? !suffix_fits : !number.suffix.empty())) {
    module.source.fail(expr.at, "'{}' is not a valid number", expr.text);
  }
  if (!number.hex && !fractional && number.whole.size() > 1 && number.whole.front() == '0') {
    module.source.fail(expr.at, "an integer cannot start with 0");
  }
  return type;
}

}  // namespace

Constant parse_number(const Module& module, const Expr& expr) {
  if (llvm::isAlpha(expr.text.front())) return {module.types.scalar(Kind::Bool), expr.text == "true"};
  if (expr.text.size() > kMaxNumberLength) {
    module.source.fail(expr.at, "this number is too long; the limit is {} characters", kMaxNumberLength);
  }
  const Spelling number = split_number(expr.text);
  const Type* type = type_of(module, expr, number);
  if (type->is_integer()) {
    std::uint64_t value = 0;
    if (number.whole.getAsInteger(number.hex ? 16 : 10, value) || value > largest_integer(type)) {
      module.source.fail(expr.at, "{} does not fit in {}", expr.text, to_string(type));
    }
    return {type, static_cast<std::int64_t>(value)};
  }
  const std::string text = expr.text.drop_back(number.suffix.size()).str();
  llvm::APFloat value(semantics_of(type));
  const auto status = llvm::expectedToOptional(value.convertFromString(
      number.hex && !number.has_exponent ? text + "p0" : text, llvm::APFloat::rmNearestTiesToEven));
  if (!status || !value.isFinite()) module.source.fail(expr.at, "{} does not fit in {}", expr.text, to_string(type));
  if (number.hex && !type->is_abstract() && *status != llvm::APFloat::opOK) {
    module.source.fail(expr.at, "{} cannot hold {} exactly", to_string(type), expr.text);
  }
  return {type, 0, value.convertToDouble()};
}

}  // namespace lanewise::compiler::wgsl
