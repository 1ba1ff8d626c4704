// The recursive-descent parser, whose parts are in parse_*.cpp.
#pragma once

#include "compiler/wgsl/model/tree.hpp"
#include "compiler/wgsl/syntax/lexer.hpp"

namespace lanewise::compiler::wgsl {

class Parser {
 public:
  Parser(Module& module, const SourceText& source) : module_(module), source_(source), tokens_(tokenize(source)) {}

  void parse_module();
  void parse_formula(Formula& formula);

 private:
  using List = llvm::SmallVector<Expr*, 4>;

  struct Operand {
    Expr* expr;
    /// Its outermost binary operator, unless that is inside parentheses.
    llvm::StringRef symbol = {};
  };

  // parser.cpp
  const Token& peek(std::size_t ahead = 0) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }
  bool sees(llvm::StringRef text, std::size_t ahead = 0) const;
  const Token& take();
  bool accept(llvm::StringRef text);
  void expect(llvm::StringRef text);
  [[noreturn]] void expected(llvm::StringRef what) const;
  llvm::StringRef word();
  llvm::StringRef identifier();
  /// Items between commas, with an optional comma after the last, up to and including `close`.
  void comma_list(llvm::StringRef close, llvm::function_ref<void()> item);

  // parse_declarations.cpp
  bool directive();
  Attributes attributes();
  void attribute_words(Attribute& attribute);
  Decl* global_declaration();
  Decl* named(DeclKind kind);
  Decl* typed_member(DeclKind kind);
  /// A `var`, `let`, `const` or `const_assert`, or null if none starts here.
  Decl* value_declaration();
  Decl* initialized(Decl* decl);
  Decl* structure();
  Decl* function();

  // parse_statements.cpp
  void statements_until(Stmt& block, llvm::StringRef stop);
  void braced(Stmt& block, llvm::function_ref<void()> contents);
  Stmt* block(StmtKind kind = StmtKind::Block);
  Stmt* statement();
  Stmt* compound_statement();
  Stmt* jump_statement();
  Stmt* simple_statement();
  Stmt* update_statement();
  Stmt* if_statement();
  Stmt* switch_statement();
  Stmt* switch_clause();
  Stmt* loop_statement();
  Stmt* for_statement();
  Stmt* while_statement();
  Stmt* around(Stmt* inner);

  // parse_expressions.cpp
  Expr* node(ExprKind kind, const Token& token, llvm::ArrayRef<Expr*> operands);
  Expr* expression();
  /// Reads all the binary operations that bind more tightly than that precedence.
  Operand operations(unsigned outer);
  Token take_one_character();
  Expr* unary();
  Expr* postfix(Expr* base);
  Expr* primary();
  Expr* type_name();
  llvm::MutableArrayRef<Expr*> template_list();
  llvm::MutableArrayRef<Expr*> arguments();
  void grow(Expr& parent, llvm::ArrayRef<Expr*> children) const;

  Module& module_;
  const SourceText& source_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  unsigned block_depth_ = 0;
  unsigned bracket_depth_ = 0;
};

}  // namespace lanewise::compiler::wgsl
