// What the host sees of an entry point.
#include "compiler/wgsl/check/check.hpp"

namespace lanewise::compiler::wgsl {
namespace {

using Layout = lanewise::Type;

Scalar scalar_of(const Type* type) {
  static constexpr Scalar kScalars[kScalarKinds] = {Scalar::Bool, Scalar::I64, Scalar::F64, Scalar::I32, Scalar::U32,
                                                    Scalar::F32,  Scalar::F16, Scalar::I64, Scalar::U64, Scalar::F64};
  return kScalars[static_cast<unsigned>(type->leaf()->kind)];
}

Layout layout_of(const Type* type) {
  Layout layout{.name = to_string(type), .size = type->size, .alignment = type->alignment};
  if (type->is(Kind::Buffer)) return layout;
  if (type->is(Kind::Struct)) {
    layout.kind = Layout::Kind::Struct;
    for (const Field& field : type->fields)
      layout.members.push_back({field.name.str(), field.offset, layout_of(field.type)});
  } else if (type->is_scalar() || type->is(Kind::Atomic)) {
    layout.kind = Layout::Kind::Scalar;
    layout.scalar = scalar_of(type);
  } else {
    layout.kind = Layout::Kind::Array;
    layout.count = type->count;
    layout.stride = type->stride();
    layout.members.push_back({"", 0, layout_of(type->element)});
  }
  return layout;
}

Parameter parameter_of(const Decl& decl) {
  const Space space = decl.type->space;
  return {.name = decl.name.str(),
          .kind = space == Space::Storage   ? ParameterKind::Buffer
                  : space == Space::Uniform ? ParameterKind::Uniform
                                            : ParameterKind::Value,
          .type = layout_of(decl.type->element),
          .writable = decl.type->access == Access::ReadWrite,
          .group = decl.attribute_value("group").value_or(0),
          .binding = decl.attribute_value("binding").value_or(0)};
}

}  // namespace

KernelInterface describe(const Pipeline& pipeline) {
  KernelInterface interface{
      .language = Language::Wgsl, .entry = pipeline.entry->name.str(), .workgroup_size = pipeline.workgroup_size};
  for (const Decl* decl : pipeline.resources) interface.parameters.push_back(parameter_of(*decl));
  for (const Decl* decl : pipeline.declarations) {
    if (decl->kind != DeclKind::Override) continue;
    interface.overrides.push_back(
        {decl->name.str(), scalar_of(decl->type), decl->attribute_value("id"), decl->initializer != nullptr});
  }
  return interface;
}

}  // namespace lanewise::compiler::wgsl
