#include <llvm/Support/SaveAndRestore.h>

#include "compiler/wgsl/check/check.hpp"
#include "compiler/wgsl/check/checker.hpp"
#include "compiler/wgsl/limits.hpp"

namespace lanewise::compiler::wgsl {

void check(Module& module) { Checker(module).run(); }

void Checker::run() {
  directives();
  for (Decl* decl : module_.declarations) global(*decl);
}

void Checker::global(Decl& decl) {
  current_ = &decl;
  const llvm::SaveAndRestore outer(severities_);
  attributes(decl.attributes, decl.kind == DeclKind::Var        ? kOnVariable
                              : decl.kind == DeclKind::Override ? kOnOverride
                              : decl.kind == DeclKind::Function ? kOnFunction
                                                                : kNowhere);
  switch (decl.kind) {
    case DeclKind::Alias:
      decl.type = type(decl.type_expr);
      return;
    case DeclKind::Struct:
      return structure(decl);
    case DeclKind::Function:
      return function(decl);
    case DeclKind::Override:
      return override_declaration(decl);
    default:
      return value_declaration(decl);
  }
}

void Checker::value_declaration(Decl& decl) {
  if (decl.kind == DeclKind::Var) return variable(decl);
  decl.type = declared_type(decl);
  if (decl.kind == DeclKind::Const) decl.value = &constant(decl.initializer, "the value of a 'const'");
  if (decl.kind == DeclKind::Assert && constant(condition(decl.initializer), "an assertion").integer == 0) {
    fail(decl.at, "this assertion is false");
  }
}

/// Checks the initializer too, and converts it.
const Type* Checker::declared_type(Decl& decl) {
  const Type* declared = decl.type_expr != nullptr ? type(decl.type_expr) : nullptr;
  if (decl.initializer == nullptr) return declared;
  Expr* initial = value(decl.initializer);
  if (declared == nullptr) declared = decl.kind == DeclKind::Const ? initial->type : types_.concrete(initial->type);
  decl.initializer = convert(initial, declared);
  return declared;
}

void Checker::variable(Decl& decl) {
  const Type* stored = declared_type(decl);
  if (decl.templates.size() > 2) fail(decl.at, "'var' takes an address space and an access mode, no more");
  if (decl.global && decl.templates.empty() && !stored->is_handle()) {
    fail(decl.at, "a variable outside functions needs an address space, as in var<private> or var<workgroup>");
  }
  const Space where = !decl.templates.empty() ? space(*decl.templates[0])
                      : decl.global           ? Space::Handle
                                              : Space::Function;
  if (decl.global == (where == Space::Function)) {
    fail(decl.at, "var<{}> must be declared {} function", name_of(where), decl.global ? "inside a" : "outside any");
  }
  const Access mode = access_in(where, decl.templates.drop_front(decl.templates.empty() ? 0 : 1));
  storable_in(where, mode, stored, decl.at);
  decl.type = types_.view(Kind::Reference, where, stored, mode);
  if (!decl.global) return;

  if (decl.initializer != nullptr && where != Space::Private) {
    fail(decl.at, "a variable in the {} address space cannot have an initializer", name_of(where));
  }
  if (decl.initializer != nullptr && decl.initializer->stage == Stage::Runtime) {
    fail(decl.initializer->at, "this initializer can depend only on constants and overrides");
  }
  resource_attributes(decl, where);
  add_global(decl);
}

void Checker::resource_attributes(const Decl& decl, Space space) const {
  const bool is_bound = space == Space::Uniform || space == Space::Storage || space == Space::Handle;
  if (is_bound && decl.attributes.size() != 2) fail(decl.at, "'{}' needs both @group and @binding", decl.name);
  if (!is_bound && !decl.attributes.empty()) fail(decl.at, "var<{}> takes no @group or @binding", name_of(space));
}

void Checker::override_declaration(Decl& decl) {
  decl.type = declared_type(decl);
  if (!decl.type->is_scalar()) fail(decl.at, "an override must be a scalar, not {}", to_string(decl.type));
  if (decl.initializer != nullptr) {
    if (decl.initializer->stage == Stage::Runtime) {
      fail(decl.initializer->at, "an override's default can depend only on constants and other overrides");
    }
    for (const Decl* other : decl.dependencies) decl.height = std::max(decl.height, other->height);
    decl.height += decl.initializer->height;
    if (decl.height > kMaxExpressionHeight) {
      fail(decl.at, "this chain of overrides is too deep; the limit is {} operations", kMaxExpressionHeight);
    }
  }
  if (const std::optional<std::uint32_t> id = decl.attribute_value("id")) {
    if (*id > 65535) fail(decl.at, "an @id must be at most 65535");
    const auto [first, is_new] = override_ids_.try_emplace(*id, &decl);
    if (!is_new) fail(decl.at, "'{}' already has @id({})", first->second->name, *id);
  }
  add_global(decl);
}

void Checker::add_global(Decl& decl) {
  if (module_.globals.size() == kMaxGlobals) {
    fail(decl.at, "too many variables and overrides outside functions; the limit is {}", kMaxGlobals);
  }
  decl.slot = module_.globals.size();
  module_.globals.push_back(&decl);
}

void Checker::structure(Decl& decl) {
  Type& result = types_.structure(decl.name);
  for (Decl* each : decl.members) member(result, *each, each == decl.members.back());
  finish_structure(result);
  within_limits(&result, decl.at);
  locations(decl.members);
  decl.type = &result;
}

void Checker::member(Type& structure, Decl& member, bool is_last) {
  attributes(member.attributes, kOnMember | kOnInputOrOutput);
  const Type* own = member.type = type(member.type_expr);
  if (structure.field_indices.contains(member.name)) fail(member.at, "'{}' is already a member", member.name);
  if (!own->is_plain() || own->count_expr != nullptr || (own->runtime_sized && !own->is(Kind::Array))) {
    fail(member.at, "a structure cannot hold {}", to_string(own));
  }
  if (own->runtime_sized && !is_last) fail(member.at, "an array without a length must be the last member");

  const std::optional<std::uint32_t> alignment = member.attribute_value("align");
  if (alignment && (!llvm::isPowerOf2_32(*alignment) || *alignment < own->alignment)) {
    fail(member.at, "@align must be a power of two, and at least {} for {}", own->alignment, to_string(own));
  }
  const std::optional<std::uint32_t> size = member.attribute_value("size");
  if (size && own->runtime_sized) fail(member.at, "an array without a length cannot have a @size");
  if (size && *size < own->size) fail(member.at, "@size must be at least {} for {}", own->size, to_string(own));
  io_attributes(member);
  append_field(structure, {.name = member.name, .type = own, .decl = &member}, alignment.value_or(0), size.value_or(0));
}

void Checker::function(Decl& decl) {
  stage_attributes(decl);
  const auto check_type = [&](Decl& part) {
    attributes(part.attributes, decl.stage != ShaderStage::None ? kOnInputOrOutput : kNowhere);
    part.type = type(part.type_expr);
    io_attributes(part);
    return part.type;
  };
  for (Decl* parameter : decl.members) {
    const Type* own = check_type(*parameter);
    if ((own->is_plain() && !own->constructible) || own->is(Kind::Buffer)) {
      fail(parameter->at, "{} cannot be passed by value; pass a pointer", to_string(own));
    }
  }
  decl.type = decl.result != nullptr ? check_type(*decl.result) : types_.nothing();
  if (decl.result != nullptr && !decl.type->constructible) {
    fail(decl.result->at, "a function cannot return {}", to_string(decl.type));
  }
  if (decl.result == nullptr && find_attribute(decl.attributes, "must_use") != nullptr) {
    fail(decl.at, "@must_use needs a function that returns a value");
  }
  written_.clear();
  if ((statement(*decl.body) & kNext) != 0 && decl.result != nullptr) {
    fail(decl.at, "'{}' can reach its end without returning {}", decl.name, to_string(decl.type));
  }
  if (decl.stage != ShaderStage::None) entry_point(decl);
}

}  // namespace lanewise::compiler::wgsl
