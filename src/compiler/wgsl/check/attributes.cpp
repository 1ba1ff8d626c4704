// Directives and attributes.
#include <llvm/ADT/StringExtras.h>

#include "compiler/wgsl/check/checker.hpp"

namespace lanewise::compiler::wgsl {
namespace {

using llvm::StringRef;

constexpr StringRef kEnableExtensions[] = {
    "f16", "subgroups", "subgroup_size_control", "clip_distances", "dual_source_blending", "primitive_index"};

/// What shaders for Chrome enabled or required before, or without, these features being standard.
constexpr StringRef kDialectExtensions[] = {"subgroups_f16",
                                            "chromium_experimental_subgroups",
                                            "chromium_experimental_dp4a",
                                            "chromium_experimental_full_ptr_parameters",
                                            "chromium_experimental_push_constant",
                                            "chromium_experimental_immediate",
                                            "chromium_print",
                                            "swizzle_assignment"};

constexpr StringRef kLanguageExtensions[] = {"readonly_and_readwrite_storage_textures",
                                             "packed_4x8_integer_dot_product",
                                             "unrestricted_pointer_parameters",
                                             "pointer_composite_access",
                                             "uniform_buffer_standard_layout",
                                             "subgroup_id",
                                             "subgroup_uniformity",
                                             "texture_and_sampler_let",
                                             "texture_formats_tier1",
                                             "linear_indexing",
                                             "immediate_address_space",
                                             "fragment_depth",
                                             "buffer_view"};

struct AttributeRule {
  StringRef name;
  unsigned sites;
  /// How many arguments it takes.
  std::size_t least;
  std::size_t most;
};

constexpr AttributeRule kAttributes[] = {
    {"align", kOnMember, 1, 1},
    {"size", kOnMember, 1, 1},
    {"blend_src", kOnMember, 1, 1},
    {"binding", kOnVariable, 1, 1},
    {"group", kOnVariable, 1, 1},
    {"id", kOnOverride, 1, 1},
    {"builtin", kOnInputOrOutput, 1, 2},
    {"interpolate", kOnInputOrOutput, 1, 2},
    {"invariant", kOnInputOrOutput, 0, 0},
    {"location", kOnInputOrOutput, 1, 1},
    {"diagnostic", kOnFunction | kOnStatement, 2, 2},
    {"must_use", kOnFunction, 0, 0},
    {"workgroup_size", kOnFunction, 1, 3},
    {"subgroup_size", kOnFunction, 1, 1},
    {"vertex", kOnFunction, 0, 0},
    {"fragment", kOnFunction, 0, 0},
    {"compute", kOnFunction, 0, 0},
};

bool is_word_sized_integer(const Type* type) { return type->is(Kind::I32) || type->is(Kind::U32); }

}  // namespace

void Checker::directives() {
  // Every device runs subgroup operations in divergent code, and wgpu's users rely on that.
  severities_ = {module_.pedantic, module_.pedantic};
  filters(module_.directives, true);
  for (const Attribute& directive : module_.directives) {
    if (directive.name == "diagnostic") continue;
    const auto known = directive.name == "enable" ? llvm::ArrayRef(kEnableExtensions) : kLanguageExtensions;
    for (const StringRef name : directive.words) {
      if (!llvm::is_contained(known, name) && (strict() || !llvm::is_contained(kDialectExtensions, name))) {
        fail(directive.at, "the extension '{}' is not supported; '{}' takes {}", name, directive.name,
             llvm::join(known, ", "));
      }
      extensions_.insert(name);
      if (name == "subgroup_size_control") extensions_.insert("subgroups");
    }
  }
}

void Checker::require_extension(StringRef name, Offset at) const {
  if (strict() && !extensions_.contains(name)) fail(at, "this needs 'enable {};' at the top of the file", name);
}

void Checker::require_dialect(StringRef what, Offset at) const {
  if (strict()) fail(at, "'{}' is not standard WGSL, which the pedantic option asks for", what);
}

void Checker::attributes(Attributes& list, unsigned sites) {
  for (Attribute& attribute : list) {
    const auto* rule = std::ranges::find(kAttributes, attribute.name, &AttributeRule::name);
    if (rule == std::end(kAttributes)) fail(attribute.at, "unknown attribute @{}", attribute.name);
    if ((rule->sites & sites) == 0) fail(attribute.at, "@{} cannot be used here", attribute.name);
    if (attribute.name != "diagnostic" && find_attribute(list, attribute.name) != &attribute) {
      fail(attribute.at, "@{} is given twice", attribute.name);
    }
    const std::size_t count = attribute.arguments.size() + attribute.words.size();
    if (count < rule->least || count > rule->most) {
      fail(attribute.at, "too {} arguments for @{}", count < rule->least ? "few" : "many", attribute.name);
    }
    if (attribute.name == "workgroup_size" || attribute.name == "subgroup_size") {
      sizes(attribute);
    } else if (!attribute.arguments.empty()) {
      integer_argument(attribute);
    }
  }
  filters(list, false);
}

void Checker::filters(const Attributes& list, bool may_repeat) {
  llvm::StringMap<StringRef> seen;
  for (const Attribute& filter : list) {
    if (filter.name != "diagnostic") continue;
    if (filter.words.size() != 2 || !llvm::is_contained({"error", "warning", "info", "off"}, filter.words[0])) {
      fail(filter.at, "a diagnostic filter takes a severity (error, warning, info or off) and a rule");
    }
    const StringRef severity = filter.words[0];
    const StringRef rule = filter.words[1];
    const auto [earlier, is_new] = seen.try_emplace(rule, severity);
    if (!is_new && (!may_repeat || earlier->second != severity))
      fail(filter.at, "'{}' already has a filter here", rule);
    if (rule == "derivative_uniformity") severities_.derivative = severity == "error";
    if (rule == "subgroup_uniformity") severities_.subgroup = severity == "error";
  }
}

void Checker::integer_argument(Attribute& attribute) {
  Expr*& argument = attribute.arguments.front();
  argument = concretize(value(argument));
  const Constant& number = constant(argument, "an attribute's argument");
  if (!is_word_sized_integer(number.type) || number.integer < 0) {
    fail(argument->at, "@{} takes an i32 or a u32 that is not negative", attribute.name);
  }
}

void Checker::sizes(Attribute& attribute) {
  for (Expr*& size : attribute.arguments) size = value(size);
  // wgpu lets each dimension have its own type.
  const Type* common = strict() ? common_type(attribute.arguments, false) : nullptr;
  for (Expr*& size : attribute.arguments) {
    size = convert(size, types_.concrete(common != nullptr ? common : size->type));
    if (!is_word_sized_integer(size->type)) fail(size->at, "@{} takes i32 or u32", attribute.name);
    if (size->stage == Stage::Runtime) fail(size->at, "@{} can depend only on constants and overrides", attribute.name);
    if (size->value != nullptr && size->value->integer < 1) fail(size->at, "@{} must be at least 1", attribute.name);
  }
  if (attribute.name != "subgroup_size") return;
  require_extension("subgroup_size_control", attribute.at);
  const Constant* width = attribute.arguments.front()->value;
  if (width != nullptr && !llvm::isPowerOf2_64(width->integer))
    fail(attribute.at, "@subgroup_size takes a power of two");
}

}  // namespace lanewise::compiler::wgsl
