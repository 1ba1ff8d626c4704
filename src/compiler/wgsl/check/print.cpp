// `printf`, which is Lanewise's own: C's conversions, checked against the arguments.
#include "compiler/wgsl/check/checker.hpp"

namespace lanewise::compiler::wgsl {
namespace {

using llvm::StringRef;

constexpr StringRef kEscapes = "ntr\\\"";
constexpr StringRef kEscaped = "\n\t\r\\\"";

class FormatCheck {
 public:
  FormatCheck(const SourceText& source, const Expr& format) : source_(source), format_(format) {}

  /// The format as C's printf needs it for these arguments. A vector takes one conversion for each component.
  std::string run(llvm::ArrayRef<Expr*> arguments) {
    rest_ = format_.text.drop_front().drop_back();
    for (const Expr* argument : arguments) {
      for (std::uint32_t lane = 0; lane < argument->type->lanes(); ++lane) {
        if (!skip_to_conversion()) source_.fail(argument->at, "the format has no conversion left for this value");
        conversion(*argument);
      }
    }
    if (skip_to_conversion()) source_.fail(format_.at, "the format has more conversions than there are values");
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
        if (escape == StringRef::npos) source_.fail(format_.at, R"(a string's escapes are \n, \t, \r, \\ and \")");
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
  const Expr& format_;
  StringRef rest_;
  std::string result_;
};

}  // namespace

Expr* Checker::print(Expr* expr) {
  require_dialect("printf", expr->at);
  expect_templates(*expr, 0, 0);
  if (expr->operands.empty() || expr->operands[0]->kind != ExprKind::String) {
    fail(expr->at, R"(printf starts with a format, as in printf("x = %d\n", x))");
  }
  const Expr& format = *expr->operands[0];
  expr->operands = expr->operands.drop_front();
  for (Expr*& operand : expr->operands) {
    operand = concretize(value(operand));
    if (!operand->type->is_scalar_or_vector()) fail(operand->at, "printf takes scalars and vectors");
  }
  expr->kind = ExprKind::Print;
  expr->text = module_.keep(FormatCheck(module_.source, format).run(expr->operands));
  return finish(expr, types_.nothing(), Stage::Runtime);
}

}  // namespace lanewise::compiler::wgsl
