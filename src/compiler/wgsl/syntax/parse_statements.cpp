#include "compiler/wgsl/limits.hpp"
#include "compiler/wgsl/syntax/parser.hpp"

namespace lanewise::compiler::wgsl {

void Parser::statements_until(Stmt& block, llvm::StringRef stop) {
  while (!sees("}") && !sees(stop)) {
    if (!accept(";")) block.body.push_back(statement());
  }
}

void Parser::braced(Stmt& block, llvm::function_ref<void()> contents) {
  block.attributes = attributes();
  if (++block_depth_ > kMaxBlockDepth)
    source_.fail(peek().at, "blocks nest too deeply; the limit is {}", kMaxBlockDepth);
  expect("{");
  contents();
  expect("}");
  --block_depth_;
}

Stmt* Parser::block(StmtKind kind) {
  Stmt* stmt = module_.stmt(kind, peek().at);
  braced(*stmt, [&] { statements_until(*stmt, "}"); });
  return stmt;
}

Stmt* Parser::around(Stmt* inner) {
  Stmt* outer = module_.stmt(StmtKind::Block, inner->at);
  outer->body = {inner};
  return outer;
}

Stmt* Parser::statement() {
  const std::size_t start = next_;
  Attributes list = attributes();
  if (sees("{")) {
    next_ = start;
    return block();
  }
  if (Stmt* stmt = compound_statement()) {
    if (list.empty()) return stmt;
    // A statement's attributes cover its header too, so they go on a block around it.
    stmt = around(stmt);
    stmt->attributes = std::move(list);
    return stmt;
  }
  if (!list.empty()) source_.fail(list.front().at, "this statement cannot have attributes");
  Stmt* stmt = jump_statement();
  if (stmt == nullptr) stmt = simple_statement();
  expect(";");
  return stmt;
}

Stmt* Parser::compound_statement() {
  if (sees("if")) return if_statement();
  if (sees("switch")) return switch_statement();
  if (sees("loop")) return loop_statement();
  if (sees("for")) return for_statement();
  return sees("while") ? while_statement() : nullptr;
}

Stmt* Parser::jump_statement() {
  const Offset at = peek().at;
  if (accept("continue")) return module_.stmt(StmtKind::Continue, at);
  if (accept("discard")) return module_.stmt(StmtKind::Discard, at);
  if (sees("continuing")) source_.fail(at, "'continuing' must be the last statement of a 'loop'");
  if (accept("break")) {
    Stmt* stmt = module_.stmt(StmtKind::Break, at);
    if (accept("if")) stmt->value = expression();
    return stmt;
  }
  if (!accept("return")) return nullptr;
  Stmt* stmt = module_.stmt(StmtKind::Return, at);
  if (!sees(";")) stmt->value = expression();
  return stmt;
}

Stmt* Parser::simple_statement() {
  Decl* decl = value_declaration();
  if (decl == nullptr) return update_statement();
  Stmt* stmt = module_.stmt(StmtKind::Declare, decl->at);
  stmt->decl = decl;
  return stmt;
}

Stmt* Parser::update_statement() {
  Stmt* stmt = module_.stmt(StmtKind::Evaluate, peek().at);
  if (accept("_")) {
    expect("=");
    stmt->op = "_";
    stmt->value = expression();
    return stmt;
  }
  if (sees("++") || sees("--")) source_.fail(stmt->at, "WGSL writes '{}' after the variable", peek().text);
  const bool starts_with_name = peek().kind == TokenKind::Word;
  if (peek().kind == TokenKind::End || (starts_with_name && is_keyword(peek().text))) expected("a statement");
  Expr* left = unary();
  if (left->kind == ExprKind::Apply && starts_with_name && (sees(";") || sees(")"))) {
    stmt->value = left;
    return stmt;
  }
  stmt->kind = StmtKind::Assign;
  stmt->target = left;
  if (sees("++") || sees("--")) {
    stmt->op = take().text;
    return stmt;
  }
  const llvm::StringRef symbol = peek().kind == TokenKind::Symbol ? peek().text : "";
  if (!symbol.ends_with("=") || llvm::is_contained({"==", "!=", "<=", ">="}, symbol)) expected("an assignment");
  stmt->op = take().text.drop_back();
  stmt->value = expression();
  return stmt;
}

Stmt* Parser::if_statement() {
  Stmt* stmt = module_.stmt(StmtKind::If, peek().at);
  Expr* condition = nullptr;
  do {
    condition = accept("if") ? expression() : nullptr;
    stmt->body.push_back(block(StmtKind::Clause));
    stmt->body.back()->value = condition;
  } while (condition != nullptr && accept("else"));
  return stmt;
}

Stmt* Parser::switch_statement() {
  Stmt* stmt = module_.stmt(StmtKind::Switch, take().at);
  stmt->value = expression();
  braced(*stmt, [&] {
    while (!sees("}")) stmt->body.push_back(switch_clause());
  });
  return stmt;
}

Stmt* Parser::switch_clause() {
  const Offset at = peek().at;
  std::vector<Expr*> selectors;
  if (accept("default")) {
    selectors.push_back(nullptr);
  } else {
    if (!accept("case")) expected("'case' or 'default'");
    do {
      selectors.push_back(accept("default") ? nullptr : expression());
    } while (accept(",") && !sees(":") && !sees("{") && !sees("@"));
  }
  accept(":");
  Stmt* clause = block(StmtKind::Clause);
  clause->at = at;
  clause->selectors = std::move(selectors);
  return clause;
}

Stmt* Parser::loop_statement() {
  Stmt* stmt = module_.stmt(StmtKind::Loop, take().at);
  braced(*stmt, [&] {
    statements_until(*stmt, "continuing");
    if (accept("continuing")) stmt->continuing = block();
  });
  return stmt;
}

/// A block that holds the initializer and a loop, whose `continuing` is the update.
Stmt* Parser::for_statement() {
  Stmt* loop = module_.stmt(StmtKind::Loop, take().at);
  Stmt* outer = around(loop);
  expect("(");
  if (sees("const_assert")) expected("a declaration or an assignment");
  if (!sees(";")) outer->body.insert(outer->body.begin(), simple_statement());
  expect(";");
  if (!sees(";")) loop->value = expression();
  expect(";");
  if (!sees(")")) loop->continuing = around(update_statement());
  expect(")");
  loop->body = {block()};
  return outer;
}

Stmt* Parser::while_statement() {
  Stmt* loop = module_.stmt(StmtKind::Loop, take().at);
  loop->value = expression();
  loop->body = {block()};
  return loop;
}

}  // namespace lanewise::compiler::wgsl
