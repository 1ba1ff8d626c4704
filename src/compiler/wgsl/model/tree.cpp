#include "compiler/wgsl/model/tree.hpp"

#include <algorithm>

namespace lanewise::compiler::wgsl {

const Attribute* find_attribute(const Attributes& attributes, llvm::StringRef name) {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found != attributes.end() ? &*found : nullptr;
}

std::optional<std::uint32_t> Decl::attribute_value(llvm::StringRef attribute) const {
  const Attribute* found = find_attribute(attributes, attribute);
  if (found == nullptr) return std::nullopt;
  return found->arguments.front()->value->integer;
}

llvm::StringRef Decl::attribute_word(llvm::StringRef attribute) const {
  const Attribute* found = find_attribute(attributes, attribute);
  return found != nullptr ? found->words.front() : "";
}

Expr* Module::expr(ExprKind kind, Offset at, llvm::ArrayRef<Expr*> operands) {
  auto* result = new (arena_) Expr{.kind = kind, .at = at, .operands = keep(operands)};
  for (const Expr* operand : operands) result->height = std::max<int>(result->height, operand->height + 1);
  return result;
}

}  // namespace lanewise::compiler::wgsl
