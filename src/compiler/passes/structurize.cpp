// Rebuilds a function by walking its dominator tree. An edge is not taken where it stands: it is noted as a pending
// jump, and flows on to where its target is placed. If other jumps are pending there too, a test of the jump's flag
// guards the target. Structured code never has others pending, and so comes out as it went in.
#include "compiler/passes/structurize.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/CycleInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/passes/passes.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

/// A thousand early returns would nest a thousand deep. Past this depth, blocks are guarded one after another instead.
constexpr unsigned kMaxDepth = 100;

struct Flag {
  Value* value = nullptr;
  bool negated = false;
  /// The branch that tested `value`, for its line and weights.
  const Instruction* origin = nullptr;

  Flag operator!() const { return {value, !negated, origin}; }
};

struct Jump {
  /// Holds for the invocations that are on their way to the target. Each invocation has one such flag set.
  Flag flag;
  /// One for each of the target's phis.
  SmallVector<Value*> values;
};

using Jumps = SmallMapVector<BasicBlock*, Jump, 4>;
/// The blocks that a sequence has yet to place, the next one last.
using Agenda = SmallVector<BasicBlock*>;

/// One way into the block after an `If`.
struct Arm {
  Sequence sequence;
  BasicBlock* last = nullptr;
  Jumps jumps;
};

