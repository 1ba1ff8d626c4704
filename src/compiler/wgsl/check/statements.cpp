// Statements, and the analysis of how each can end.
#include <llvm/Support/SaveAndRestore.h>

#include <set>

#include "compiler/wgsl/check/check.hpp"
#include "compiler/wgsl/check/checker.hpp"
#include "compiler/wgsl/model/constants.hpp"

namespace lanewise::compiler::wgsl {
namespace {

/// What a loop or a switch makes of the breaks inside it.
std::uint8_t absorb_break(std::uint8_t inside) { return (inside & kBreak) != 0 ? (inside & ~kBreak) | kNext : inside; }

bool is_discardable(const Expr& call, bool strict) {
  if (call.kind == ExprKind::Call) return find_attribute(call.decl->attributes, "must_use") == nullptr;
  return call.kind == ExprKind::Builtin &&
         (call.builtin->has(kDiscardable) || (call.builtin->has(kSubgroup) && !strict));
}

}  // namespace

void reject_endless(const Module& module, const Stmt& loop, std::uint8_t behavior) {
  if (behavior == 0) module.source.fail(loop.at, "this loop never ends: it needs a 'break' or a 'return'");
}

std::uint8_t Checker::statement(Stmt& stmt) {
  const llvm::SaveAndRestore outer(severities_);
  switch (stmt.kind) {
    case StmtKind::Block:
    case StmtKind::Clause:
      return stmt.behavior = sequence(stmt);
    case StmtKind::If:
      return stmt.behavior = branches(stmt);
    case StmtKind::Switch:
      return stmt.behavior = switch_statement(stmt);
    case StmtKind::Loop:
      return stmt.behavior = loop(stmt);
    case StmtKind::Break:
      return stmt.behavior = break_statement(stmt);
    case StmtKind::Continue:
      return stmt.behavior = continue_statement(stmt);
    case StmtKind::Return:
      return stmt.behavior = return_statement(stmt);
    case StmtKind::Declare:
      value_declaration(*stmt.decl);
      break;
    case StmtKind::Assign:
      assignment(stmt);
      break;
    case StmtKind::Evaluate:
      evaluation(stmt);
      break;
    case StmtKind::Discard:
      forbid({ShaderStage::Vertex, ShaderStage::Compute}, stmt.at, "discard");
      break;
  }
  return kNext;
}

std::uint8_t Checker::sequence(Stmt& block) {
  attributes(block.attributes, kOnStatement);
  std::uint8_t behavior = kNext;
  for (Stmt* stmt : block.body) {
    const std::uint8_t own = statement(*stmt);
    if ((behavior & kNext) != 0) behavior = (behavior & ~kNext) | own;
  }
  return behavior;
}

Expr* Checker::condition(Expr* expr) {
  if (!expr->type->is(Kind::Bool)) fail(expr->at, "a condition must be a bool, not {}", to_string(expr->type));
  return expr;
}

std::uint8_t Checker::branches(Stmt& stmt) {
  std::uint8_t behavior = stmt.body.back()->value != nullptr ? kNext : 0;
  for (Stmt* clause : stmt.body) {
    if (clause->value != nullptr) clause->value = condition(value(clause->value));
    behavior |= statement(*clause);
  }
  return behavior;
}

std::uint8_t Checker::switch_statement(Stmt& stmt) {
  stmt.value = value(stmt.value);
  attributes(stmt.attributes, kOnStatement);
  selectors(stmt);
  enclosing_.push_back({&stmt});
  std::uint8_t behavior = 0;
  for (Stmt* clause : stmt.body) behavior |= statement(*clause);
  enclosing_.pop_back();
  return absorb_break(behavior);
}

void Checker::selectors(Stmt& stmt) {
  std::vector<Expr*> all = {stmt.value};
  std::size_t defaults = 0;
  for (Stmt* clause : stmt.body) {
    for (Expr*& selector : clause->selectors) {
      if (selector != nullptr) all.push_back(selector = value(selector));
      if (selector == nullptr && ++defaults > 1) fail(clause->at, "this switch already has a default");
    }
  }
  if (defaults == 0) fail(stmt.at, "a switch needs a 'default' clause");
  const Type* common = types_.concrete(common_type(all, false));
  if (!common->is_scalar() || !common->is_integer()) {
    fail(stmt.value->at, "a switch needs an integer, not {}", to_string(common));
  }
  stmt.value = convert(stmt.value, common);
  std::set<std::int64_t> seen;
  for (Stmt* clause : stmt.body) {
    for (Expr*& selector : clause->selectors) {
      if (selector == nullptr) continue;
      selector = convert(selector, common);
      const Constant& number = constant(selector, "a case");
      if (!seen.insert(number.integer).second)
        fail(selector->at, "this switch already has a case {}", to_string(number));
    }
  }
}

std::uint8_t Checker::loop(Stmt& stmt) {
  const std::size_t first_written = written_.size();
  const std::size_t calls_before = subgroup_calls_;
  enclosing_.push_back({&stmt});
  if (stmt.value != nullptr) stmt.value = condition(value(stmt.value));
  std::uint8_t behavior = sequence(stmt) | (stmt.value != nullptr ? kBreak : 0);
  if (stmt.continuing != nullptr) {
    enclosing_.back().in_continuing = true;
    const std::uint8_t continuing = statement(*stmt.continuing);
    if (behavior != kReturn) behavior |= continuing;
  }
  enclosing_.pop_back();

  stmt.uses_subgroups = subgroup_calls_ != calls_before;
  std::sort(written_.begin() + first_written, written_.end());
  written_.erase(std::unique(written_.begin() + first_written, written_.end()), written_.end());
  stmt.changed.assign(written_.begin() + first_written, written_.end());

  behavior = absorb_break(behavior & ~(kNext | kContinue));
  // wgpu's users leave such loops in functions that nothing calls.
  if (strict()) reject_endless(module_, stmt, behavior);
  return behavior;
}

std::uint8_t Checker::break_statement(Stmt& stmt) {
  if (enclosing_.empty()) fail(stmt.at, "'break' must be inside a loop or a switch");
  const Enclosing& target = enclosing_.back();
  if (stmt.value == nullptr) {
    if (target.in_continuing) fail(stmt.at, "a 'continuing' block can leave its loop only by 'break if', at its end");
    return kBreak;
  }
  if (!target.in_continuing || target.stmt->continuing->body.back() != &stmt) {
    fail(stmt.at, "'break if' must be the last statement of a 'continuing' block");
  }
  stmt.value = condition(value(stmt.value));
  return kBreak | kNext;
}

std::uint8_t Checker::continue_statement(const Stmt& stmt) {
  for (Enclosing& target : llvm::reverse(enclosing_)) {
    if (target.stmt->kind != StmtKind::Loop) continue;
    if (target.in_continuing) fail(stmt.at, "a 'continuing' block cannot 'continue'");
    if (!target.first_continue) target.first_continue = stmt.at;
    return kContinue;
  }
  fail(stmt.at, "'continue' must be inside a loop");
}

void Checker::reject_bypassed(const Expr& use) const {
  for (const Enclosing& loop : enclosing_) {
    if (!loop.in_continuing || !loop.first_continue) continue;
    if (*loop.first_continue < use.decl->at && use.decl->at < loop.stmt->continuing->at) {
      fail(*loop.first_continue, "this skips the declaration of '{}', which the 'continuing' block uses", use.text);
    }
  }
}

std::uint8_t Checker::return_statement(Stmt& stmt) {
  if (std::ranges::any_of(enclosing_, &Enclosing::in_continuing)) fail(stmt.at, "a 'continuing' block cannot 'return'");
  if (stmt.value == nullptr) {
    if (current_->result != nullptr) fail(stmt.at, "'{}' must return {}", current_->name, to_string(current_->type));
  } else {
    if (current_->result == nullptr)
      fail(stmt.at, "'{}' has no return type, so it cannot return a value", current_->name);
    stmt.value = convert(value(stmt.value), current_->type);
  }
  return kReturn;
}

void Checker::evaluation(Stmt& stmt) {
  const Expr* call = stmt.value = stmt.op.empty() ? expression(stmt.value) : value(stmt.value);
  if (!stmt.op.empty() || call->type->is(Kind::Void)) return;
  if (!is_discardable(*call, strict()))
    fail(stmt.at, "the result of this call must be used; to drop it, write '_ =' before it");
}

}  // namespace lanewise::compiler::wgsl
