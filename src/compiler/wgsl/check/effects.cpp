// What each function touches, and the alias analysis that follows from it.
#include "compiler/wgsl/check/checker.hpp"

namespace lanewise::compiler::wgsl {
namespace {

void add(llvm::BitVector& set, const Decl& global) {
  if (set.size() <= global.slot) set.resize(global.slot + 1);
  set.set(global.slot);
}

bool contains(const llvm::BitVector& set, const Decl& decl) {
  return decl.global && decl.slot < set.size() && set.test(decl.slot);
}

}  // namespace

void Checker::note_use(const Expr& use) {
  const Decl& decl = *use.decl;
  Effects& effects = current_->effects;
  add(effects.uses, decl);
  inherit(decl.effects);
  if (decl.kind != DeclKind::Var) return;
  const Type* stored = decl.type->element;
  if (stored->is_handle() && effects.texture == nullptr) effects.texture = &use;
  if (decl.type->space == Space::Workgroup) forbid({ShaderStage::Vertex, ShaderStage::Fragment}, use.at, decl.name);
  if (strict() && decl.is_resource() && (stored->is_handle() ? stored : decl.type)->access != Access::Read) {
    forbid({ShaderStage::Vertex}, use.at, decl.name);
  }
}

void Checker::note_access(const Expr& view, bool writes) {
  Decl& root = *view.root;
  if (root.global) return add(writes ? current_->effects.writes : current_->effects.reads, root);
  (writes ? root.written : root.read) = true;
  if (writes) written_.push_back(&root);
}

void Checker::note_call(const Expr& call) {
  const Decl& callee = *call.decl;
  reject_aliases(call);
  inherit(callee.effects);
  if (callee.effects.uses_subgroups) ++subgroup_calls_;
  for (const auto [operand, parameter] : llvm::zip(call.operands, callee.members)) {
    if (parameter->read) note_access(*operand, false);
    if (parameter->written) note_access(*operand, true);
  }
}

void Checker::inherit(const Effects& effects) {
  Effects& own = current_->effects;
  own.uses |= effects.uses;
  own.reads |= effects.reads;
  own.writes |= effects.writes;
  own.uses_subgroups |= effects.uses_subgroups;
  if (own.texture == nullptr) own.texture = effects.texture;
  for (const auto [mine, theirs] : llvm::zip(own.forbidden, effects.forbidden)) {
    if (!mine) mine = theirs;
  }
}

void Checker::forbid(std::initializer_list<ShaderStage> stages, Offset at, llvm::StringRef what) {
  for (const ShaderStage stage : stages) {
    auto& first = current_->effects.forbidden[static_cast<unsigned>(stage)];
    if (!first) first = {at, what};
  }
}

void Checker::reject_aliases(const Expr& call) const {
  const Decl& callee = *call.decl;
  llvm::SmallDenseMap<const Decl*, bool> written_through;
  for (const auto [operand, parameter] : llvm::zip(call.operands, callee.members)) {
    if (!parameter->read && !parameter->written) continue;
    const Decl& root = *operand->root;
    const auto [earlier, is_new] = written_through.try_emplace(&root, parameter->written);
    if (!is_new && (earlier->second || parameter->written)) {
      fail(operand->at, "two pointer arguments alias '{}', and '{}' writes through one of them", root.name,
           callee.name);
    }
    if (contains(callee.effects.writes, root) || (parameter->written && contains(callee.effects.reads, root))) {
      fail(operand->at, "this pointer aliases '{}', which '{}' also uses by name, and one of the two is written",
           root.name, callee.name);
    }
  }
}

}  // namespace lanewise::compiler::wgsl
