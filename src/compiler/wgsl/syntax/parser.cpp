#include "compiler/wgsl/syntax/parser.hpp"

#include "compiler/wgsl/syntax/syntax.hpp"

namespace lanewise::compiler::wgsl {

using llvm::StringRef;

bool Parser::sees(StringRef text, std::size_t ahead) const {
  const Token& token = peek(ahead);
  return (token.kind == TokenKind::Symbol || token.kind == TokenKind::Word) && token.text == text;
}

const Token& Parser::take() {
  const Token& token = peek();
  if (token.kind != TokenKind::End) ++next_;
  return token;
}

bool Parser::accept(StringRef text) {
  if (!sees(text)) return false;
  take();
  return true;
}

void Parser::expect(StringRef text) {
  if (accept(text)) return;
  // A missing semicolon belongs to the line before the token that shows it.
  if (text == ";" && next_ > 0) {
    const Token& last = tokens_[next_ - 1];
    if (source_.line(last.at) != source_.line(peek().at)) source_.fail(last.at + last.text.size(), "expected ';'");
  }
  expected("'" + text.str() + "'");
}

void Parser::expected(StringRef what) const {
  if (peek().kind == TokenKind::End) source_.fail(peek().at, "expected {}, but the source ends", what);
  source_.fail(peek().at, "expected {}, found '{}'", what, peek().text);
}

StringRef Parser::word() {
  if (peek().kind != TokenKind::Word) expected("a name");
  return take().text;
}

StringRef Parser::identifier() {
  const Offset at = peek().at;
  const StringRef name = word();
  if (is_keyword(name)) source_.fail(at, "'{}' is a keyword, and cannot be a name", name);
  if (is_reserved(name)) source_.fail(at, "'{}' is a reserved word in WGSL, and cannot be a name", name);
  // Formulas have their own text, and call hidden built-in functions by such names.
  if (name == "_" || (name.starts_with("__") && &source_ == &module_.source)) {
    source_.fail(at, "a name cannot be '_' or start with '__'");
  }
  return name;
}

void Parser::comma_list(StringRef close, llvm::function_ref<void()> item) {
  while (!accept(close)) {
    item();
    if (!accept(",") && !sees(close)) expected("',' or '" + close.str() + "'");
  }
}

void Parser::parse_formula(Formula& formula) {
  while (sees("=", 1)) {
    formula.steps.push_back(initialized(named(DeclKind::Let)));
    expect(";");
  }
  formula.result = expression();
}

void parse(Module& module) { Parser(module, module.source).parse_module(); }

void parse_formula(Module& module, StringRef text, Formula& formula) {
  const SourceText source("a built-in function", module.keep(text));
  Parser(module, source).parse_formula(formula);
}

}  // namespace lanewise::compiler::wgsl
