#include "compiler/wgsl/limits.hpp"
#include "compiler/wgsl/syntax/parser.hpp"

namespace lanewise::compiler::wgsl {
namespace {

bool is_one_of(const Token& token, std::initializer_list<llvm::StringRef> symbols) {
  return token.kind == TokenKind::Symbol && llvm::is_contained(symbols, token.text);
}

bool is_comparison(const Token& token) { return is_one_of(token, {"<", ">", "<=", ">=", "==", "!="}); }

bool is_binary_operator(const Token& token) {
  return is_comparison(token) || is_one_of(token, {"+", "-", "*", "/", "%", "&", "|", "^", "&&", "||", "<<", ">>"});
}

}  // namespace

void Parser::grow(Expr& parent, llvm::ArrayRef<Expr*> children) const {
  for (const Expr* child : children) parent.height = std::max<int>(parent.height, child->height + 1);
  if (parent.height > kMaxExpressionHeight) {
    source_.fail(parent.at, "this expression is too deep; the limit is {} operations, so split it with 'let'",
                 kMaxExpressionHeight);
  }
}

Expr* Parser::node(ExprKind kind, const Token& token, llvm::ArrayRef<Expr*> operands) {
  Expr* expr = module_.expr(kind, token.at, operands);
  expr->text = token.text;
  grow(*expr, operands);
  return expr;
}

Expr* Parser::expression() {
  if (++bracket_depth_ > kMaxBracketDepth) {
    source_.fail(peek().at, "brackets nest too deeply; the limit is {}", kMaxBracketDepth);
  }
  Expr* result = unary();
  if (is_one_of(peek(), {"&", "|", "^"})) {
    result = chain(result, ExprKind::Binary, &Parser::unary);
  } else {
    result = relational_from(result);
    if (is_one_of(peek(), {"&&", "||"})) result = chain(result, ExprKind::ShortCircuit, &Parser::relational);
  }
  if (is_binary_operator(peek())) {
    source_.fail(peek().at, "WGSL needs parentheses to combine '{}' with '{}'", result->text, peek().text);
  }
  --bracket_depth_;
  return result;
}

/// Any number of uses of the operator that comes next.
Expr* Parser::chain(Expr* left, ExprKind kind, Expr* (Parser::*operand)()) {
  for (const llvm::StringRef symbol = peek().text; sees(symbol);) {
    const Token& op = take();
    left = node(kind, op, {left, (this->*operand)()});
  }
  return left;
}

Expr* Parser::relational_from(Expr* left) {
  left = shift_from(left);
  if (!is_comparison(peek())) return left;
  const Token& op = take();
  return node(ExprKind::Binary, op, {left, shift_from(unary())});
}

Expr* Parser::shift_from(Expr* left) {
  if (is_one_of(peek(), {"<<", ">>"})) {
    const Token& op = take();
    return node(ExprKind::Binary, op, {left, unary()});
  }
  left = product_from(left);
  while (is_one_of(peek(), {"+", "-", "--"})) {
    const Token op = take_one_character();
    left = node(ExprKind::Binary, op, {left, product_from(unary())});
  }
  return left;
}

Expr* Parser::product_from(Expr* left) {
  while (is_one_of(peek(), {"*", "/", "%"})) {
    const Token& op = take();
    left = node(ExprKind::Binary, op, {left, unary()});
  }
  return left;
}

/// Inside an expression `--` is two minus signs, as in `a--b`.
Token Parser::take_one_character() {
  Token& token = tokens_[next_];
  if (token.text.size() == 1) return take();
  const Token first{token.kind, token.at++, token.text.take_front()};
  token.text = token.text.drop_front();
  return first;
}

Expr* Parser::unary() {
  llvm::SmallVector<Token, 1> prefixes;
  while (is_one_of(peek(), {"-", "!", "~", "*", "&", "--"})) prefixes.push_back(take_one_character());
  Expr* result = postfix(primary());
  for (const Token& op : llvm::reverse(prefixes)) result = node(ExprKind::Unary, op, {result});
  return result;
}

Expr* Parser::postfix(Expr* base) {
  while (true) {
    if (sees("[")) {
      const Token& open = take();
      base = node(ExprKind::Index, open, {base, expression()});
      expect("]");
    } else if (accept(".")) {
      base = node(ExprKind::Member, peek(), {base});
      identifier();
    } else {
      return base;
    }
  }
}

Expr* Parser::primary() {
  if (peek().kind == TokenKind::Number || sees("true") || sees("false")) return node(ExprKind::Number, take(), {});
  if (peek().kind == TokenKind::String) return node(ExprKind::String, take(), {});
  if (accept("(")) {
    Expr* inner = expression();
    expect(")");
    return inner;
  }
  if (peek().kind != TokenKind::Word || is_keyword(peek().text)) expected("an expression");
  Expr* name = type_name();
  if (sees("(")) {
    name->kind = ExprKind::Apply;
    name->operands = arguments();
    grow(*name, name->operands);
  }
  return name;
}

Expr* Parser::type_name() {
  Expr* name = node(ExprKind::Name, peek(), {});
  identifier();
  name->templates = template_list();
  grow(*name, name->templates);
  return name;
}

llvm::MutableArrayRef<Expr*> Parser::template_list() {
  if (peek().kind != TokenKind::TemplateOpen) return {};
  take();
  List list;
  do {
    list.push_back(expression());
  } while (accept(",") && peek().kind != TokenKind::TemplateClose);
  if (peek().kind != TokenKind::TemplateClose) expected("',' or '>'");
  take();
  return module_.keep<Expr*>(list);
}

llvm::MutableArrayRef<Expr*> Parser::arguments() {
  expect("(");
  List list;
  comma_list(")", [&] { list.push_back(expression()); });
  return module_.keep<Expr*>(list);
}

}  // namespace lanewise::compiler::wgsl
