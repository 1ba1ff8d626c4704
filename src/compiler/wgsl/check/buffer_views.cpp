// The `buffer` type, whose bytes a shader views as other types.
#include "compiler/wgsl/check/checker.hpp"

namespace lanewise::compiler::wgsl {

const Type* Checker::buffer_type(Expr& name) {
  expect_templates(name, 0, 1);
  if (name.templates.empty()) return types_.buffer(0);
  Expr* size = extent(name.templates[0], "a buffer's size");
  if (size->stage == Stage::Override) return types_.sized_by_override(Kind::Buffer, nullptr, size);
  const std::uint32_t bytes = size->value->integer;
  const std::uint32_t unit = strict() && !extensions_.contains("f16") ? 4 : 2;
  if (bytes % unit != 0) fail(size->at, "a buffer's size must be a multiple of {}", unit);
  return types_.buffer(bytes);
}

Expr* Checker::buffer_view(Expr* call) {
  expect_templates(*call, 1, 1);
  const Type* viewed = type(call->templates[0]);
  const bool has_size = call->text == "bufferArrayView";
  const Type* from = call->operands.empty() ? types_.nothing() : call->operands[0]->type;
  if (call->operands.size() != (has_size ? 3 : 2) || !from->is(Kind::Pointer) || !from->element->is(Kind::Buffer)) {
    fail(call->at, "'{}' takes a pointer to a buffer{}", call->text,
         has_size ? ", an offset and a size" : " and an offset");
  }
  if (!viewed->is_plain() || !viewed->host_shareable || viewed->has_atomic || viewed->count_expr != nullptr) {
    fail(call->at, "a buffer cannot be viewed as {}", to_string(viewed));
  }
  if (has_size && !viewed->runtime_sized) fail(call->at, "bufferArrayView needs an array without a length");
  for (Expr*& bytes : call->operands.drop_front()) {
    bytes = convert(bytes, types_.scalar(bytes->type->is(Kind::I32) ? Kind::I32 : Kind::U32));
  }
  call->kind = ExprKind::BufferView;
  call->root = call->operands[0]->root;
  call->partial = true;
  return finish(call, types_.view(Kind::Pointer, from->space, viewed, from->access));
}

}  // namespace lanewise::compiler::wgsl
