// A WGSL module. The parser builds the tree, `bind_names` links names to declarations, and `check` rewrites each
// expression in place with its type, its meaning and every load and conversion that the source leaves implicit.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/Support/Allocator.h>

#include <array>
#include <deque>
#include <vector>

#include "compiler/wgsl/model/types.hpp"
#include "compiler/wgsl/syntax/source_text.hpp"

namespace lanewise::compiler::wgsl {

struct Builtin;
struct Formula;
struct Stmt;

/// A value known before the kernel runs.
struct Constant {
  const Type* type = nullptr;
  /// A bool or an integer, extended as its type says.
  std::int64_t integer = 0;
  double real = 0;
  /// Empty for a scalar, and for a composite that is all zeros.
  llvm::ArrayRef<const Constant*> parts;
};

/// When an expression's value becomes known.
enum class Stage : std::uint8_t { Const, Override, Runtime };

enum class ExprKind : std::uint8_t {
  // As parsed. `text` is the token, the name, the operator or the member.
  Number,
  String,
  Name,
  Apply,
  Unary,
  Binary,
  Member,
  // In both forms.
  Index,
  ShortCircuit,
  // As checked.
  Literal,
  Use,     ///< Of `decl`.
  Target,  ///< The place that the enclosing compound assignment writes.
  Load,
  View,  ///< `&` or `*`: the same address under another type.
  Field,
  Swizzle,  ///< Of a value, or as an assignment's target of a reference.
  Construct,
  Convert,
  Bitcast,
  BufferView,
  Builtin,  ///< Operators too.
  Call,
  Print,  ///< `text` is the format.
};

struct Expr {
  ExprKind kind = ExprKind::Name;
  Stage stage = Stage::Runtime;
  /// Whether a memory view covers less than all of `root`.
  bool partial = false;
  /// Whether a call breaks the rules unless its control flow is uniform.
  bool needs_uniformity = false;
  std::uint16_t height = 1;
  Offset at = 0;
  llvm::StringRef text;
  llvm::MutableArrayRef<Expr*> templates;
  llvm::MutableArrayRef<Expr*> operands;
  /// What a name refers to; null for a predeclared one.
  Decl* decl = nullptr;

  const Type* type = nullptr;
  const Constant* value = nullptr;
  /// The variable or parameter that a pointer or reference comes from.
  Decl* root = nullptr;
  const Builtin* builtin = nullptr;
  const Formula* formula = nullptr;
  std::uint32_t field = 0;
  std::array<std::uint8_t, 4> swizzle{};

  /// Whether the left side of this `&&` or `||` is known to settle it, so that the right side is never evaluated.
  bool short_circuits() const {
    return operands[0]->value != nullptr && (operands[0]->value->integer != 0) == (text == "||");
  }
};

struct Attribute {
  Offset at = 0;
  llvm::StringRef name;
  llvm::MutableArrayRef<Expr*> arguments;
  /// The arguments of those attributes that take names and not expressions.
  llvm::SmallVector<llvm::StringRef, 2> words;
};

using Attributes = std::vector<Attribute>;

const Attribute* find_attribute(const Attributes& attributes, llvm::StringRef name);

/// The ways in which a statement can end.
enum Behavior : std::uint8_t { kNext = 1, kBreak = 2, kContinue = 4, kReturn = 8 };

enum class StmtKind : std::uint8_t {
  Block,
  Declare,
  Assign,    ///< `op` is the operator of a compound assignment, "++" or "--".
  Evaluate,  ///< A call, or with `op` "_" an assignment to nothing.
  If,        ///< Each of `body` is a clause; only the last may have no condition.
  Switch,    ///< Each of `body` is a clause.
  Loop,      ///< `value` is the condition of `for` or `while`.
  Clause,
  Break,  ///< `value` is the condition of `break if`.
  Continue,
  Return,
  Discard,
};

struct Stmt {
  StmtKind kind = StmtKind::Block;
  std::uint8_t behavior = kNext;
  /// Whether a loop holds a subgroup operation, or a call that leads to one.
  bool uses_subgroups = false;
  Offset at = 0;
  Attributes attributes;
  llvm::StringRef op;
  Expr* target = nullptr;
  Expr* value = nullptr;
  Decl* decl = nullptr;
  std::vector<Stmt*> body;
  Stmt* continuing = nullptr;
  /// A switch clause's values; null stands for `default`.
  std::vector<Expr*> selectors;
  /// The variables that a loop may change.
  std::vector<const Decl*> changed;
};

enum class ShaderStage : std::uint8_t { None, Vertex, Fragment, Compute };

/// What a declaration does, with all that it refers to. Bits are `Decl::slot`s.
struct Effects {
  llvm::BitVector uses;
  llvm::BitVector reads;
  llvm::BitVector writes;
  /// The first thing that each shader stage cannot do, by `ShaderStage`.
  std::array<std::optional<std::pair<Offset, llvm::StringRef>>, 4> forbidden;
  /// The first use of a texture or a sampler.
  const Expr* texture = nullptr;
  bool uses_subgroups = false;
};

enum class DeclKind : std::uint8_t { Var, Let, Const, Override, Parameter, Member, Alias, Struct, Function, Assert };

struct Decl {
  DeclKind kind = DeclKind::Var;
  bool global = false;
  Offset at = 0;
  llvm::StringRef name;
  Attributes attributes;
  /// A variable's address space and access.
  llvm::MutableArrayRef<Expr*> templates;
  Expr* type_expr = nullptr;
  Expr* initializer = nullptr;
  /// A structure's members or a function's parameters.
  std::vector<Decl*> members;
  /// A function's result, as a member with no name.
  Decl* result = nullptr;
  Stmt* body = nullptr;
  /// The module-scope declarations that this one names.
  std::vector<Decl*> dependencies;

