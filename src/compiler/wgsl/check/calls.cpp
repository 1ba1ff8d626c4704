// Calls to the module's functions, to built-in functions and to operators.
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include "compiler/wgsl/check/checker.hpp"
#include "compiler/wgsl/syntax/syntax.hpp"

namespace lanewise::compiler::wgsl {
namespace {

using llvm::StringRef;

/// Writes out each `{+term}` of a formula.
std::string expand_repetitions(StringRef formula, std::uint32_t count) {
  const auto [before, rest] = formula.split('{');
  std::string text = before.str();
  if (rest.empty()) return text;
  const auto [term, after] = rest.drop_front().split('}');
  for (std::uint32_t index = 0; index < count; ++index) {
    if (index != 0) text += rest.front();
    for (const char letter : term) text += letter == '#' ? static_cast<char>('0' + index) : letter;
  }
  return text + expand_repetitions(after, count);
}

[[noreturn]] void reject_arguments(const Module& module, const Expr& call) {
  std::vector<std::string> types;
  for (const Expr* operand : call.operands.take_front(16)) types.push_back(to_string(operand->type));
  if (call.kind == ExprKind::Apply) {
    module.source.fail(call.at, "'{}' cannot take ({}); it has these forms:{}", call.text, llvm::join(types, ", "),
                       describe_overloads(call.text, module.pedantic));
  }
  const Type* left = call.operands.front()->type->leaf();
  const Type* right = call.operands.back()->type->leaf();
  const bool is_shift = call.text == "<<" || call.text == ">>";
  const bool mixed = left->is_scalar() && right->is_scalar() && !converts_to(left, right) && !converts_to(right, left);
  module.source.fail(call.at, "'{}' cannot take {}{}", call.text, llvm::join(types, " and "),
                     is_shift ? "; it shifts integers by a u32 for each"
                     : mixed  ? "; WGSL never converts by itself, so convert one of them"
                              : "");
}

}  // namespace

Expr* Checker::call(Expr* expr) {
  const bool predeclared = expr->decl == nullptr;
  if (predeclared && (expr->text == "printf" || expr->text == "print")) return print(expr);
  for (Expr*& operand : expr->operands) operand = value(operand);
  if (predeclared) {
    if (expr->text == "bitcast") return bitcast(expr);
    if (expr->text == "bufferView" || expr->text == "bufferArrayView") return buffer_view(expr);
    if (is_builtin_function(expr->text)) return builtin_call(expr);
    const std::optional<Generator> generator = generator_named(expr->text);
    if (generator && !generator->scalar && expr->templates.empty())
      return construct(expr, inferred_type(*expr, *generator));
  }
  if (const Type* constructed = named_type(*expr)) return construct(expr, constructed);
  if (predeclared) fail(expr->at, "unknown function '{}'", expr->text);
  if (expr->decl->kind != DeclKind::Function) {
    fail(expr->at, "'{}', declared at line {}, is not a function", expr->text, module_.source.line(expr->decl->at));
  }
  return user_call(expr);
}

Expr* Checker::user_call(Expr* expr) {
  const Decl& callee = *expr->decl;
  expect_templates(*expr, 0, 0);
  if (callee.stage != ShaderStage::None) fail(expr->at, "'{}' is an entry point, and cannot be called", callee.name);
  if (expr->operands.size() != callee.members.size()) {
    fail(expr->at, "'{}' takes {} argument{}, but is given {}", callee.name, callee.members.size(),
         callee.members.size() == 1 ? "" : "s", expr->operands.size());
  }
  for (const auto [operand, parameter] : llvm::zip(expr->operands, callee.members)) {
    operand = convert(operand, parameter->type);
  }
  expr->kind = ExprKind::Call;
  note_call(*expr);
  return finish(expr, callee.type, Stage::Runtime);
}

Expr* Checker::builtin_call(Expr* expr) {
  expect_templates(*expr, 0, 0);
  const std::optional<Overload> overload = find_overload(module_, expr->text, expr->operands);
  if (!overload) reject_arguments(module_, *expr);
  for (const auto [operand, parameter] : llvm::zip(expr->operands, overload->parameters)) {
    operand = convert(operand, parameter);
  }
  expr->kind = ExprKind::Builtin;
  expr->builtin = overload->builtin;
  if (expr->builtin->body.formula != nullptr) expr->formula = formula(*overload);
  if (!formula_stage_) builtin_effects(*expr);
  return finish(expr, overload->result, expr->builtin->has(kRuntime) ? Stage::Runtime : Stage::Const);
}

void Checker::builtin_effects(Expr& call) {
  const Builtin& builtin = *call.builtin;
  if (!call.operands.empty() && call.operands[0]->type->is(Kind::Pointer)) {
    if (builtin.has(kReads)) note_access(*call.operands[0], false);
    if (builtin.has(kWrites)) note_access(*call.operands[0], true);
  }
  if (builtin.has(kBarrier)) {
    forbid({ShaderStage::Vertex, ShaderStage::Fragment}, call.at, call.text);
    call.needs_uniformity = true;
  }
  if (builtin.has(kDerivative)) {
    forbid({ShaderStage::Vertex, ShaderStage::Compute}, call.at, call.text);
    call.needs_uniformity = severities_.derivative;
  }
  if (builtin.has(kSubgroup)) {
    require_extension("subgroups", call.at);
    forbid({ShaderStage::Vertex}, call.at, call.text);
    call.needs_uniformity = severities_.subgroup;
    current_->effects.uses_subgroups = true;
    ++subgroup_calls_;
  }
}

const Formula* Checker::formula(const Overload& overload) {
  const Formula*& known = formulas_[{overload.builtin, {overload.parameters.begin(), overload.parameters.end()}}];
  if (known != nullptr) return known;
  const auto declare = [&](DeclKind kind, StringRef name, const Type* type) {
    Decl* decl = module_.decl(kind, 0);
    decl->name = name;
    decl->type = type;
    return decl;
  };
  Formula& formula = *module_.formula();
  for (const auto [index, type] : llvm::enumerate(overload.parameters)) {
    formula.parameters.push_back(declare(DeclKind::Parameter, StringRef("abcd").substr(index, 1), type));
  }
  const Type* first = overload.parameters.empty() ? overload.result : overload.parameters.front();
  Decl* width = declare(DeclKind::Const, "W", types_.scalar(Kind::AbstractInt));
  width->value = module_.constant({width->type, first->bits()});
  parse_formula(module_, expand_repetitions(overload.builtin->body.formula, overload.size), formula);
  bind_formula(module_, formula,
               {width, declare(DeclKind::Alias, "R", overload.result),
                declare(DeclKind::Alias, "U", types_.with_leaf(first, Kind::U32)),
                declare(DeclKind::Alias, "H", types_.with_leaf(first, Kind::F16))});

  const llvm::SaveAndRestore stage(formula_stage_, std::optional(first->is_abstract() ? Stage::Const : Stage::Runtime));
  const llvm::SaveAndRestore later(unevaluated_, first->is_abstract());
  for (Decl* step : formula.steps) {
    step->initializer = value(step->initializer);
    step->type = step->initializer->type;
  }
  formula.result = convert(value(formula.result), overload.result);
  return known = &formula;
}

}  // namespace lanewise::compiler::wgsl