class Structurizer {
 public:
  Structurizer(Function& function, BasicBlock* exit, const DominatorTree& dominators, const LoopInfo& loops)
      : function_(function), exit_(exit), loops_(loops), builder_(function.getContext()) {
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function)) {
      if (block != exit && !block->isEntryBlock()) adopt(block, dominators[block]->getIDom()->getBlock());
    }
  }

  Sequence run() {
    const SmallVector<BasicBlock*> old_blocks(make_pointer_range(function_));
    Sequence sequence;
    first_new_ = open(sequence);
    jumps_[old_blocks.front()] = {always()};
    place_all({exit_, old_blocks.front()}, sequence);
    for (BasicBlock* block : old_blocks) block->dropAllReferences();
    for (BasicBlock* block : old_blocks) block->eraseFromParent();
    for (Instruction* made : reverse(made_)) {
      if (made->use_empty()) made->eraseFromParent();
    }
    return sequence;
  }

 private:
  /// Decides what `block` is placed after: its dominator, or the outermost loop that holds only the dominator.
  void adopt(BasicBlock* block, BasicBlock* dominator) {
    const Loop* left = nullptr;
    for (const Loop* loop = loops_.getLoopFor(dominator); loop != nullptr && !loop->contains(block);
         loop = loop->getParentLoop()) {
      left = loop;
    }
    const Loop* own = loops_.isLoopHeader(block) ? loops_.getLoopFor(block) : nullptr;
    missing_[block] = count_if(predecessors(block), [&](BasicBlock* from) { return !own || !own->contains(from); });
    Agenda& followers = left != nullptr ? after_loop_[left] : after_block_[dominator];
    const bool is_arm = left == nullptr && missing_[block] == 1;
    followers.insert(is_arm ? followers.begin() : followers.end(), block);
  }

  Flag always() { return {builder_.getTrue()}; }
  BasicBlock* current() const { return builder_.GetInsertBlock(); }

  BasicBlock* open(Sequence& sequence) {
    builder_.SetInsertPoint(BasicBlock::Create(function_.getContext(), "", &function_));
    sequence.push_back({Construct::Kind::Block, current()});
    return current();
  }

  /// Blocks are numbered as they are made, which is in program order.
  static bool is_made_after(const Value* value, const BasicBlock* block) {
    const auto* instruction = dyn_cast<Instruction>(value);
    return instruction != nullptr && instruction->getParent()->getNumber() > block->getNumber();
  }

  PHINode* phi(std::initializer_list<std::pair<Value*, BasicBlock*>> incoming) {
    PHINode* node = builder_.CreatePHI(incoming.begin()->first->getType(), 2);
    for (const auto& [value, block] : incoming) node->addIncoming(value, block);
    made_.push_back(node);
    return node;
  }

  Value* value_at_end(Flag flag, BasicBlock* block) {
    if (!flag.negated) return flag.value;
    if (auto* constant = dyn_cast<Constant>(flag.value)) return ConstantExpr::getNot(constant);
    return made_.emplace_back(BinaryOperator::CreateNot(flag.value, "", block->getTerminator()->getIterator()));
  }

  static void branch(BasicBlock* from, Flag flag, BasicBlock* taken, BasicBlock* other) {
    if (flag.negated) std::swap(taken, other);
    BranchInst* instruction = BranchInst::Create(taken, other, flag.value, from);
    if (flag.origin != nullptr) instruction->copyMetadata(*flag.origin, {LLVMContext::MD_dbg, LLVMContext::MD_prof});
  }

  void place_all(Agenda agenda, Sequence& sequence) {
    while (!agenda.empty()) {
      BasicBlock* block = agenda.pop_back_val();
      if (jumps_.size() == 1) {
        place(block, agenda, sequence);
      } else {
        place_guarded(block, agenda, sequence);
      }
    }
  }

  /// The only pending jump is to `block`.
  void place(BasicBlock* block, Agenda& agenda, Sequence& sequence) {
    const Jump jump = jumps_.takeVector().front().second;
    if (loops_.isLoopHeader(block)) return place_loop(*loops_.getLoopFor(block), jump, agenda, sequence);
    for (auto [node, value] : zip_equal(block->phis(), jump.values)) node.replaceAllUsesWith(value);
    move_code(block, agenda);
  }

  void move_code(BasicBlock* block, Agenda& agenda) {
    Instruction* last = block->getTerminator();
    current()->splice(current()->end(), block, block->getFirstNonPHIIt(),
                      block == exit_ ? block->end() : last->getIterator());
    append_range(agenda, reverse(after_block_.lookup(block)));
    for (BasicBlock* target : successors(last)) {
      --missing_[target];
      Jump jump{always()};
      if (last->getNumSuccessors() == 2 && last->getSuccessor(0) != last->getSuccessor(1)) {
        jump.flag = {cast<BranchInst>(last)->getCondition(), target != last->getSuccessor(0), last};
      }
      for (PHINode& node : target->phis()) jump.values.push_back(node.getIncomingValueForBlock(block));
      jumps_[target] = std::move(jump);
    }
  }

  void place_loop(const Loop& loop, const Jump& entry, Agenda& agenda, Sequence& sequence) {
    BasicBlock* old_header = loop.getHeader();
    BasicBlock* preheader = current();
    Sequence body;
    BasicBlock* header = open(body);
    BranchInst::Create(header, preheader);
    for (auto [node, value] : zip_equal(old_header->phis(), entry.values)) {
      PHINode* carried = builder_.CreatePHI(node.getType(), 2);
      carried->addIncoming(value, preheader);
      node.replaceAllUsesWith(carried);
    }
    Agenda inner;
    move_code(old_header, inner);
    place_all(std::move(inner), body);

    BasicBlock* latch = current();
    const Jump again = jumps_[old_header];
    jumps_.erase(old_header);
    for (auto [node, value] : zip_equal(header->phis(), again.values)) node.addIncoming(value, latch);
    sequence.push_back({Construct::Kind::Loop, latch, std::move(body)});
    branch(latch, again.flag, header, open(sequence));
    latch->getTerminator()->setMetadata(LLVMContext::MD_loop, loop.getLoopID());
    leave_loop(preheader, latch);
    append_range(agenda, reverse(after_loop_.lookup(&loop)));
  }

  void leave_loop(BasicBlock* preheader, BasicBlock* latch) {
    if (jumps_.empty()) {
      for (PHINode& node : exit_->phis()) jumps_[exit_].values.push_back(UndefValue::get(node.getType()));
      jumps_[exit_].flag = always();
    }
    DenseMap<Value*, Value*> carried;
    const auto carry = [&](Value*& value) {
      if (!is_made_after(value, preheader)) return;
      if (!carried.contains(value)) carried[value] = phi({{value, latch}});
      value = carried[value];
    };
    for (auto& [target, jump] : jumps_) {
      if (jumps_.size() == 1) jump.flag = always();
      carry(jump.flag.value);
      for_each(jump.values, carry);
    }
  }

  void place_guarded(BasicBlock* block, Agenda& agenda, Sequence& sequence) {
    BasicBlock* head = current();
    const Flag flag = jumps_[block].flag;
    Arm other{{}, head, std::exchange(jumps_, {})};
    Arm taken = place_arm(block, other.jumps, agenda);
    if (depth_ < kMaxDepth && other.jumps.size() == 1 && !agenda.empty() && agenda.back() != exit_ &&
        other.jumps.contains(agenda.back()) && missing_[agenda.back()] == 0 && !taken.jumps.contains(agenda.back())) {
      other = place_arm(agenda.pop_back_val(), other.jumps, agenda);
    }

    const std::size_t at = sequence.size();
    sequence.push_back({Construct::Kind::If, head});
    BasicBlock* merge = open(sequence);
    const auto close = [&](const Arm& arm) {
      if (arm.sequence.empty()) return merge;
      BranchInst::Create(merge, arm.last);
      return arm.sequence.front().block;
    };
    branch(head, flag, close(taken), close(other));
    if (depth_ >= kMaxDepth && !loops_.isLoopHeader(block)) export_values(taken.last, head);
    join(head, flag, taken, other);
    sequence[at].body = std::move((flag.negated ? other : taken).sequence);
    sequence[at].otherwise = std::move((flag.negated ? taken : other).sequence);
  }

  /// Takes the jump to `block` out of `pending`.
  Arm place_arm(BasicBlock* block, Jumps& pending, Agenda& agenda) {
    jumps_[block] = std::move(pending[block]);
    pending.erase(block);
    Arm arm;
    open(arm.sequence);
    const bool flat = depth_++ >= kMaxDepth;
    if (flat) {
      place(block, agenda, arm.sequence);
    } else {
      place_all({block}, arm.sequence);
    }
    --depth_;
    arm.last = current();
    arm.jumps = std::exchange(jumps_, {});
    return arm;
  }

  /// A block that is guarded by itself no longer dominates its followers.
  void export_values(BasicBlock* block, BasicBlock* head) {
    const auto is_unplaced = [&](Use& use) {
      return cast<Instruction>(use.getUser())->getParent()->getNumber() < first_new_->getNumber();
    };
    for (Instruction& value : *block) {
      if (none_of(value.uses(), is_unplaced)) continue;
      value.replaceUsesWithIf(phi({{&value, block}, {UndefValue::get(value.getType()), head}}), is_unplaced);
    }
  }

  void join(BasicBlock* head, Flag flag, const Arm& taken, Arm& other) {
    const auto join_values = [&](Value* a, Value* b) -> Value* {
      if (a == b || (isa<UndefValue>(b) && !is_made_after(a, head))) return a;
      if (isa<UndefValue>(a) && !is_made_after(b, head)) return b;
      return phi({{a, taken.last}, {b, other.last}});
    };
    const auto join_flags = [&](Flag a, Flag b) -> Flag {
      if (isa<ConstantInt>(a.value) && isa<ConstantInt>(b.value)) {
        const auto holds = [](Flag of) { return cast<ConstantInt>(of.value)->isOne() != of.negated; };
        return holds(a) == holds(b) ? a : holds(a) ? flag : !flag;
      }
      return {phi({{value_at_end(a, taken.last), taken.last}, {value_at_end(b, other.last), other.last}})};
    };
    const auto join_jumps = [&](const Jump* a, const Jump* b) {
      Jump jump{join_flags(a ? a->flag : !always(), b ? b->flag : !always())};
      for (auto [index, value] : enumerate((a ? a : b)->values)) {
        Value* unused = UndefValue::get(value->getType());
        jump.values.push_back(join_values(a ? value : unused, b ? b->values[index] : unused));
      }
      return jump;
    };

    jumps_ = std::move(other.jumps);
    for (auto& [target, jump] : jumps_) {
      const auto found = taken.jumps.find(target);
      const Jump* also = found != taken.jumps.end() ? &found->second : nullptr;
      // A jump that only passes by the `If` has its flag clear in the arm already.
      if (also == nullptr && other.sequence.empty()) continue;
      if (jumps_.size() == 1) jump.flag = always();
      jump = join_jumps(also, &jump);
    }
    for (const auto& [target, jump] : taken.jumps) {
      if (!jumps_.contains(target)) jumps_[target] = join_jumps(&jump, nullptr);
    }
    if (jumps_.size() == 1) jumps_.front().second.flag = always();
  }

  Function& function_;
  BasicBlock* exit_;
  const LoopInfo& loops_;
  IRBuilder<> builder_;
  /// What is placed after each block and each loop, in order.
  DenseMap<BasicBlock*, Agenda> after_block_;
  DenseMap<const Loop*, Agenda> after_loop_;
  /// The forward edges to each block that come from blocks not yet placed.
  DenseMap<BasicBlock*, int> missing_;
  BasicBlock* first_new_ = nullptr;
  Jumps jumps_;
  std::vector<Instruction*> made_;
  unsigned depth_ = 0;
};

