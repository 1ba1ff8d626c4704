// Value constructors and `bitcast`. Their operands are checked already.
#include "compiler/wgsl/check/checker.hpp"

namespace lanewise::compiler::wgsl {
namespace {

/// Whether the call is like `vec3f(v)`, which changes only the scalars' type.
bool is_conversion(const Expr& call, const Type* type) {
  if (call.operands.size() != 1) return false;
  const Type* from = call.operands[0]->type;
  if (type->is_scalar()) return from->is_scalar();
  if (from->kind != type->kind || from->count != type->count) return false;
  return type->is(Kind::Vector) || (type->is(Kind::Matrix) && from->element->count == type->element->count);
}

bool has_negative_part(const Constant* value) {
  return value != nullptr && (value->integer < 0 || llvm::any_of(value->parts, has_negative_part));
}

}  // namespace

const Type* Checker::inferred_type(const Expr& call, const Generator& generator) {
  if (call.operands.empty()) {
    if (generator.kind != Kind::Vector) fail(call.at, "'{}' needs a type in angle brackets, or values", call.text);
    return shaped(generator, types_.scalar(Kind::AbstractInt), call.at);
  }
  if (generator.kind == Kind::Array) return array_of(common_type(call.operands, false), call.operands.size(), call.at);
  const Type* scalar = common_type(call.operands, true);
  if (generator.kind == Kind::Matrix && scalar->is(Kind::AbstractInt)) scalar = types_.scalar(Kind::AbstractFloat);
  return shaped(generator, scalar, call.at);
}

Expr* Checker::construct(Expr* call, const Type* type) {
  if (!type->constructible) fail(call->at, "{} has no constructor", to_string(type));
  call->kind = is_conversion(*call, type) ? ExprKind::Convert : ExprKind::Construct;
  if (call->kind == ExprKind::Convert || call->operands.empty()) return finish(call, type);
  if (type->is_scalar()) fail(call->at, "{} is made from one scalar", to_string(type));
  if (type->is(Kind::Vector)) return construct_vector(call, type);
  return type->is(Kind::Matrix) ? construct_matrix(call, type) : construct_parts(call, type);
}

Expr* Checker::construct_vector(Expr* call, const Type* type) {
  std::uint32_t lanes = 0;
  for (Expr*& operand : call->operands) {
    lanes += operand->type->lanes();
    operand = convert(operand, types_.vector(type->element, operand->type->lanes()));
  }
  if (lanes != 1 && lanes != type->count) {
    fail(call->at, "{} needs {} components, but is given {}", to_string(type), type->count, lanes);
  }
  return finish(call, type);
}

Expr* Checker::construct_matrix(Expr* call, const Type* type) {
  const Type* column = type->element;
  if (call->operands.size() == type->count * column->count) {
    llvm::SmallVector<Expr*, 4> columns;
    for (std::uint32_t index = 0; index < type->count; ++index) {
      const auto scalars = call->operands.slice(index * column->count, column->count);
      columns.push_back(construct_parts(module_.expr(ExprKind::Construct, call->at, scalars), column));
    }
    call->operands = module_.keep<Expr*>(columns);
  }
  return construct_parts(call, type);
}

Expr* Checker::construct_parts(Expr* call, const Type* type) {
  if (call->operands.size() != type->part_count()) {
    fail(call->at, "{} needs {} values, but is given {}", to_string(type), type->part_count(), call->operands.size());
  }
  for (const auto [index, operand] : llvm::enumerate(call->operands)) operand = convert(operand, type->part(index));
  return finish(call, type);
}

Expr* Checker::bitcast(Expr* call) {
  expect_templates(*call, 1, 1);
  const Type* to = type(call->templates[0]);
  if (call->operands.size() != 1) fail(call->at, "bitcast takes one value");
  Expr*& operand = call->operands[0];
  // The specification refuses a negative one, but Chrome takes it for an i32.
  const bool is_unsigned_literal = operand->type->leaf()->is(Kind::AbstractInt) && to->leaf()->is(Kind::U32) &&
                                   (strict() || !has_negative_part(operand->value));
  operand = is_unsigned_literal ? convert(operand, to) : concretize(operand);
  const Type* from = operand->type;
  const auto is_numeric = [](const Type* type) { return type->is_scalar_or_vector() && type->host_shareable; };
  if (!is_numeric(from) || !is_numeric(to) || from->size != to->size) {
    fail(call->at, "cannot bitcast {} to {}: both must be numbers, with as many bits", to_string(from), to_string(to));
  }
  call->kind = ExprKind::Bitcast;
  return finish(call, to);
}

}  // namespace lanewise::compiler::wgsl
