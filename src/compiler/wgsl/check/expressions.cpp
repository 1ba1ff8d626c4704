// Names, conversions, pointers, and access to the parts of composites.
#include <llvm/Support/SaveAndRestore.h>

#include "compiler/wgsl/check/checker.hpp"
#include "compiler/wgsl/syntax/syntax.hpp"

namespace lanewise::compiler::wgsl {
namespace {

const Type* stored_type(const Expr& expr) { return expr.type->is(Kind::Reference) ? expr.type->element : expr.type; }

/// Makes `expr` a view of the same variable as its first operand.
void share_root(Expr& expr) {
  expr.root = expr.operands.front()->root;
  expr.partial = expr.operands.front()->partial;
}

}  // namespace

Expr* Checker::expression(Expr* expr) {
  switch (expr->kind) {
    case ExprKind::Number: {
      const Constant number = parse_number(module_, *expr);
      scalar_type(number.type->kind, expr->at);
      return literal(expr, number);
    }
    case ExprKind::Name:
      return use(expr);
    case ExprKind::Apply:
      return call(expr);
    case ExprKind::Unary:
      if (expr->text == "&" || expr->text == "*") return view(expr);
      [[fallthrough]];
    case ExprKind::Binary:
      for (Expr*& operand : expr->operands) operand = value(operand);
      return builtin_call(expr);
    case ExprKind::ShortCircuit:
      return short_circuit(expr);
    case ExprKind::Index:
      return index(expr);
    case ExprKind::Member:
      return member_access(expr);
    default:
      fail(expr->at, "a string can only be the format of printf");
  }
}

Expr* Checker::load(Expr* expr) {
  if (expr->type->is(Kind::Void)) fail(expr->at, "this call returns no value");
  if (!expr->type->is(Kind::Reference)) return expr;
  const Type* stored = expr->type->element;
  if (!stored->constructible) {
    fail(expr->at, "{} cannot be read as a value; {}", to_string(stored),
         stored->is(Kind::Atomic) ? "use atomicLoad(&...)" : "take its address with '&', or read its parts");
  }
  note_access(*expr, false);
  return wrap(ExprKind::Load, expr, stored);
}

Expr* Checker::finish(Expr* expr, const Type* type, Stage earliest) {
  expr->type = type;
  expr->stage = earliest;
  for (const Expr* operand : expr->operands) expr->stage = std::max(expr->stage, operand->stage);
  if (unevaluated_) return expr;
  if (expr->stage == Stage::Const) {
    evaluator_.evaluate(*expr);
  } else {
    check_operands(module_, *expr);
  }
  return expr;
}

Expr* Checker::wrap(ExprKind kind, Expr* operand, const Type* type) {
  return finish(module_.expr(kind, operand->at, {operand}), type);
}

Expr* Checker::convert(Expr* expr, const Type* type) {
  if (expr->type == type) return expr;
  if (converts_to(expr->type, type)) {
    Expr* converted = wrap(ExprKind::Convert, expr, type);
    share_root(*converted);
    return converted;
  }
  const bool castable =
      type->is_scalar_or_vector() && expr->type->is_scalar_or_vector() && type->count == expr->type->count;
  fail(expr->at, "expected {}, but this is {}{}", to_string(type), to_string(expr->type),
       castable ? fmt::format("; convert it with {}(...)", to_string(type)) : "");
}

const Type* Checker::common_type(llvm::ArrayRef<Expr*> exprs, bool of_leaves) const {
  const Type* common = nullptr;
  for (const Expr* expr : exprs) {
    const Type* own = of_leaves ? expr->type->leaf() : expr->type;
    if (common == nullptr || converts_to(common, own)) {
      common = own;
    } else if (!converts_to(own, common)) {
      fail(expr->at, "this is {}, but the values before it are {}", to_string(own), to_string(common));
    }
  }
  return common;
}

const Constant& Checker::constant(Expr* expr, std::string_view what) {
  if (expr->stage != Stage::Const) fail(expr->at, "{} must be a constant expression", what);
  return evaluator_.evaluate(*expr);
}

Expr* Checker::literal(Expr* expr, const Constant& value) {
  expr->kind = ExprKind::Literal;
  expr->value = module_.constant(value);
  return finish(expr, value.type);
}

Expr* Checker::use(Expr* expr) {
  Decl* decl = expr->decl;
  if (named_type(*expr) != nullptr) fail(expr->at, "'{}' is a type, not a value", expr->text);
  if (decl != nullptr ? decl->kind == DeclKind::Function : is_builtin_function(expr->text)) {
    fail(expr->at, "'{}' is a function, not a value", expr->text);
  }
  if (decl == nullptr) fail(expr->at, "unknown name '{}'", expr->text);
  expect_templates(*expr, 0, 0);
  expr->kind = ExprKind::Use;
  if (decl->kind == DeclKind::Const) expr->value = decl->value;
  if (formula_stage_) return finish(expr, decl->type, decl->kind == DeclKind::Const ? Stage::Const : *formula_stage_);

  if (!decl->global) reject_bypassed(*expr);
  if (decl->kind == DeclKind::Const) return finish(expr, decl->type);
  if (decl->global) note_use(*expr);
  if (decl->kind == DeclKind::Override) return finish(expr, decl->type, Stage::Override);
  expr->root = decl->kind == DeclKind::Let ? decl->initializer->root : decl;
  expr->partial = decl->kind == DeclKind::Let && decl->initializer->partial;
  const bool is_handle = decl->kind == DeclKind::Var && decl->type->space == Space::Handle;
  return finish(expr, is_handle ? decl->type->element : decl->type, Stage::Runtime);
}

Expr* Checker::view(Expr* expr) {
  const Expr* operand = expr->operands[0] = expression(expr->operands[0]);
  const Type* from = operand->type;
  const bool takes_address = expr->text == "&";
  if (!takes_address && !from->is(Kind::Pointer)) fail(expr->at, "'*' needs a pointer, not {}", to_string(from));
  if (takes_address && !from->is(Kind::Reference)) fail(expr->at, "'&' needs a 'var' or a part of one");
  if ((operand->kind == ExprKind::Index || operand->kind == ExprKind::Field) &&
      stored_type(*operand->operands[0])->is(Kind::Vector)) {
    fail(expr->at, "a vector's component has no address");
  }
  expr->kind = ExprKind::View;
  share_root(*expr);
  return finish(expr,
                types_.view(takes_address ? Kind::Pointer : Kind::Reference, from->space, from->element, from->access));
}

Expr* Checker::short_circuit(Expr* expr) {
  expr->operands[0] = condition(value(expr->operands[0]));
  {
    const llvm::SaveAndRestore skipped(unevaluated_, unevaluated_ || expr->short_circuits());
    expr->operands[1] = condition(value(expr->operands[1]));
  }
  return finish(expr, types_.scalar(Kind::Bool));
}

/// The composite in `base[i]` or `base.m`, where a pointer stands for what it points to.
Expr* Checker::accessed_base(Expr* expr) {
  Expr* base = expression(expr);
  if (!base->type->is(Kind::Pointer)) return base;
  const Type* from = base->type;
  base = wrap(ExprKind::View, base, types_.view(Kind::Reference, from->space, from->element, from->access));
  share_root(*base);
  return base;
}

Expr* Checker::part(Expr* expr, const Type* type) {
  const Type* base = expr->operands[0]->type;
  if (!base->is(Kind::Reference)) return finish(expr, type);
  share_root(*expr);
  expr->partial = true;
  return finish(expr, types_.view(Kind::Reference, base->space, type, base->access));
}

Expr* Checker::index(Expr* expr) {
  Expr* base = accessed_base(expr->operands[0]);
  const Type* composite = stored_type(*base);
  if (composite->kind < Kind::Vector || composite->kind > Kind::Array) {
    fail(expr->at, "{} cannot be indexed", to_string(composite));
  }
  Expr* position = concretize(value(expr->operands[1]));
  if (!position->type->is_scalar() || !position->type->is_integer()) {
    fail(position->at, "an index must be an integer, not {}", to_string(position->type));
  }
  if (position->stage != Stage::Const) base = concretize(base);
  expr->operands[0] = base;
  expr->operands[1] = position;
  return part(expr, stored_type(*base)->element);
}

Expr* Checker::member_access(Expr* expr) {
  expr->operands[0] = accessed_base(expr->operands[0]);
  const Type* composite = stored_type(*expr->operands[0]);
  if (composite->is(Kind::Vector)) return swizzle(expr, composite);
  const auto found = composite->field_indices.find(expr->text);
  if (found == composite->field_indices.end())
    fail(expr->at, "{} has no member '{}'", to_string(composite), expr->text);
  expr->kind = ExprKind::Field;
  expr->field = found->second;
  return part(expr, composite->part(expr->field));
}

Expr* Checker::swizzle(Expr* expr, const Type* vector) {
  const llvm::StringRef letters = llvm::StringRef("rgba").contains(expr->text.front()) ? "rgba" : "xyzw";
  for (const auto [lane, letter] : llvm::enumerate(expr->text)) {
    if (lane == expr->swizzle.size() || letters.find(letter) >= vector->count) {
      fail(expr->at, "{} has no member '{}'", to_string(vector), expr->text);
    }
    expr->swizzle[lane] = letters.find(letter);
  }
  if (expr->text.size() == 1) {
    expr->kind = ExprKind::Field;
    expr->field = expr->swizzle[0];
    return part(expr, vector->element);
  }
  expr->kind = ExprKind::Swizzle;
  expr->operands[0] = load(expr->operands[0]);
  return finish(expr, types_.vector(vector->element, expr->text.size()));
}

}  // namespace lanewise::compiler::wgsl
