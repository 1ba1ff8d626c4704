// The type checker, whose parts are the files named below. It visits each declaration after those it depends on.
#pragma once

#include <llvm/ADT/StringSet.h>

#include <map>

#include "compiler/wgsl/model/builtins.hpp"
#include "compiler/wgsl/model/evaluator.hpp"
#include "compiler/wgsl/model/tree.hpp"

namespace lanewise::compiler::wgsl {

/// Where an attribute stands.
enum Site : std::uint8_t {
  kNowhere = 0,
  kOnVariable = 1,
  kOnOverride = 2,
  kOnMember = 4,
  kOnInputOrOutput = 8,
  kOnFunction = 16,
  kOnStatement = 32,
};

/// A predeclared name of a vector, a matrix or an array.
struct Generator {
  Kind kind = Kind::Void;
  std::uint32_t columns = 0;
  std::uint32_t rows = 0;
  /// What a name such as `vec3f` says about its components.
  std::optional<Kind> scalar;
};

std::optional<Generator> generator_named(llvm::StringRef name);

class Checker {
 public:
  explicit Checker(Module& module) : module_(module), types_(module.types), evaluator_(module) {}

  void run();

 private:
  /// Whether each rule that a diagnostic filter can lower is an error here.
  struct Severities {
    bool derivative = false;
    bool subgroup = false;
  };

  /// A loop or a switch around the statement being checked.
  struct Enclosing {
    const Stmt* stmt = nullptr;
    bool in_continuing = false;
    std::optional<Offset> first_continue;
  };

  template <typename... Args>
  [[noreturn]] void fail(Offset at, fmt::format_string<Args...> format, Args&&... args) const {
    module_.source.fail(at, format, std::forward<Args>(args)...);
  }

  // attributes.cpp
  void directives();
  bool strict() const { return module_.pedantic && !formula_stage_; }
  void require_extension(llvm::StringRef name, Offset at) const;
  void require_dialect(llvm::StringRef what, Offset at) const;
  /// Also applies any diagnostic filters, until the caller restores `severities_`.
  void attributes(Attributes& list, unsigned sites);
  void filters(const Attributes& list, bool may_repeat);
  void integer_argument(Attribute& attribute);
  void sizes(Attribute& attribute);

  // types.cpp
  const Type* type(Expr* expr);
  /// Null if the name is not a type's.
  const Type* named_type(Expr& name);
  const Type* scalar_type(Kind kind, Offset at) const;
  const Type* generated_type(Expr& name, const Generator& generator);
  const Type* shaped(const Generator& generator, const Type* scalar, Offset at);
  const Type* array_type(Expr& name);
  /// An array's length or a buffer's size: a positive constant, or else an expression of overrides.
  Expr* extent(Expr* written, std::string_view what);
  const Type* array_of(const Type* element, std::uint32_t count, Offset at);
  const Type* atomic_type(Expr& name);
  const Type* pointer_type(Expr& name);
  const Type* texture_type(Expr& name);
  void expect_templates(const Expr& name, std::size_t least, std::size_t most) const;
  llvm::StringRef enumerant(const Expr& expr, std::string_view what) const;
  Space space(const Expr& expr) const;
  Access access(const Expr& expr) const;
  /// A variable's or a pointer's access, given the optional template argument.
  Access access_in(Space space, llvm::ArrayRef<Expr*> written) const;
  void storable_in(Space space, Access access, const Type* type, Offset at) const;
  void within_limits(const Type* type, Offset at) const;

  // declarations.cpp
  void global(Decl& decl);
  void value_declaration(Decl& decl);
  const Type* declared_type(Decl& decl);
  void variable(Decl& decl);
  void resource_attributes(const Decl& decl, Space space) const;
  void override_declaration(Decl& decl);
  void add_global(Decl& decl);
  void structure(Decl& decl);
  void member(Type& structure, Decl& member, bool is_last);
  void function(Decl& decl);

  // entry_points.cpp
  void stage_attributes(Decl& function) const;
  /// The rules for an input or an output that hold whether or not an entry point uses it.
  void io_attributes(const Decl& decl) const;
  void builtin_value(const Decl& decl, const Attribute& attribute) const;
  void interpolation(const Attribute& attribute) const;
  void locations(llvm::ArrayRef<const Decl*> decls) const;
  void entry_point(const Decl& function) const;
  void stage_interface(const Decl& function, llvm::ArrayRef<Decl*> decls, bool is_input) const;
  void stage_value(const Decl& function, const Decl& decl, bool is_input) const;
  void bindings(const Decl& function) const;

