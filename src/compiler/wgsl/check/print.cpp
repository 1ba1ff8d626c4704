// `printf`, with C's conversions checked against the arguments, and `print`, which needs no format.
#include <llvm/ADT/StringExtras.h>

#include "compiler/wgsl/check/checker.hpp"

namespace lanewise::compiler::wgsl {
namespace {

using llvm::StringRef;

constexpr StringRef kEscapes = "ntr\\\"";
constexpr StringRef kEscaped = "\n\t\r\\\"";

class FormatCheck {
 public:
  FormatCheck(const SourceText& source, StringRef format, Offset at) : source_(source), rest_(format), at_(at) {}

  /// The format as C's printf needs it for these arguments. A vector takes one conversion for each component.
  std::string run(llvm::ArrayRef<Expr*> arguments) {
    for (const Expr* argument : arguments) {
      for (std::uint32_t lane = 0; lane < argument->type->lanes(); ++lane) {
        if (!skip_to_conversion()) source_.fail(argument->at, "the format has no conversion left for this value");
        conversion(*argument);
      }
    }
    if (skip_to_conversion()) source_.fail(at_, "the format has more conversions than there are values");
    return std::move(result_);
  }

 private:
  char take() { return rest_.empty() ? '\0' : std::exchange(rest_, rest_.drop_front()).front(); }

  bool skip_to_conversion() {
    while (!rest_.empty()) {
      if (rest_.consume_front("%%")) {
        result_ += "%%";
      } else if (rest_.consume_front("\\")) {
        const std::size_t escape = kEscapes.find(take());
        if (escape == StringRef::npos) source_.fail(at_, R"(a string's escapes are \n, \t, \r, \\ and \")");
        result_ += kEscaped[escape];
      } else if ((result_ += take()).back() == '%') {
        return true;
      }
    }
    return false;
  }

  void conversion(const Expr& argument) {
    const StringRef flags = rest_.take_front(rest_.find_first_not_of("-+ #.0123456789"));
    rest_ = rest_.drop_front(flags.size()).ltrim('l');
    const char letter = take();
    const Type* type = argument.type;
    const StringRef allowed = type->is_float() ? "fFeEgGaA" : "diuxXoc";
    if (!allowed.contains(letter)) {
      source_.fail(argument.at, "this is {}, so its conversion must end in one of '{}'", to_string(type), allowed);
    }
    result_ += flags.str() + (type->is_integer() && type->bits() == 64 ? "ll" : "") + letter;
  }

  const SourceText& source_;
  StringRef rest_;
  Offset at_;
  std::string result_;
};

/// One line that holds each value, with a vector's components in parentheses.
std::string plain_format(llvm::ArrayRef<Expr*> arguments) {
  std::vector<std::string> values;
  for (const Expr* argument : arguments) {
    const Type* type = argument->type;
    const StringRef conversion = type->is_float() ? "%g" : type->is_signed() ? "%d" : "%u";
    const std::string components = llvm::join(std::vector(type->lanes(), conversion), ", ");
    values.push_back(type->is_scalar() ? components : "(" + components + ")");
  }
  return llvm::join(values, " ") + "\\n";
}

}  // namespace

Expr* Checker::print(Expr* expr) {
  require_dialect(expr->text, expr->at);
  expect_templates(*expr, 0, 0);
  const bool has_format = expr->text == "printf";
  if (has_format && (expr->operands.empty() || expr->operands[0]->kind != ExprKind::String)) {
    fail(expr->at, R"(printf starts with a format, as in printf("x = %d\n", x))");
  }
  const Expr* given = has_format ? expr->operands.consume_front() : nullptr;
  for (Expr*& operand : expr->operands) {
    operand = concretize(value(operand));
    if (!operand->type->is_scalar_or_vector()) fail(operand->at, "{} takes scalars and vectors", expr->text);
  }
  const std::string format = has_format ? given->text.drop_front().drop_back().str() : plain_format(expr->operands);
  expr->text = module_.keep(FormatCheck(module_.source, format, has_format ? given->at : expr->at).run(expr->operands));
  expr->kind = ExprKind::Print;
  return finish(expr, types_.nothing(), Stage::Runtime);
}

}  // namespace lanewise::compiler::wgsl
