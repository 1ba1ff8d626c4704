// What WebGPU calls pipeline creation: one entry point, with values for its overrides.
#include <llvm/ADT/DenseSet.h>

#include <cmath>

#include "compiler/wgsl/check/check.hpp"
#include "compiler/wgsl/limits.hpp"
#include "compiler/wgsl/model/constants.hpp"
#include "compiler/wgsl/model/evaluator.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::wgsl {
namespace {

std::vector<Decl*> reachable_from(const Module& module, const Decl& entry) {
  llvm::DenseSet<const Decl*> needed = {&entry};
  std::vector<Decl*> found;
  for (Decl* decl : llvm::reverse(module.declarations)) {
    if (!needed.contains(decl)) continue;
    needed.insert_range(decl->dependencies);
    found.push_back(decl);
  }
  std::ranges::reverse(found);
  return found;
}

std::vector<const Decl*> resources_among(llvm::ArrayRef<Decl*> declarations) {
  std::vector<const Decl*> resources;
  std::ranges::copy_if(declarations, std::back_inserter(resources), &Decl::is_resource);
  std::ranges::sort(resources, {}, [](const Decl* decl) {
    return std::tuple(decl->type->space == Space::Immediate, decl->attribute_value("group"),
                      decl->attribute_value("binding"), decl->at);
  });
  return resources;
}

Decl& override_named(const Module& module, llvm::StringRef key) {
  std::string choices;
  for (Decl* decl : module.globals) {
    if (decl->kind != DeclKind::Override) continue;
    const std::optional<std::uint32_t> id = decl->attribute_value("id");
    if (decl->name == key || (id && std::to_string(*id) == key)) return *decl;
    choices += (choices.empty() ? "; it has: " : ", ") + decl->name.str();
  }
  fail(ErrorKind::ArgumentCount, "{} has no override '{}'{}", module.source.name(), key, choices);
}

Constant override_value(const Module& module, const Decl& decl, double number) {
  const Type* type = decl.type;
  try {
    const Constant real = make_real(module.types.scalar(Kind::AbstractFloat), number);
    const Constant value = convert_scalar(real, type);
    if (!type->is_integer() || convert_scalar(value, real.type).real == number) return value;
  } catch (const FoldError&) {  // NOLINT(bugprone-empty-catch): the message below names the override
  }
  fail(ErrorKind::Argument, "the override '{}' is {}, which cannot hold {}", decl.name, to_string(type), number);
}

/// Evaluates what waited for overrides.
class Settler {
 public:
  explicit Settler(Module& module) : module_(module), evaluator_(module) {}

  void settle(const Decl& decl) {
    for (const Decl* parameter : decl.members) size_array(parameter->type);
    size_array(decl.type);
    if (decl.kind != DeclKind::Override) settle(decl.initializer);
    if (decl.body != nullptr) settle(*decl.body);
  }

  std::uint32_t positive(Expr& expr, std::string_view what) {
    const std::int64_t value = evaluator_.evaluate(expr).integer;
    if (value < 1) module_.source.fail(expr.at, "with these overrides {} is {}, but must be at least 1", what, value);
    return value;
  }

 private:
  void size_array(const Type* type) {
    if (type->is_view()) type = type->element;
    if (type->count_expr == nullptr) return;
    Types::set_count(type, positive(*type->count_expr, "the length"));
    if (type->size > kMaxTypeBytes || type->size % 2 != 0) {
      module_.source.fail(type->count_expr->at, "with these overrides the variable would have {} bytes", type->size);
    }
  }

  void settle(const Stmt& stmt) {
    if (stmt.kind == StmtKind::Loop) reject_endless(module_, stmt, stmt.behavior);
    if (stmt.decl != nullptr) settle(*stmt.decl);
    settle(stmt.target);
    settle(stmt.value);
    for (const Stmt* child : stmt.body) settle(*child);
    if (stmt.continuing != nullptr) settle(*stmt.continuing);
  }

  void settle(Expr* expr) {
    if (expr == nullptr) return;
    if (expr->stage != Stage::Runtime) {
      evaluator_.evaluate(*expr);
      return;
    }
    for (Expr* operand : expr->operands) {
      settle(operand);
      if (expr->kind == ExprKind::ShortCircuit && expr->short_circuits()) return;
    }
    check_operands(module_, *expr);
  }

  Module& module_;
  Evaluator evaluator_;
};

void require_warps(const Module& module, const Attribute& attribute, std::uint32_t width, std::uint32_t group_width) {
  if (width != 32) {
    module.source.raise(ErrorKind::Unsupported, attribute.at, "@subgroup_size can only be 32, not {}",
                        fmt::make_format_args(width));
  }
  if (group_width % width != 0) module.source.fail(attribute.at, "the workgroup's x must be a multiple of {}", width);
}

}  // namespace

Pipeline make_pipeline(Module& module, const Decl& entry, const std::map<std::string, double>& overrides) {
  if (const Expr* use = entry.effects.texture) {
    module.source.raise(ErrorKind::Unsupported, use->at,
                        "'{}' uses '{}', but Lanewise has no textures or samplers; pass the data in a storage buffer",
                        fmt::make_format_args(entry.name, use->text));
  }
  Pipeline pipeline{.entry = &entry, .declarations = reachable_from(module, entry)};
  pipeline.resources = resources_among(pipeline.declarations);
  for (const auto& [key, number] : overrides) {
    Decl& decl = override_named(module, key);
    decl.value = module.constant(override_value(module, decl, number));
  }
  for (const Decl* decl : pipeline.declarations) {
    if (decl->kind == DeclKind::Override && decl->value == nullptr && decl->initializer == nullptr) return pipeline;
  }

  Settler settler(module);
  for (const Decl* decl : pipeline.declarations) settler.settle(*decl);
  std::array<std::uint32_t, 3> size = {1, 1, 1};
  for (const auto [extent, expr] : llvm::zip(size, find_attribute(entry.attributes, "workgroup_size")->arguments)) {
    extent = settler.positive(*expr, "the workgroup's size");
  }
  pipeline.workgroup_size = {size[0], size[1], size[2]};
  if (const Attribute* attribute = find_attribute(entry.attributes, "subgroup_size")) {
    require_warps(module, *attribute, settler.positive(*attribute->arguments.front(), "the subgroup's size"), size[0]);
    pipeline.needs_warps = true;
  }
  return pipeline;
}

}  // namespace lanewise::compiler::wgsl