/// Sends every way out of the function to one new block.
BasicBlock* unify_exits(Function& function) {
  llvm::Type* type = function.getReturnType();
  IRBuilder<> builder(BasicBlock::Create(function.getContext(), "", &function));
  BasicBlock* exit = builder.GetInsertBlock();
  PHINode* result = type->isVoidTy() ? nullptr : builder.CreatePHI(type, 1);
  ReturnInst::Create(function.getContext(), result, exit);
  for (BasicBlock& block : function) {
    Instruction* last = block.getTerminator();
    if (&block == exit || last->getNumSuccessors() != 0) continue;
    if (result) result->addIncoming(isa<ReturnInst>(last) ? last->getOperand(0) : UndefValue::get(type), &block);
    ReplaceInstWithInst(last, BranchInst::Create(exit));
  }
  return exit;
}

void lower_switches(Function& function) {
  bool found = false;
  for (BasicBlock& block : function) {
    found |= isa<SwitchInst>(block.getTerminator());
    if (!isa<UnreachableInst>(block.getTerminator())) continue;
    // The pass would take an unreachable default as leave to run any case instead.
    llvm::Type* type = function.getReturnType();
    Value* result = type->isVoidTy() ? nullptr : UndefValue::get(type);
    ReplaceInstWithInst(block.getTerminator(), ReturnInst::Create(function.getContext(), result));
  }
  if (found) run_llvm_passes(function, "lower-switch");
}

