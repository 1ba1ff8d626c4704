#include "compiler/passes/cut_barriers.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

/// The most instructions that a piece repeats to spare one saved value.
constexpr unsigned kMaxRepeated = 48;

bool only_returns(BasicBlock* block) {
  return !block->isEntryBlock() && isa<ReturnInst, UnreachableInst>(block->getFirstNonPHIIt());
}

BasicBlock* place_of(const Use& use) {
  auto* phi = dyn_cast<PHINode>(use.getUser());
  return phi != nullptr ? phi->getIncomingBlock(use) : cast<Instruction>(use.getUser())->getParent();
}

/// Whether the value is the same across a subgroup, and so likely to be saved only once for it.
bool is_broadcast(Value* value) {
  const std::optional<Op> op = op_of(value);
  return op && (spread_of(*op) == Spread::Subgroup ||
                (op == Op::Shuffle && isa<Constant>(cast<CallInst>(value)->getArgOperand(2))));
}

class Cutter {
 public:
  Cutter(KernelForm& kernel, Cuts cuts) : module_(*kernel.module), entry_(kernel.entry()), cuts_(std::move(cuts)) {}

  Pieces run() {
    split_at_barriers();
    while (assign_blocks()) {
    }
    number_parts();
    add_exits();
    repeat_cheap_values();
    find_live_values();
    assign_variables();
    save_values();
    result_.next = variable(llvm::Type::getInt32Ty(entry_.getContext()), "lw.next");
    result_.returned = variable(llvm::Type::getInt1Ty(entry_.getContext()), "lw.returned");
    for (Part& part : parts_) result_.pieces.push_back(extract(part));
    entry_.eraseFromParent();
    for (std::size_t i = 0; i < parts_.size(); ++i) sink_imports(parts_[i], *result_.pieces[i].body);
    return std::move(result_);
  }

 private:
  struct Part {
    BasicBlock* head = nullptr;
    std::vector<BasicBlock*> blocks;
    /// For each part that follows, the one block that leads there.
    MapVector<unsigned, BasicBlock*> exits;
    SmallVector<unsigned> predecessors;
    /// Stand-ins for the values of other parts, in the order in which they were made.
    MapVector<Value*, Instruction*> imports;
  };

  struct Saved {
    /// The parts, other than its own, at whose start the value is still needed.
    SmallDenseSet<unsigned, 4> live;
    GlobalVariable* variable = nullptr;
  };

  unsigned part_of(BasicBlock* block) const { return numbers_.lookup(heads_.lookup(block)); }
  unsigned part_of(Instruction* instruction) const { return part_of(instruction->getParent()); }
  bool is_head_phi(Instruction* value) const { return isa<PHINode>(value) && cuts_.contains(value->getParent()); }

  GlobalVariable* variable(llvm::Type* type, const char* name) {
    return new GlobalVariable(module_, type, false, GlobalValue::ExternalLinkage, nullptr, name);
  }

