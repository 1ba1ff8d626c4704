#include "compiler/wgsl/model/evaluator.hpp"

#include <llvm/Support/SaveAndRestore.h>

#include "compiler/wgsl/model/constants.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::wgsl {

using Constants = llvm::ArrayRef<const Constant*>;

const Constant& Evaluator::evaluate(Expr& expr) { return *value_of(expr); }

const Constant* Evaluator::value_of(Expr& expr) {
  if (expr.value != nullptr) return expr.value;
  if (in_formula_) return compute(expr);
  try {
    return expr.value = compute(expr);
  } catch (const FoldError& error) {
    module_.source.fail(expr.at, "{}", error.message);
  }
}

const Constant* Evaluator::compute(Expr& expr) {
  if (expr.kind == ExprKind::Use) {
    Decl& decl = *expr.decl;
    if (decl.value == nullptr) decl.value = value_of(*decl.initializer);
    return decl.value;
  }
  if (expr.kind == ExprKind::ShortCircuit) {
    const Constant* left = value_of(*expr.operands[0]);
    return expr.short_circuits() ? left : value_of(*expr.operands[1]);
  }
  Parts operands;
  for (Expr* operand : expr.operands) operands.push_back(value_of(*operand));
  if (!in_formula_) check_operands(module_, expr);
  return combine(expr, operands);
}

const Constant* Evaluator::combine(const Expr& expr, Constants operands) {
  switch (expr.kind) {
    case ExprKind::Index:
      return module_.constant(part_of(*operands[0], operands[1]->integer));
    case ExprKind::Field:
      return module_.constant(part_of(*operands[0], expr.field));
    case ExprKind::Swizzle:
      return from_lanes(expr.type, [&](std::uint32_t lane) { return part_of(*operands[0], expr.swizzle[lane]); });
    case ExprKind::Construct:
      return construct(expr.type, operands);
    case ExprKind::Convert:
      return convert(operands[0], expr.type);
    case ExprKind::Bitcast:
      return bitcast(*operands[0], expr.type);
    case ExprKind::Builtin:
      if (expr.formula != nullptr) return apply(*expr.formula, operands);
      return from_lanes(expr.type, [&](std::uint32_t lane) {
        llvm::SmallVector<Constant, 3> scalars;
        for (const Constant* operand : operands) scalars.push_back(part_of(*operand, lane));
        return fold(*expr.builtin, expr.type->leaf(), scalars);
      });
    default:
      internal_error("this expression cannot be evaluated early");
  }
}

const Constant* Evaluator::composite(const Type* type, Constants parts) {
  return module_.constant({.type = type, .parts = module_.keep(parts)});
}

const Constant* Evaluator::from_lanes(const Type* type, llvm::function_ref<Constant(std::uint32_t)> lane) {
  Parts parts;
  for (std::uint32_t index = 0; index < type->lanes(); ++index) parts.push_back(module_.constant(lane(index)));
  return type->is_scalar() ? parts.front() : composite(type, parts);
}

const Constant* Evaluator::construct(const Type* type, Constants operands) {
  if (operands.empty() || !type->is(Kind::Vector)) return composite(type, operands);
  llvm::SmallVector<Constant, 4> scalars;
  for (const Constant* operand : operands) {
    for (std::uint32_t lane = 0; lane < operand->type->lanes(); ++lane) scalars.push_back(part_of(*operand, lane));
  }
  return from_lanes(type, [&](std::uint32_t lane) { return scalars[lane % scalars.size()]; });
}

const Constant* Evaluator::convert(const Constant* value, const Type* type) {
  if (value->type == type) return value;
  if (type->is_scalar()) return module_.constant(convert_scalar(*value, type));
  if (value->parts.empty()) return composite(type, {});
  const std::pair key(value->parts.data(), type);
  if (const Constant* known = converted_.lookup(key)) return known;
  Parts parts;
  for (const Constant* part : value->parts) parts.push_back(convert(part, type->part(parts.size())));
  return converted_[key] = composite(type, parts);
}

const Constant* Evaluator::bitcast(const Constant& value, const Type* type) {
  llvm::APInt bits(type->size * 8, 0);
  for (std::uint32_t lane = 0; lane < value.type->lanes(); ++lane) {
    bits.insertBits(bits_of(part_of(value, lane)), lane * value.type->bits());
  }
  return from_lanes(type, [&](std::uint32_t lane) {
    return from_bits(type->leaf(), bits.extractBits(type->bits(), lane * type->bits()));
  });
}

const Constant* Evaluator::apply(const Formula& formula, Constants operands) {
  const llvm::SaveAndRestore inside(in_formula_, true);
  for (const auto [parameter, operand] : llvm::zip(formula.parameters, operands)) parameter->value = operand;
  for (Decl* step : formula.steps) step->value = value_of(*step->initializer);
  return value_of(*formula.result);
}

}  // namespace lanewise::compiler::wgsl
