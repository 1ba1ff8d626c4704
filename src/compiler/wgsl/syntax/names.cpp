// Scopes, and the order of module-scope declarations.
#include <llvm/ADT/DenseMap.h>

#include "compiler/wgsl/syntax/syntax.hpp"

namespace lanewise::compiler::wgsl {
namespace {

class Binder {
 public:
  explicit Binder(const SourceText& source) : source_(source) {}

  void declare(Decl& decl) {
    if (decl.name.empty()) return;
    Binding& binding = visible_[decl.name];
    if (binding.decl != nullptr && binding.depth == depth_) {
      source_.fail(decl.at, "'{}' is already declared, at line {}", decl.name, source_.line(binding.decl->at));
    }
    hidden_.emplace_back(decl.name, std::exchange(binding, {&decl, depth_}));
  }

  void bind_global(Decl& decl) {
    user_ = &decl;
    bind(decl);
    if (decl.body == nullptr) return;
    scoped([&] {
      for (Decl* parameter : decl.members) declare(*parameter);
      bind_contents(*decl.body);
    });
  }

  void bind(Expr* expr) {
    if (expr == nullptr) return;
    if (expr->kind == ExprKind::Name || expr->kind == ExprKind::Apply) {
      expr->decl = visible_.lookup(expr->text).decl;
      if (expr->decl != nullptr && expr->decl->global) user_->dependencies.push_back(expr->decl);
    }
    for (Expr* child : expr->templates) bind(child);
    for (Expr* child : expr->operands) bind(child);
  }

 private:
  struct Binding {
    Decl* decl = nullptr;
    unsigned depth = 0;
  };

  void scoped(llvm::function_ref<void()> contents) {
    const std::size_t outer = hidden_.size();
    ++depth_;
    contents();
    --depth_;
    for (; hidden_.size() > outer; hidden_.pop_back()) visible_[hidden_.back().first] = hidden_.back().second;
  }

  void bind(Decl& decl) {
    for (const Attribute& attribute : decl.attributes) {
      for (Expr* argument : attribute.arguments) bind(argument);
    }
    for (Expr* argument : decl.templates) bind(argument);
    bind(decl.type_expr);
    bind(decl.initializer);
    for (Decl* member : decl.members) bind(*member);
    if (decl.result != nullptr) bind(*decl.result);
  }

  void bind(Stmt& stmt) {
    bind(stmt.target);
    bind(stmt.value);
    for (Expr* selector : stmt.selectors) bind(selector);
    if (stmt.decl != nullptr) {
      bind(*stmt.decl);
      declare(*stmt.decl);
    }
    scoped([&] { bind_contents(stmt); });
  }

  void bind_contents(Stmt& stmt) {
    for (Stmt* child : stmt.body) bind(*child);
    if (stmt.continuing != nullptr) bind(*stmt.continuing);
  }

  const SourceText& source_;
  llvm::DenseMap<llvm::StringRef, Binding> visible_;
  std::vector<std::pair<llvm::StringRef, Binding>> hidden_;
  unsigned depth_ = 0;
  Decl* user_ = nullptr;
};

/// A declaration, and how many of its dependencies have been visited.
using Path = std::vector<std::pair<Decl*, std::size_t>>;

[[noreturn]] void reject_cycle(const SourceText& source, const Path& path, const Decl* repeated) {
  std::string circle;
  for (const auto& [decl, visited] : path) {
    if (decl == repeated || !circle.empty()) circle += decl->name.str() + " -> ";
  }
  source.fail(repeated->at, "'{}' depends on itself ({}{}); WGSL has no recursion", repeated->name, circle,
              repeated->name);
}

/// Depth first, on a stack of its own: a chain of declarations can be as long as the file.
void sort_declarations(Module& module) {
  llvm::DenseMap<const Decl*, bool> finished;
  std::vector<Decl*> sorted;
  Path path;
  const auto visit = [&](Decl* decl) {
    const auto [state, is_new] = finished.try_emplace(decl, false);
    if (is_new) {
      path.emplace_back(decl, 0);
    } else if (!state->second) {
      reject_cycle(module.source, path, decl);
    }
  };
  for (Decl* start : module.declarations) {
    visit(start);
    while (!path.empty()) {
      auto& [decl, visited] = path.back();
      if (visited < decl->dependencies.size()) {
        visit(decl->dependencies[visited++]);
        continue;
      }
      finished[decl] = true;
      sorted.push_back(decl);
      path.pop_back();
    }
  }
  module.declarations = std::move(sorted);
}

}  // namespace

void bind_names(Module& module) {
  Binder binder(module.source);
  for (Decl* decl : module.declarations) binder.declare(*decl);
  for (Decl* decl : module.declarations) binder.bind_global(*decl);
  sort_declarations(module);
}

void bind_formula(const Module& module, Formula& formula, llvm::ArrayRef<Decl*> extra) {
  Binder binder(module.source);
  for (Decl* decl : llvm::concat<Decl* const>(extra, formula.parameters, formula.steps)) binder.declare(*decl);
  for (Decl* step : formula.steps) binder.bind(step->initializer);
  binder.bind(formula.result);
}

}  // namespace lanewise::compiler::wgsl
