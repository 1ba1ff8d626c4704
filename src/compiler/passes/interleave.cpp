#include "compiler/passes/interleave.hpp"

#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

using Groups = MutableArrayRef<GroupValues>;

Value* condition_of(const Construct& construct) {
  return cast<BranchInst>(construct.block->getTerminator())->getCondition();
}

bool is_convergent(const Instruction* instruction) {
  return isa<CallInst>(instruction) && cast<CallInst>(instruction)->isConvergent();
}

/// A test of ids and arguments alone, such as `i < n`, goes one way in nearly every workgroup.
bool follows_ids(Value* condition, const GroupDependence& dependence) {
  SetVector<Value*> inputs;
  inputs.insert(condition);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    auto* instruction = dyn_cast<Instruction>(inputs[i]);
    if (instruction == nullptr) continue;
    if (instruction->mayReadFromMemory() && dependence.varies(instruction)) return false;
    inputs.insert_range(instruction->operand_values());
  }
  return true;
}

void tag_site(Instruction& check, std::uint32_t tag) {
  const std::optional<Op> op = op_of(&check);
  if (op != Op::Guard && op != Op::Report) return;
  const unsigned last = cast<CallInst>(check).arg_size() - 1;
  if (const std::uint32_t site = constant_operand(cast<CallInst>(check), last))
    check.setOperand(last, ConstantInt::get(check.getOperand(last)->getType(), site + tag));
}

class Interleaver {
 public:
  Interleaver(IRBuilderBase& builder, const GroupDependence& dependence) : builder_(builder), dependence_(dependence) {}

  void write(const Sequence& sequence, Groups groups) {
    for (const auto [index, construct] : enumerate(sequence)) {
      if (construct.kind == Construct::Kind::Block) {
        write_block(*construct.block, groups);
      } else if (construct.kind == Construct::Kind::If) {
        write_if(construct, *sequence[index + 1].block, groups);
      } else {
        write_loop(construct, *sequence[index - 1].block, *sequence[index + 1].block, groups);
      }
    }
  }

 private:
  static Value* in(const GroupValues& group, Value* value) { return group.lookup_or(value, value); }

  BasicBlock* new_block() {
    return BasicBlock::Create(builder_.getContext(), "", builder_.GetInsertBlock()->getParent());
  }

  /// Calls `make` for each group, or for the first on behalf of all.
  void define(Instruction& original, Groups groups, function_ref<Value*(GroupValues&)> make) {
    Value* made = nullptr;
    for (GroupValues& group : groups) {
      if (made == nullptr || dependence_.varies(&original)) made = make(group);
      group[&original] = made;
    }
  }

  void write_copy(Instruction& original, Groups groups) {
    builder_.SetCurrentDebugLocation(original.getDebugLoc());
    define(original, groups, [&](GroupValues& group) {
      Instruction* copy = original.clone();
      for (Use& operand : copy->operands()) operand.set(in(group, operand));
      tag_site(*copy, group.site_tag);
      return builder_.Insert(copy);
    });
  }

  /// A workgroup's stores to a buffer stay together, since the hardware joins those to one struct only if they do.
  void write_block(BasicBlock& block, Groups groups) {
    SmallVector<Instruction*> stores;
    const auto write_stores = [&] {
      for (GroupValues& group : groups) {
        for (Instruction* store : stores) write_copy(*store, group);
      }
      stores.clear();
    };
    for (Instruction& original : make_range(block.getFirstNonPHIIt(), block.getTerminator()->getIterator())) {
      if (op_of(&original) == Op::GroupId && dependence_.varies(&original)) continue;
      if (isa<StoreInst>(original) && getLoadStoreAddressSpace(&original) == kBuffer) {
        stores.push_back(&original);
        continue;
      }
      if (original.mayReadOrWriteMemory() && !is_steady(original)) write_stores();
      write_copy(original, groups);
    }
    write_stores();
  }

  void write_arm(const Construct& construct, bool taken, BasicBlock& merge, Groups groups) {
    const Sequence& arm = taken ? construct.body : construct.otherwise;
    write(arm, groups);
    take_values(merge, arm.empty() ? construct.block : arm.back().block, groups);
  }

  static void take_values(BasicBlock& block, const BasicBlock* from, Groups groups) {
    for (PHINode& phi : block.phis()) {
      for (GroupValues& group : groups) group[&phi] = in(group, phi.getIncomingValueForBlock(from));
    }
  }

  /// `write_way` must give values to the phis of `merge`.
  void branch(Value* condition, BasicBlock& merge, Groups groups, function_ref<void(bool)> write_way) {
    BasicBlock* ways[] = {new_block(), new_block()};
    BasicBlock* meeting = new_block();
    builder_.CreateCondBr(condition, ways[0], ways[1]);
    DenseMap<std::pair<PHINode*, const GroupValues*>, Value*> first_values;
    for (const unsigned way : {0, 1}) {
      builder_.SetInsertPoint(ways[way]);
      write_way(way == 0);
      ways[way] = builder_.CreateBr(meeting)->getParent();
      for (PHINode& phi : merge.phis()) {
        for (const GroupValues& group : groups) first_values.try_emplace({&phi, &group}, in(group, &phi));
      }
    }
    builder_.SetInsertPoint(meeting);
    for (PHINode& phi : merge.phis()) {
      define(phi, groups, [&](GroupValues& group) {
        PHINode* joined = builder_.CreatePHI(phi.getType(), 2);
        joined->addIncoming(first_values[{&phi, &group}], ways[0]);
        joined->addIncoming(group[&phi], ways[1]);
        return joined;
      });
    }
  }