  // statements.cpp
  std::uint8_t statement(Stmt& stmt);
  std::uint8_t sequence(Stmt& block);
  std::uint8_t branches(Stmt& stmt);
  std::uint8_t switch_statement(Stmt& stmt);
  void selectors(Stmt& stmt);
  std::uint8_t loop(Stmt& stmt);
  std::uint8_t break_statement(Stmt& stmt);
  std::uint8_t continue_statement(const Stmt& stmt);
  std::uint8_t return_statement(Stmt& stmt);
  void evaluation(Stmt& stmt);
  Expr* condition(Expr* expr);
  void reject_bypassed(const Expr& use) const;

  // assignments.cpp
  void assignment(Stmt& stmt);
  Expr* assignable(Expr* written, Offset at);
  Expr* swizzle_target(Expr* target);
  Expr* swizzled_index(const Expr& swizzle, Expr* index);
  Expr* old_value(const Expr& target);
  Expr* operation(llvm::StringRef symbol, Expr* left, Expr* right, Offset at);

  // expressions.cpp
  /// May give a reference, or a call with no result.
  Expr* expression(Expr* expr);
  Expr* value(Expr* expr) { return load(expression(expr)); }
  Expr* load(Expr* expr);
  /// Sets the type and the stage, and evaluates what is constant.
  Expr* finish(Expr* expr, const Type* type, Stage earliest = Stage::Const);
  Expr* wrap(ExprKind kind, Expr* operand, const Type* type);
  Expr* convert(Expr* expr, const Type* type);
  Expr* concretize(Expr* expr) { return convert(expr, types_.concrete(expr->type)); }
  const Type* common_type(llvm::ArrayRef<Expr*> exprs, bool of_leaves) const;
  const Constant& constant(Expr* expr, std::string_view what);
  Expr* literal(Expr* expr, const Constant& value);
  Expr* use(Expr* expr);
  Expr* view(Expr* expr);
  Expr* short_circuit(Expr* expr);
  Expr* accessed_base(Expr* expr);
  Expr* part(Expr* expr, const Type* type);
  Expr* index(Expr* expr);
  Expr* member_access(Expr* expr);
  Expr* swizzle(Expr* expr, const Type* vector);

  // constructors.cpp
  const Type* inferred_type(const Expr& call, const Generator& generator);
  Expr* construct(Expr* call, const Type* type);
  Expr* construct_vector(Expr* call, const Type* type);
  Expr* construct_matrix(Expr* call, const Type* type);
  Expr* construct_parts(Expr* call, const Type* type);
  Expr* bitcast(Expr* call);

  // calls.cpp
  Expr* call(Expr* expr);
  Expr* user_call(Expr* expr);
  Expr* builtin_call(Expr* expr);
  void builtin_effects(Expr& call);
  const Formula* formula(const Overload& overload);

  // buffer_views.cpp
  const Type* buffer_type(Expr& name);
  Expr* buffer_view(Expr* call);

  // print.cpp
  Expr* print(Expr* expr);

  // effects.cpp
  void note_use(const Expr& use);
  void note_access(const Expr& view, bool writes);
  void note_call(const Expr& call);
  void inherit(const Effects& effects);
  void forbid(std::initializer_list<ShaderStage> stages, Offset at, llvm::StringRef what);
  void reject_aliases(const Expr& call) const;

  Module& module_;
  Types& types_;
  Evaluator evaluator_;
  llvm::StringSet<> extensions_;
  Severities severities_;
  std::map<std::uint32_t, const Decl*> override_ids_;
  std::map<std::pair<const Builtin*, std::vector<const Type*>>, const Formula*> formulas_;

  /// The module-scope declaration being checked.
  Decl* current_ = nullptr;
  std::vector<Enclosing> enclosing_;
  /// The variables written so far, and the number of subgroup operations. Each loop takes its share of both.
  std::vector<const Decl*> written_;
  std::size_t subgroup_calls_ = 0;
  /// Set for operands that `&&` or `||` will skip, and for formulas whose constants are not known yet.
  bool unevaluated_ = false;
  /// Set inside a formula: the stage of its parameters.
  std::optional<Stage> formula_stage_;
};

}  // namespace lanewise::compiler::wgsl
