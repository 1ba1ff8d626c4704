#include "compiler/wgsl/emit/emitter.hpp"

namespace lanewise::compiler::wgsl {

using llvm::BasicBlock;

BasicBlock* Emitter::block() { return BasicBlock::Create(output_.getContext(), "", emitted_.function); }

void Emitter::jump(BasicBlock* target) {
  if (reachable()) builder_.CreateBr(target);
  builder_.ClearInsertionPoint();
}

void Emitter::resume(BasicBlock* block) {
  if (llvm::pred_empty(block)) {
    block->eraseFromParent();
    return;
  }
  block->moveAfter(&emitted_.function->back());
  builder_.SetInsertPoint(block);
}

void Emitter::branch_off(Value* condition, bool when, BasicBlock* target) {
  BasicBlock* onward = block();
  builder_.CreateCondBr(condition, when ? target : onward, when ? onward : target);
  builder_.SetInsertPoint(onward);
}

void Emitter::sequence(const Stmt& block) {
  for (const Stmt* stmt : block.body) {
    if (reachable()) statement(*stmt);
  }
}

void Emitter::statement(const Stmt& stmt) {
  locate(stmt.at);
  switch (stmt.kind) {
    case StmtKind::Declare:
      if (stmt.decl->kind == DeclKind::Var) declare(*stmt.decl);
      if (stmt.decl->kind == DeclKind::Let) values_[stmt.decl] = value(*stmt.decl->initializer);
      return;
    case StmtKind::Assign:
      return assignment(stmt);
    case StmtKind::Evaluate:
      if (stmt.value->stage == Stage::Runtime) value(*stmt.value);
      return;
    case StmtKind::If:
      return branches(stmt);
    case StmtKind::Switch:
      return switch_statement(stmt);
    case StmtKind::Loop:
      return loop(stmt);
    case StmtKind::Break:
      if (stmt.value != nullptr) return branch_off(value(*stmt.value), true, enclosing_.back().end);
      return break_from(enclosing_.back());
    case StmtKind::Continue:
      return jump(enclosing_.back().next);
    case StmtKind::Return:
      if (stmt.value != nullptr) store(current_->type, value(*stmt.value), result_);
      return leave_function();
    default:
      return sequence(stmt);
  }
}

void Emitter::assignment(const Stmt& stmt) {
  const Expr& target = *stmt.target;
  const bool is_swizzle = target.kind == ExprKind::Swizzle;
  target_ = value(is_swizzle ? *target.operands[0] : target);
  // Two places of one type are the same or apart, so a composite needs no copy on the way. Views of a buffer may
  // overlap.
  const Expr& source = *stmt.value;
  const bool direct = source.kind == ExprKind::Load && lives_in_memory(source.type) &&
                      !source.operands[0]->root->type->element->is(Kind::Buffer);
  Value* stored = value(direct ? *source.operands[0] : source);
  locate(stmt.at);
  if (!is_swizzle) return store(source.type, stored, target_);
  const Type* scalar = source.type->element;
  for (std::uint32_t lane = 0; lane < source.type->count; ++lane) {
    store(scalar, builder_.CreateExtractElement(stored, lane), offset(target_, target.swizzle[lane] * scalar->size));
  }
}

void Emitter::branches(const Stmt& stmt) {
  BasicBlock* end = block();
  for (const Stmt* clause : stmt.body) {
    BasicBlock* otherwise = block();
    if (clause->value != nullptr) branch_off(value(*clause->value), false, otherwise);
    sequence(*clause);
    jump(end);
    resume(otherwise);
  }
  jump(end);
  resume(end);
}

void Emitter::switch_statement(const Stmt& stmt) {
  Value* selector = value(*stmt.value);
  BasicBlock* end = block();
  llvm::SwitchInst* choice = builder_.CreateSwitch(selector, end);
  enclosing_.push_back({&stmt, end, enclosing_.empty() ? nullptr : enclosing_.back().next});
  for (const Stmt* clause : stmt.body) {
    BasicBlock* start = block();
    for (const Expr* label : clause->selectors) {
      if (label == nullptr) {
        choice->setDefaultDest(start);
      } else {
        choice->addCase(llvm::cast<llvm::ConstantInt>(constant(*label->value)), start);
      }
    }
    builder_.SetInsertPoint(start);
    sequence(*clause);
    jump(end);
  }
  enclosing_.pop_back();
  resume(end);
}

void Emitter::loop(const Stmt& stmt) {
  BasicBlock* top = block();
  jump(top);
  resume(top);
  enclosing_.push_back({&stmt, block(), block()});
  if (stmt.value != nullptr) branch_off(value(*stmt.value), false, enclosing_.back().end);
  sequence(stmt);
  jump(enclosing_.back().next);
  resume(enclosing_.back().next);
  if (stmt.continuing != nullptr) sequence(*stmt.continuing);

  const Enclosing own = enclosing_.back();
  enclosing_.pop_back();
  if (own.leaving != nullptr) {
    if (reachable()) own.leaving->addIncoming(builder_.getFalse(), builder_.GetInsertBlock());
    jump(own.leaving->getParent());
    resume(own.leaving->getParent());
    branch_off(emit(builder_, Op::Opaque, {own.leaving}), true, own.end);
  }
  jump(top);
  resume(own.end);
  if (!own.returns) return;
  BasicBlock* onward = block();
  Value* returning = builder_.CreateLoad(builder_.getInt32Ty(), returning_);
  branch_off((stmt.behavior & kNext) != 0 ? builder_.CreateIsNotNull(returning) : builder_.getTrue(), false, onward);
  leave_function();
  resume(onward);
}

/// Code on the way to a plain jump out of a loop is no part of that loop, so the lanes that left on different trips
/// would meet in it. A loop with subgroup operations is therefore left through its latch.
void Emitter::break_from(Enclosing& target) {
  if (!target.stmt->uses_subgroups) return jump(target.end);
  if (target.leaving == nullptr) target.leaving = llvm::PHINode::Create(builder_.getInt1Ty(), 2, "", block());
  target.leaving->addIncoming(builder_.getTrue(), builder_.GetInsertBlock());
  jump(target.leaving->getParent());
}

void Emitter::leave_function() {
  for (Enclosing& loop : llvm::reverse(enclosing_)) {
    if (!loop.stmt->uses_subgroups) continue;
    if (returning_ == nullptr) {
      returning_ = allocate(module_.types.scalar(Kind::Bool));
      llvm::IRBuilder<>(llvm::cast<llvm::Instruction>(returning_)->getNextNode())
          .CreateStore(builder_.getInt32(0), returning_);
    }
    builder_.CreateStore(builder_.getInt32(1), returning_);
    loop.returns = true;
    return break_from(loop);
  }
  jump(exit_);
}

}  // namespace lanewise::compiler::wgsl