  void split_at_barriers() {
    StripDebugInfo(module_);
    EliminateUnreachableBlocks(entry_);
    cuts_.insert({&entry_.getEntryBlock(), Wait::Nobody});
    const std::vector<CallInst*> barriers = calls_to(entry_, Op::Barrier);
    for (CallInst* barrier : reverse(barriers)) {
      cuts_[barrier->getParent()->splitBasicBlock(barrier)] = Wait::Workgroup;
      barrier->eraseFromParent();
    }
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&entry_)) {
      if (!only_returns(block)) order_.push_back(block);
    }
  }

  /// Gives each block the head that leads to it. Returns whether a block turned out to have two, and became one.
  bool assign_blocks() {
    heads_.clear();
    const std::size_t known = cuts_.size();
    for (BasicBlock* block : order_) {
      if (cuts_.contains(block)) heads_[block] = block;
      BasicBlock* head = heads_.lookup(block);
      for (BasicBlock* next : successors(block)) {
        if (!only_returns(next) && heads_.try_emplace(next, head).first->second != head)
          cuts_.insert({next, Wait::Nobody});
      }
    }
    return cuts_.size() != known;
  }

  void number_parts() {
    for (const Wait wait : {Wait::Nobody, Wait::Subgroup, Wait::Workgroup}) {
      for (BasicBlock* block : order_) {
        if (heads_.lookup(block) != block || cuts_.lookup(block) != wait) continue;
        numbers_[block] = parts_.size();
        parts_.push_back({block});
      }
    }
    for (BasicBlock* block : order_) parts_[part_of(block)].blocks.push_back(block);
  }

  void add_exits() {
    for (BasicBlock& block : entry_) {
      if (!only_returns(&block)) continue;
      for (PHINode& unused : make_early_inc_range(block.phis())) replace(unused, PoisonValue::get(unused.getType()));
    }
    for (auto [number, part] : enumerate(parts_)) {
      MapVector<unsigned, SmallSetVector<BasicBlock*, 2>> sources;
      for (BasicBlock* from : predecessors(part.head)) sources[part_of(from)].insert(from);
      for (const auto& [source, blocks] : sources) {
        BasicBlock* exit = SplitBlockPredecessors(part.head, blocks.getArrayRef(), "");
        heads_[exit] = parts_[source].head;
        parts_[source].blocks.push_back(exit);
        parts_[source].exits[number] = exit;
        part.predecessors.push_back(source);
      }
    }
  }

  /// Picks what is better computed again than saved: arithmetic on ids keeps its known pattern across invocations
  /// that way, and whatever else it needs is likely to be saved only once for the workgroup.
  DenseMap<Value*, unsigned> find_repeatable() const {
    const ValueSet own = derived_from_ids(entry_);
    DenseMap<Value*, unsigned> costs;
    for (BasicBlock* block : order_) {
      for (Instruction& value : *block) {
        if (isa<PHINode>(value) || value.mayReadOrWriteMemory()) continue;
        const bool is_own = own.contains(&value);
        if (is_own && !value.getType()->isIntegerTy()) continue;
        const bool is_step = isa<ZExtInst, SExtInst>(value) ||
                             (value.getOpcode() == Instruction::Add && isa<Constant>(value.getOperand(1)));
        unsigned cost = 1;
        for (Value* operand : value.operands()) {
          const bool is_free =
              isa<Constant>(operand) || (is_own && (is_step || !own.contains(operand) || is_broadcast(operand)));
          cost += costs.lookup_or(operand, is_free ? 0 : kMaxRepeated);
        }
        if (cost <= kMaxRepeated) costs[&value] = cost;
      }
    }
    return costs;
  }

  /// Calls `visit(use)` for each use, by an instruction that the kernel has now, of a value from another part.
  template <typename Visit>
  void for_each_crossing(const Visit& visit) {
    for (Instruction* user : all_of_kind<Instruction>(entry_)) {
      for (Use& use : user->operands()) {
        auto* value = dyn_cast<Instruction>(use);
        if (value != nullptr && part_of(value) != part_of(place_of(use))) visit(use);
      }
    }
  }

  Value* repeat(Value* value, Part& part, const DenseMap<Value*, unsigned>& repeatable, BasicBlock::iterator place) {
    if (!repeatable.contains(value)) return value;
    if (Instruction* made = part.imports.lookup(value)) return made;
    Instruction* copy = cast<Instruction>(value)->clone();
    for (Use& operand : copy->operands()) operand.set(repeat(operand, part, repeatable, place));
    copy->insertBefore(place);
    return part.imports[value] = copy;
  }

  void repeat_cheap_values() {
    const DenseMap<Value*, unsigned> repeatable = find_repeatable();
    SmallVector<BasicBlock::iterator> starts;
    for (const Part& part : parts_) starts.push_back(part.head->getFirstNonPHIIt());
    // The uses change last, so that each copy is made from the original's own operands.
    SmallVector<std::pair<Use*, Value*>> copies;
    for_each_crossing([&](Use& use) {
      const unsigned number = part_of(place_of(use));
      copies.emplace_back(&use, repeat(use, parts_[number], repeatable, starts[number]));
    });
    for (const auto& [use, copy] : copies) use->set(copy);
  }

  void find_live_values() {
    for (const Part& part : parts_) {
      for (PHINode& phi : part.head->phis()) saved_[&phi];
    }
    for_each_crossing([&](Use& use) {
      auto* value = cast<Instruction>(use);
      Saved& saved = saved_[value];
      for (SmallVector<unsigned> pending{part_of(place_of(use))}; !pending.empty();) {
        const unsigned number = pending.pop_back_val();
        if (number != part_of(value) && saved.live.insert(number).second)
          append_range(pending, parts_[number].predecessors);
      }
    });
  }

  /// Whether `value`, which flows into `phi`, is never needed at the same time as it.
  bool can_share(PHINode& phi, Instruction* value) {
    const unsigned number = part_of(value);
    const auto needs_phi = [&](unsigned part) { return saved_[&phi].live.contains(part); };
    if (saved_[value].variable != nullptr || saved_[value].live.contains(part_of(&phi))) return false;
    return is_head_phi(value) ? number != part_of(&phi) && !needs_phi(number)
                              : none_of(make_first_range(parts_[number].exits), needs_phi);
  }

  /// A loop's accumulator and its next value share a variable, so that a piece which only passes it on copies nothing.
  void assign_variables() {
    const auto add = [&](Value* value) { return result_.saved.emplace_back(variable(value->getType(), "lw.saved")); };
    for (const Part& part : parts_) {
      for (PHINode& phi : part.head->phis()) {
        if (saved_[&phi].variable != nullptr) continue;
        for (Value* incoming : reverse(phi.incoming_values())) {
          auto* value = dyn_cast<Instruction>(incoming);
          if (!saved_.contains(value) || !can_share(phi, value)) continue;
          saved_[&phi].variable = saved_[value].variable = add(value);
          break;
        }
      }
    }
    for (auto& [value, saved] : saved_) {
      if (saved.variable == nullptr) saved.variable = add(value);
      if (is_head_phi(value)) result_.phis.insert(saved.variable);
    }
  }

  void store_on_edges(PHINode& phi, GlobalVariable* variable) {
    for (Use& incoming : phi.incoming_values()) {
      auto* value = dyn_cast<Instruction>(incoming);
      const auto* found = saved_.find(value);
      const bool is_there = found != saved_.end() && found->second.variable == variable &&
                            (is_head_phi(value) || part_of(value) != part_of(place_of(incoming)));
      if (!is_there && !isa<UndefValue>(incoming))
        IRBuilder<>(place_of(incoming)->getTerminator()).CreateStore(incoming, variable);
    }
    phi.dropAllReferences();
  }

  void save_values() {
    for (auto& [value, saved] : saved_) {
      if (is_head_phi(value)) {
        store_on_edges(*cast<PHINode>(value), saved.variable);
        continue;
      }
      for (const auto& [target, exit] : parts_[part_of(value)].exits) {
        if (saved.live.contains(target)) IRBuilder<>(exit->getTerminator()).CreateStore(value, saved.variable);
      }
    }
    for (auto& [value, saved] : saved_) {
      for (Use& use : make_early_inc_range(value->uses())) {
        const unsigned number = part_of(place_of(use));
        if (number == part_of(value) && !is_head_phi(value)) continue;
        Part& part = parts_[number];
        Instruction*& load = part.imports[value];
        if (load == nullptr)
          load = IRBuilder<>(&*part.head->getFirstNonPHIIt()).CreateLoad(value->getType(), saved.variable);
        use.set(load);
      }
    }
    for (Instruction* value : make_first_range(saved_)) {
      if (is_head_phi(value)) value->eraseFromParent();
    }
  }

  Piece extract(const Part& part) {
    IRBuilder<> builder(entry_.getContext());
    Piece piece{Function::Create(entry_.getFunctionType(), Function::ExternalLinkage, "lw.piece", module_),
                cuts_.lookup(part.head)};
    for (BasicBlock* block : part.blocks) piece.body->splice(piece.body->end(), &entry_, block->getIterator());
    const auto new_block = [&] { return BasicBlock::Create(entry_.getContext(), "", piece.body); };
    BasicBlock* gone = new_block();
    BasicBlock* last = new_block();
    builder.SetInsertPoint(last);
    PHINode* next = builder.CreatePHI(builder.getInt32Ty(), 2);
    PHINode* returned = builder.CreatePHI(builder.getInt1Ty(), 2);
    builder.CreateStore(next, result_.next);
    builder.CreateStore(returned, result_.returned);
    builder.CreateRetVoid();
    const auto leave = [&](BasicBlock* from, Value* target) {
      BranchInst::Create(last, from);
      next->addIncoming(target, from);
      returned->addIncoming(builder.getInt1(from == gone), from);
    };

    leave(gone, UndefValue::get(builder.getInt32Ty()));
    for (const auto& [target, exit] : part.exits) {
      exit->getTerminator()->eraseFromParent();
      leave(exit, builder.getInt32(target));
      piece.successors.push_back(target);
    }
    for (BasicBlock* block : part.blocks) {
      Instruction* end = block->getTerminator();
      for (unsigned i = 0; i < end->getNumSuccessors(); ++i) {
        if (end->getSuccessor(i)->getParent() != piece.body) end->setSuccessor(i, gone);
      }
      if (end->getNumSuccessors() == 0) ReplaceInstWithInst(end, BranchInst::Create(gone));
    }
    return piece;
  }

  /// Moves each import down to where it is first needed, though not into a loop.
  static void sink_imports(const Part& part, Function& body) {
    const DominatorTree dominators(body);
    const LoopInfo loops(dominators);
    const SmallPtrSet<Instruction*, 32> imports(from_range, make_second_range(part.imports));
    for (Instruction* import : SmallVector<Instruction*>(make_pointer_range(reverse(*part.head)))) {
      if (!imports.contains(import) || import->use_empty()) continue;
      Instruction* place = nullptr;
      for (const Use& use : import->uses()) {
        auto* user = isa<PHINode>(use.getUser()) ? place_of(use)->getTerminator() : cast<Instruction>(use.getUser());
        place = place == nullptr ? user : dominators.findNearestCommonDominator(place, user);
      }
      while (loops.getLoopFor(place->getParent()) != nullptr)
        place = dominators[place->getParent()]->getIDom()->getBlock()->getTerminator();
      if (is_contained(make_second_range(part.exits), place->getParent()))
        place = &*place->getParent()->getFirstNonPHIIt();
      import->moveBefore(place->getIterator());
    }
  }

  Module& module_;
  Function& entry_;
  Cuts cuts_;
  /// In reverse post-order, without the blocks that only return: those belong to no part.
  std::vector<BasicBlock*> order_;
  DenseMap<BasicBlock*, BasicBlock*> heads_;
  DenseMap<BasicBlock*, unsigned> numbers_;
  std::vector<Part> parts_;
  MapVector<Instruction*, Saved> saved_;
  Pieces result_;
};

}  // namespace

Pieces cut_barriers(KernelForm& kernel, const Cuts& more) { return Cutter(kernel, more).run(); }

ValueSet derived_from_ids(Function& function) {
  SmallVector<Value*> pending;
  for (Instruction& instruction : instructions(function)) {
    const std::optional<Op> op = op_of(&instruction);
    if (isa<AtomicRMWInst, AtomicCmpXchgInst, AllocaInst>(instruction) ||
        (op && is_contained({Spread::Subgroup, Spread::Invocation}, spread_of(*op))))
      pending.push_back(&instruction);
  }
  return derived_from(std::move(pending));
}

ValueSet derived_from(SmallVector<Value*> pending) {
  ValueSet derived;
  while (!pending.empty()) {
    Value* value = pending.pop_back_val();
    if (derived.insert(value).second) append_range(pending, value->users());
  }
  return derived;
}

}  // namespace lanewise::compiler