  void write_if(const Construct& construct, BasicBlock& merge, Groups groups) {
    Value* condition = condition_of(construct);
    if (groups.size() == 1 || !dependence_.varies(construct)) {
      return branch(in(groups.front(), condition), merge, groups,
                    [&](bool taken) { write_arm(construct, taken, merge, groups); });
    }
    const auto one_by_one = [&] {
      for (GroupValues& group : groups) write_if(construct, merge, group);
    };
    const std::vector<Instruction*> arms[] = {instructions_in(construct.body), instructions_in(construct.otherwise)};
    // Lanes that meet in a subgroup operation must not be sent different ways.
    if (!follows_ids(condition, dependence_) || any_of(concat<Instruction* const>(arms[0], arms[1]), is_convergent))
      return one_by_one();

    const bool usual = arms[0].size() >= arms[1].size();
    Value* all_agree = builder_.getTrue();
    for (const GroupValues& group : groups)
      all_agree = builder_.CreateAnd(builder_.CreateICmpEQ(in(group, condition), builder_.getInt1(usual)), all_agree);
    branch(all_agree, merge, groups,
           [&](bool agree) { agree ? write_arm(construct, usual, merge, groups) : one_by_one(); });
  }

  void write_loop(const Construct& loop, BasicBlock& preheader, BasicBlock& exit, Groups groups) {
    BasicBlock* old_header = loop.body.front().block;
    BasicBlock* header = new_block();
    BasicBlock* before = builder_.CreateBr(header)->getParent();
    builder_.SetInsertPoint(header);
    SmallVector<std::tuple<PHINode*, Value*, const GroupValues*>> carried;
    for (PHINode& phi : old_header->phis()) {
      define(phi, groups, [&](GroupValues& group) {
        PHINode* copy = builder_.CreatePHI(phi.getType(), 2);
        copy->addIncoming(in(group, phi.getIncomingValueForBlock(&preheader)), before);
        carried.emplace_back(copy, phi.getIncomingValueForBlock(loop.block), &group);
        return copy;
      });
    }
    write(loop.body, groups);
    for (const auto& [copy, next, group] : carried) copy->addIncoming(in(*group, next), builder_.GetInsertBlock());

    BasicBlock* after = new_block();
    BranchInst* latch = builder_.CreateCondBr(in(groups.front(), condition_of(loop)), header, after);
    if (loop.block->getTerminator()->getSuccessor(0) != old_header) latch->swapSuccessors();
    builder_.SetInsertPoint(after);
    take_values(exit, loop.block, groups);
  }

  IRBuilderBase& builder_;
  const GroupDependence& dependence_;
};

}  // namespace

GroupDependence::GroupDependence(const Sequence& body) {
  for (std::size_t known = SIZE_MAX; known != varying_.size();) {
    known = varying_.size();
    visit(body);
  }
}

bool GroupDependence::varies(const Value* value) const {
  const auto* variable = dyn_cast<GlobalVariable>(value);
  return variable != nullptr ? variable->getAddressSpace() == kWorkgroup : varying_.contains(value);
}

bool GroupDependence::varies(const Construct& construct) const { return varies(condition_of(construct)); }

void GroupDependence::visit(const Sequence& sequence) {
  bool phis_vary = false;
  for (const Construct& construct : sequence) {
    if (construct.kind != Construct::Kind::Block) {
      phis_vary = varies(construct);
      visit(construct.body);
      visit(construct.otherwise);
      continue;
    }
    for (Instruction& instruction : *construct.block) {
      const CallInst* id = as_op(&instruction, Op::GroupId);
      const bool is_source =
          (id != nullptr && constant_operand(*id, 0) == 0) || (phis_vary && isa<PHINode>(instruction)) ||
          (instruction.mayReadOrWriteMemory() && !is_steady(instruction) && op_of(&instruction) != Op::Barrier);
      if (is_source || any_of(instruction.operand_values(), [&](const Value* operand) { return varies(operand); }))
        varying_.insert(&instruction);
    }
  }
}

void interleave(IRBuilderBase& builder, const Sequence& body, const GroupDependence& dependence, Groups groups) {
  Interleaver(builder, dependence).write(body, groups);
}

std::vector<Instruction*> instructions_in(const Sequence& sequence) {
  std::vector<Instruction*> found;
  for (const Construct& construct : sequence) {
    if (construct.kind == Construct::Kind::Block) append_range(found, make_pointer_range(*construct.block));
    append_range(found, instructions_in(construct.body));
    append_range(found, instructions_in(construct.otherwise));
  }
  return found;
}

}  // namespace lanewise::compiler