/// Sends every edge to one of `entries` through one new block. LLVM's `fix-irreducible` would do, but it loses a phi's
/// operand where cycles nest.
void merge_entries(ArrayRef<BasicBlock*> entries) {
  Function& function = *entries.front()->getParent();
  const auto new_block = [&] { return BasicBlock::Create(function.getContext(), "", &function); };
  BasicBlock* hub = new_block();
  IRBuilder<> builder(hub);
  PHINode* choice = builder.CreatePHI(builder.getInt32Ty(), 0);
  SmallVector<PHINode*> nodes;
  for (const auto [index, entry] : enumerate(entries)) {
    for (BasicBlock* from : SmallSetVector<BasicBlock*, 4>(pred_begin(entry), pred_end(entry))) {
      BasicBlock* edge = new_block();
      BranchInst::Create(hub, edge);
      choice->addIncoming(builder.getInt32(index), edge);
      from->getTerminator()->replaceSuccessorWith(entry, edge);
      entry->replacePhiUsesWith(from, edge);
    }
    append_range(nodes, make_pointer_range(entry->phis()));
  }
  for (PHINode* node : nodes) {
    PHINode* merged = builder.CreatePHI(node->getType(), choice->getNumIncomingValues());
    for (BasicBlock* edge : choice->blocks()) {
      const int at = node->getBasicBlockIndex(edge);
      merged->addIncoming(at < 0 ? UndefValue::get(node->getType()) : node->getIncomingValue(at), edge);
    }
    node->replaceAllUsesWith(merged);
    node->eraseFromParent();
  }
  for (const auto [index, entry] : enumerate(entries.drop_back())) {
    BasicBlock* rest = index + 2 == entries.size() ? entries.back() : new_block();
    builder.CreateCondBr(builder.CreateICmpEQ(choice, builder.getInt32(index)), entry, rest);
    builder.SetInsertPoint(rest);
  }
}

/// Each round gives the outermost cycles that have several entries a single one.
void make_reducible(Function& function) {
  for (bool changed = true; changed;) {
    changed = false;
    CycleInfo cycles;
    cycles.compute(function);
    for (SmallVector<const Cycle*> work(cycles.toplevel_cycles()); !work.empty();) {
      const Cycle* cycle = work.pop_back_val();
      if (cycle->isReducible()) {
        append_range(work, cycle->children());
      } else {
        merge_entries(cycle->getEntries());
        changed = true;
      }
    }
  }
}

}  // namespace

Sequence structurize(Function& function) {
  lower_switches(function);
  EliminateUnreachableBlocks(function);
  make_reducible(function);
  BasicBlock* exit = unify_exits(function);

  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  // With a phi at its exit for each value that outlives a loop, all that crosses an edge is in the edge's jump.
  for (Loop* loop : loops) formLCSSARecursively(*loop, dominators, &loops, nullptr);
  return Structurizer(function, exit, dominators, loops).run();
}

}  // namespace lanewise::compiler
