// Shader stages, with their inputs, outputs and resources.
#include <set>

#include "compiler/wgsl/check/checker.hpp"

namespace lanewise::compiler::wgsl {
namespace {

using llvm::StringRef;

constexpr StringRef kStageNames[] = {"", "vertex", "fragment", "compute"};

constexpr unsigned role(ShaderStage stage, bool is_input) {
  return 1U << (2 * static_cast<unsigned>(stage) + (is_input ? 1 : 0));
}

constexpr unsigned kVertexIn = role(ShaderStage::Vertex, true);
constexpr unsigned kVertexOut = role(ShaderStage::Vertex, false);
constexpr unsigned kFragmentIn = role(ShaderStage::Fragment, true);
constexpr unsigned kFragmentOut = role(ShaderStage::Fragment, false);
constexpr unsigned kComputeIn = role(ShaderStage::Compute, true);

struct BuiltinValue {
  StringRef name;
  std::string_view type;
  unsigned roles;
  StringRef extension = {};
};

constexpr BuiltinValue kBuiltinValues[] = {
    {"local_invocation_id", "vec3<u32>", kComputeIn},
    {"local_invocation_index", "u32", kComputeIn},
    {"global_invocation_id", "vec3<u32>", kComputeIn},
    {"global_invocation_index", "u32", kComputeIn},
    {"workgroup_id", "vec3<u32>", kComputeIn},
    {"workgroup_index", "u32", kComputeIn},
    {"num_workgroups", "vec3<u32>", kComputeIn},
    {"subgroup_invocation_id", "u32", kComputeIn | kFragmentIn, "subgroups"},
    {"subgroup_size", "u32", kComputeIn | kFragmentIn, "subgroups"},
    {"subgroup_id", "u32", kComputeIn, "subgroups"},
    {"num_subgroups", "u32", kComputeIn, "subgroups"},
    {"vertex_index", "u32", kVertexIn},
    {"instance_index", "u32", kVertexIn},
    {"clip_distances", "array<f32, 1 to 8>", kVertexOut, "clip_distances"},
    {"position", "vec4<f32>", kVertexOut | kFragmentIn},
    {"front_facing", "bool", kFragmentIn},
    {"frag_depth", "f32", kFragmentOut},
    {"primitive_index", "u32", kFragmentIn, "primitive_index"},
    {"sample_index", "u32", kFragmentIn},
    {"sample_mask", "u32", kFragmentIn | kFragmentOut},
};

const BuiltinValue* builtin_value_named(StringRef name) {
  const auto* found = std::ranges::find(kBuiltinValues, name, &BuiltinValue::name);
  return found != std::end(kBuiltinValues) ? found : nullptr;
}

bool has(const Decl& decl, StringRef attribute) { return find_attribute(decl.attributes, attribute) != nullptr; }

StringRef stage_name(const Decl& function) { return kStageNames[static_cast<unsigned>(function.stage)]; }

}  // namespace

void Checker::stage_attributes(Decl& function) const {
  for (const ShaderStage stage : {ShaderStage::Vertex, ShaderStage::Fragment, ShaderStage::Compute}) {
    if (!has(function, kStageNames[static_cast<unsigned>(stage)])) continue;
    if (function.stage != ShaderStage::None) fail(function.at, "an entry point has only one stage");
    function.stage = stage;
  }
  if ((function.stage == ShaderStage::Compute) != has(function, "workgroup_size")) {
    fail(function.at, "@compute and @workgroup_size go together, and '{}' has only one", function.name);
  }
  if (function.stage != ShaderStage::Compute && has(function, "subgroup_size")) {
    fail(function.at, "@subgroup_size is for compute shaders");
  }
}

void Checker::io_attributes(const Decl& decl) const {
  const bool located = has(decl, "location");
  if (const Attribute* builtin = find_attribute(decl.attributes, "builtin")) builtin_value(decl, *builtin);
  if (located && has(decl, "builtin")) fail(decl.at, "@builtin and @location do not go together");
  if (located && (!decl.type->is_scalar_or_vector() || !decl.type->host_shareable)) {
    fail(decl.at, "@location needs a number or a vector of numbers, not {}", to_string(decl.type));
  }
  if (has(decl, "invariant") && decl.attribute_word("builtin") != "position") {
    fail(decl.at, "@invariant needs @builtin(position)");
  }
  if (const Attribute* attribute = find_attribute(decl.attributes, "interpolate")) {
    if (!located) fail(attribute->at, "@interpolate needs @location");
    interpolation(*attribute);
    if (decl.type->is_integer() && attribute->words[0] != "flat") fail(decl.at, "integers need @interpolate(flat)");
  }
  if (const std::optional<std::uint32_t> source = decl.attribute_value("blend_src")) {
    require_extension("dual_source_blending", decl.at);
    if (*source > 1 || decl.attribute_value("location") != 0U) fail(decl.at, "@blend_src is 0 or 1, at @location(0)");
  }
}

void Checker::builtin_value(const Decl& decl, const Attribute& attribute) const {
  const StringRef name = attribute.words[0];
  const BuiltinValue* value = builtin_value_named(name);
  if (value == nullptr) fail(attribute.at, "unknown built-in value '{}'", name);
  if (!value->extension.empty()) require_extension(value->extension, attribute.at);
  if (attribute.words.size() > 1 &&
      (name != "frag_depth" || !llvm::is_contained({"less", "greater"}, attribute.words[1]))) {
    fail(attribute.at, "only frag_depth takes a mode, which is 'less' or 'greater'");
  }
  const Type* type = decl.type;
  const bool fits = name == "clip_distances"
                        ? type->is(Kind::Array) && type->element->is(Kind::F32) && type->count >= 1 && type->count <= 8
                        : !type->is(Kind::Struct) && to_string(type) == value->type;
  if (!fits) fail(decl.at, "{} has the type {}, not {}", name, value->type, to_string(type));
}

void Checker::interpolation(const Attribute& attribute) const {
  const StringRef kind = attribute.words[0];
  if (!llvm::is_contained({"perspective", "linear", "flat"}, kind))
    fail(attribute.at, "unknown interpolation '{}'", kind);
  if (attribute.words.size() == 1) return;
  const StringRef sampling = attribute.words[1];
  if (kind == "flat" ? !llvm::is_contained({"first", "either"}, sampling)
                     : !llvm::is_contained({"center", "centroid", "sample"}, sampling)) {
    fail(attribute.at, "'{}' interpolation has no sampling '{}'", kind, sampling);
  }
}

void Checker::locations(llvm::ArrayRef<const Decl*> decls) const {
  std::set<std::pair<std::uint32_t, std::optional<std::uint32_t>>> taken;
  std::vector<const Decl*> blended;
  for (const Decl* decl : decls) {
    const std::optional<std::uint32_t> location = decl->attribute_value("location");
    if (location && !taken.emplace(*location, decl->attribute_value("blend_src")).second) {
      fail(decl->at, "@location({}) is already taken", *location);
    }
    if (has(*decl, "blend_src")) blended.push_back(decl);
  }
  if (!blended.empty() && (blended.size() != 2 || taken.size() != 2 || blended[0]->type != blended[1]->type)) {
    fail(blended[0]->at, "@blend_src needs exactly two members with a @location, both of one type");
  }
}

void Checker::entry_point(const Decl& function) const {
  if (const auto& forbidden = function.effects.forbidden[static_cast<unsigned>(function.stage)]) {
    fail(forbidden->first, "the {} shader '{}' cannot use '{}'", stage_name(function), function.name,
         forbidden->second);
  }
  stage_interface(function, function.members, true);
  stage_interface(function, llvm::ArrayRef(&function.result, function.result != nullptr ? 1 : 0), false);
  bindings(function);
}

void Checker::stage_interface(const Decl& function, llvm::ArrayRef<Decl*> decls, bool is_input) const {
  std::vector<const Decl*> values;
  for (const Decl* decl : decls) {
    if (!decl->type->is(Kind::Struct)) values.push_back(decl);
    for (const Field& field : decl->type->fields) values.push_back(field.decl);
  }
  llvm::StringSet<> builtins;
  for (const Decl* decl : values) {
    stage_value(function, *decl, is_input);
    const StringRef name = decl->attribute_word("builtin");
    if (!name.empty() && !builtins.insert(name).second) fail(decl->at, "@builtin({}) is given twice", name);
  }
  locations(values);
  if (function.stage == ShaderStage::Vertex && !is_input && !builtins.contains("position")) {
    fail(function.at, "a vertex shader must return @builtin(position)");
  }
}

void Checker::stage_value(const Decl& function, const Decl& decl, bool is_input) const {
  const unsigned own = role(function.stage, is_input);
  if (const BuiltinValue* value = builtin_value_named(decl.attribute_word("builtin"))) {
    if ((value->roles & own) != 0) return;
    fail(decl.at, "{} is not an {} of {} shaders", value->name, is_input ? "input" : "output", stage_name(function));
  }
  if (function.stage == ShaderStage::Compute) {
    if (!is_input) fail(function.result->at, "a compute shader returns nothing; write its results to a storage buffer");
    fail(decl.at, "a compute shader's parameters need @builtin; pass data in buffers or in var<immediate>");
  }
  if (!has(decl, "location")) fail(decl.at, "an entry point's inputs and outputs need @builtin or @location");
  if (has(decl, "blend_src") && own != kFragmentOut) fail(decl.at, "@blend_src is for a fragment shader's outputs");
  if (strict() && decl.type->is_integer() && (own & (kVertexOut | kFragmentIn)) != 0 && !has(decl, "interpolate")) {
    fail(decl.at, "integers need @interpolate(flat)");
  }
}

void Checker::bindings(const Decl& function) const {
  // The one immediate variable that a shader may have goes under the key with no numbers.
  std::map<std::pair<std::optional<std::uint32_t>, std::optional<std::uint32_t>>, const Decl*> taken;
  for (const unsigned slot : function.effects.uses.set_bits()) {
    const Decl& decl = *module_.globals[slot];
    if (!decl.is_resource() || (decl.type->space == Space::Immediate && !strict())) continue;
    const auto [first, is_new] =
        taken.try_emplace({decl.attribute_value("group"), decl.attribute_value("binding")}, &decl);
    if (is_new) continue;
    fail(decl.at, "'{}' uses both '{}' and '{}', which {}", function.name, first->second->name, decl.name,
         decl.attributes.empty() ? "are both immediate" : "have the same @group and @binding");
  }
}

}  // namespace lanewise::compiler::wgsl
