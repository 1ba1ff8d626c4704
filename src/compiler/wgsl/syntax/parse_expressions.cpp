#include <llvm/ADT/StringSwitch.h>

#include "compiler/wgsl/limits.hpp"
#include "compiler/wgsl/syntax/parser.hpp"

namespace lanewise::compiler::wgsl {
namespace {

bool is_one_of(const Token& token, std::initializer_list<llvm::StringRef> symbols) {
  return token.kind == TokenKind::Symbol && llvm::is_contained(symbols, token.text);
}

/// C's order, from the loosest. Standard WGSL has the same, but forbids the combinations that people misread.
enum Precedence : std::uint8_t {
  kNone,
  kOr,
  kAnd,
  kBitOr,
  kBitXor,
  kBitAnd,
  kEquality,
  kOrder,
  kBitShift,
  kSum,
  kProduct
};

Precedence precedence_of(llvm::StringRef symbol) {
  return llvm::StringSwitch<Precedence>(symbol)
      .Cases({"*", "/", "%"}, kProduct)
      .Cases({"+", "-", "--"}, kSum)
      .Cases({"<<", ">>"}, kBitShift)
      .Cases({"<", ">", "<=", ">="}, kOrder)
      .Cases({"==", "!="}, kEquality)
      .Case("&", kBitAnd)
      .Case("^", kBitXor)
      .Case("|", kBitOr)
      .Case("&&", kAnd)
      .Case("||", kOr)
      .Default(kNone);
}

/// Whether the specification lets an `inner` operation be an operand of an `outer` one without parentheses.
bool is_standard_nesting(Precedence outer, Precedence inner) {
  if (inner == kNone) return true;
  if (outer == kEquality || outer == kOrder) return inner >= kBitShift;
  if (outer <= kAnd) return inner == outer || inner >= kEquality;
  return outer >= kSum || (outer <= kBitAnd && inner == outer);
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
  Expr* result = operations(kNone).expr;
  --bracket_depth_;
  return result;
}

Parser::Operand Parser::operations(unsigned outer) {
  Operand left{unary()};
  while (peek().kind == TokenKind::Symbol && precedence_of(peek().text) > outer) {
    const Precedence own = precedence_of(peek().text);
    const Token op = own == kSum ? take_one_character() : take();
    const Operand right = operations(own);
    for (const llvm::StringRef inner : {left.symbol, right.symbol}) {
      if (module_.pedantic && !is_standard_nesting(own, precedence_of(inner))) {
        source_.fail(op.at, "standard WGSL needs parentheses to combine '{}' with '{}'", op.text, inner);
      }
    }
    left = {node(own <= kAnd ? ExprKind::ShortCircuit : ExprKind::Binary, op, {left.expr, right.expr}), op.text};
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