  /// A variable's is a reference, and a function's is its result's.
  const Type* type = nullptr;
  const Constant* value = nullptr;
  /// A module-scope variable's or override's place in `Module::globals`.
  std::uint32_t slot = 0;
  ShaderStage stage = ShaderStage::None;
  /// Whether the function reads, and writes, through this pointer parameter.
  bool read = false;
  bool written = false;
  /// How deep the evaluation of an override can nest.
  std::uint32_t height = 0;
  Effects effects;

  /// The value of an attribute that takes one constant.
  std::optional<std::uint32_t> attribute_value(llvm::StringRef attribute) const;
  /// The first argument of an attribute that takes names; empty if it is not there.
  llvm::StringRef attribute_word(llvm::StringRef attribute) const;
  /// Whether this is a variable that the host supplies.
  bool is_resource() const { return kind == DeclKind::Var && type->space >= Space::Uniform; }
};

/// A built-in function's definition in WGSL, checked for one set of argument types.
struct Formula {
  std::vector<Decl*> parameters;
  std::vector<Decl*> steps;
  Expr* result = nullptr;
};

struct Module {
  Module(std::string name, std::string_view text, bool pedantic) : source(std::move(name), text), pedantic(pedantic) {}

  SourceText source;
  bool pedantic;
  /// `enable`, `requires` and `diagnostic`.
  Attributes directives;
  /// After `bind_names`, each comes after those it depends on.
  std::vector<Decl*> declarations;
  std::vector<Decl*> globals;
  Types types;

  Expr* expr(ExprKind kind, Offset at, llvm::ArrayRef<Expr*> operands = {});
  Stmt* stmt(StmtKind kind, Offset at) { return &statements_.emplace_back(Stmt{.kind = kind, .at = at}); }
  Decl* decl(DeclKind kind, Offset at) { return &decls_.emplace_back(Decl{.kind = kind, .at = at}); }
  const Constant* constant(const Constant& value) { return new (arena_) Constant(value); }
  Formula* formula() { return &formulas_.emplace_back(); }
  llvm::StringRef keep(llvm::StringRef text) { return text.copy(arena_); }

  template <typename T>
  llvm::MutableArrayRef<T> keep(llvm::ArrayRef<T> items) {
    return items.copy(arena_);
  }

 private:
  llvm::BumpPtrAllocator arena_;
  std::deque<Stmt> statements_;
  std::deque<Decl> decls_;
  std::deque<Formula> formulas_;
};

}  // namespace lanewise::compiler::wgsl

template <>
struct fmt::formatter<llvm::StringRef> {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  static auto format(llvm::StringRef text, fmt::format_context& context) {
    return std::copy(text.begin(), text.end(), context.out());
  }
};
