// Assignments, plain and compound, and increments.
#include "compiler/wgsl/check/checker.hpp"

namespace lanewise::compiler::wgsl {
namespace {

bool picks_components(const Expr& expr) {
  return expr.kind == ExprKind::Swizzle || ((expr.kind == ExprKind::Field || expr.kind == ExprKind::Index) &&
                                            expr.operands[0]->kind == ExprKind::Swizzle);
}

}  // namespace

/// The parser's swizzles read their vector. This makes one that is assigned to a reference instead, with any chain of
/// swizzles folded into one.
Expr* Checker::swizzle_target(Expr* target) {
  Expr* base = target->operands[0];
  base = picks_components(*base) ? swizzle_target(base) : base->kind == ExprKind::Load ? base->operands[0] : base;
  if (!base->type->is(Kind::Reference)) return base;
  const Type* own = target->type;
  if (base->kind != ExprKind::Swizzle) {
    target->operands[0] = base;
  } else if (target->kind == ExprKind::Index) {
    target->operands[0] = base->operands[0];
    target->operands[1] = swizzled_index(*base, target->operands[1]);
  } else {
    target->operands[0] = base->operands[0];
    for (std::uint8_t& lane : target->swizzle) lane = base->swizzle[lane];
    target->field = target->swizzle[0];
  }
  return part(target, own);
}

/// The component of the whole vector that `swizzle[index]` means. An index out of range stays out of range.
Expr* Checker::swizzled_index(const Expr& swizzle, Expr* index) {
  const Type* number = types_.scalar(Kind::I32);
  const auto constant = [&](int value) { return literal(module_.expr(ExprKind::Number, index->at), {number, value}); };
  llvm::SmallVector<Expr*, 4> successors;
  for (std::uint32_t lane = 0; lane < swizzle.type->element->count; ++lane) {
    successors.push_back(constant(swizzle.swizzle[lane] + 1));
  }
  Expr* table =
      finish(module_.expr(ExprKind::Construct, index->at, successors), types_.vector(number, successors.size()));
  Expr* successor = finish(module_.expr(ExprKind::Index, index->at, {table, index}), number);
  return operation("-", successor, constant(1), index->at);
}

Expr* Checker::operation(llvm::StringRef symbol, Expr* left, Expr* right, Offset at) {
  Expr* result = module_.expr(ExprKind::Binary, at, {left, right});
  result->text = symbol;
  return builtin_call(result);
}

Expr* Checker::assignable(Expr* written, Offset at) {
  Expr* target = expression(written);
  if (picks_components(*target)) {
    if (strict()) fail(at, "standard WGSL assigns to one component or to the whole vector");
    target = swizzle_target(target);
  }
  if (target->type->is(Kind::Pointer)) fail(at, "cannot assign to a pointer; write '*' before it");
  if (!target->type->is(Kind::Reference)) fail(at, "cannot assign to this value; only a 'var' can change");
  const Type* stored = target->type->element;
  if (target->type->access == Access::Read) {
    fail(at, "cannot write to '{}', which is read-only{}", target->root->name,
         target->type->space == Space::Storage ? "; declare it <storage, read_write>" : "");
  }
  if (!stored->constructible) {
    fail(at, "cannot assign to {}{}", to_string(stored), stored->is(Kind::Atomic) ? "; use atomicStore" : "");
  }
  const auto lanes = llvm::ArrayRef(target->swizzle).take_front(target->kind == ExprKind::Swizzle ? stored->count : 0);
  for (const std::uint8_t lane : lanes) {
    if (llvm::count(lanes, lane) > 1) fail(at, "this assigns to '{}' twice", "xyzw"[lane]);
  }
  return target;
}

/// What a compound assignment's target holds before it.
Expr* Checker::old_value(const Expr& target) {
  const bool is_swizzle = target.kind == ExprKind::Swizzle;
  Expr* place = module_.expr(ExprKind::Target, target.at);
  place->type = is_swizzle ? target.operands[0]->type : target.type;
  place->root = target.root;
  if (!is_swizzle) return load(place);
  Expr* components = wrap(ExprKind::Swizzle, load(place), target.type->element);
  components->swizzle = target.swizzle;
  return components;
}

void Checker::assignment(Stmt& stmt) {
  stmt.target = assignable(stmt.target, stmt.at);
  const Type* stored = stmt.target->type->element;
  if (stmt.value != nullptr) {
    stmt.value = value(stmt.value);
  } else {
    if (!stored->is_scalar() || !stored->is_integer()) fail(stmt.at, "'{}' needs an integer variable", stmt.op);
    stmt.value = literal(module_.expr(ExprKind::Number, stmt.at), {stored, 1});
    stmt.op = stmt.op.take_front();
  }
  if (!stmt.op.empty()) stmt.value = operation(stmt.op, old_value(*stmt.target), stmt.value, stmt.at);
  stmt.value = convert(stmt.value, stored);
  note_access(*stmt.target, true);
}

}  // namespace lanewise::compiler::wgsl
