// In CUDA a thread that has returned counts as arrived; in Vulkan every invocation must reach every barrier. So where
// the way to a barrier is not uniform, all invocations take it, and those that would not have are idle: they skip
// everything but the barriers and the uniform arithmetic that steers them.
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/passes/uniformity.hpp"
#include "compiler/targets/spirv/steps.hpp"

namespace lanewise::compiler::spirv {
namespace {

using namespace llvm;

/// Runs the code from `first` up to `end`, which has one way in and one way out, only if `condition` holds.
void run_if(Value* condition, Instruction* first, Instruction* end) {
  if (first == end) return;
  BasicBlock* head = first->getParent();
  BasicBlock* body = head->splitBasicBlock(first);
  BasicBlock* last = end->getParent();
  BasicBlock* join = last->splitBasicBlock(end);
  ReplaceInstWithInst(head->getTerminator(), BranchInst::Create(body, join, condition));

  SmallSetVector<BasicBlock*, 8> inside;
  inside.insert(body);
  for (std::size_t i = 0; i < inside.size(); ++i) {
    if (inside[i] != last) inside.insert_range(successors(inside[i]));
  }
  const auto is_outside = [&](Use& use) { return !inside.contains(cast<Instruction>(use.getUser())->getParent()); };
  for (BasicBlock* block : inside) {
    for (Instruction& value : *block) {
      if (none_of(value.uses(), is_outside)) continue;
      PHINode* phi = PHINode::Create(value.getType(), 2, "", join->begin());
      value.replaceUsesWithIf(phi, is_outside);
      phi->addIncoming(&value, last);
      phi->addIncoming(UndefValue::get(value.getType()), head);
    }
  }
}

/// An idle invocation's `condition` may be undefined.
Value* both(IRBuilder<>& builder, Value* active, Value* condition) {
  return active != nullptr ? builder.CreateLogicalAnd(active, condition) : condition;
}

class Attendance {
 public:
  Attendance(KernelForm& kernel, const Uniformity& uniformity) : kernel_(kernel), uniformity_(uniformity) {}

  void run(const Sequence& body) {
    convert(body, nullptr);
    if (round_ == nullptr) return;
    DominatorTree dominators(kernel_.entry());
    PromoteMemToReg(round_, dominators);
  }

 private:
  /// `active` is null where no invocation is idle. Blocks get split, so this gives the sequence's last branch.
  Instruction* convert(const Sequence& sequence, Value* active) {
    Instruction* last = nullptr;
    // The start of the code that idle invocations are to skip.
    Instruction* skipped = nullptr;
    const auto skip_until = [&](Instruction* end) {
      if (skipped != nullptr) run_if(active, std::exchange(skipped, nullptr), end);
    };
    for (const auto [index, construct] : enumerate(sequence)) {
      if (construct.kind == Construct::Kind::Block) {
        last = construct.block->getTerminator();
        if (active == nullptr) continue;
        const auto code = make_range(construct.block->getFirstNonPHIIt(), last->getIterator());
        for (Instruction* step : SmallVector<Instruction*>(make_pointer_range(code))) {
          if (op_of(step) == Op::Barrier) {
            skip_until(step);
          } else if (!uniformity_.is_uniform(step)) {
            if (skipped == nullptr) skipped = step;
          } else if (skipped != nullptr) {
            step->moveBefore(skipped->getIterator());
          }
        }
      } else if (!uniformity_.has_barrier(construct)) {
        if (active != nullptr && skipped == nullptr) skipped = last;
      } else {
        skip_until(last);
        if (!uniformity_.is_divergent(construct)) {
          convert(construct.body, active);
          convert(construct.otherwise, active);
        } else if (construct.kind == Construct::Kind::If) {
          convert_if(construct, *cast<BranchInst>(last), *sequence[index + 1].block, active);
        } else {
          convert_loop(construct, *last->getParent(), *sequence[index + 1].block, active);
        }
      }
    }
    skip_until(last);
    return last;
  }

  /// Everyone runs both arms, one after the other.
  void convert_if(const Construct& construct, BranchInst& branch, BasicBlock& merge, Value* active) {
    struct Arm {
      const Sequence& sequence;
      Value* active;
      Instruction* last;
    };
    IRBuilder<> builder(&branch);
    Value* condition = branch.getCondition();
    Arm arms[] = {{construct.body, both(builder, active, condition), &branch},
                  {construct.otherwise, both(builder, active, builder.CreateNot(condition)), &branch}};
    for (Arm& arm : arms) {
      if (!arm.sequence.empty()) arm.last = convert(arm.sequence, arm.active);
    }
    builder.SetInsertPoint(merge.getFirstNonPHIIt());
    for (PHINode& phi : make_early_inc_range(merge.phis())) {
      const auto from = [&](const Arm& arm) { return phi.getIncomingValueForBlock(arm.last->getParent()); };
      replace(phi, builder.CreateSelect(condition, from(arms[0]), from(arms[1])));
    }

    Instruction* link = BranchInst::Create(&merge);
    ReplaceInstWithInst(&branch, link);
    for (Arm& arm : arms) {
      if (arm.sequence.empty()) continue;
      Instruction* first = &arm.sequence.front().block->front();
      std::exchange(link, arm.last)->setSuccessor(0, first->getParent());
      // A uniform loop's length means something only if some invocation would have run it.
      if (uniformity_.repeats_barrier(arm.sequence)) run_if(vote(*first, arm.active), first, arm.last);
    }
  }

  /// Everyone stays until the last has left.
  void convert_loop(const Construct& construct, BasicBlock& preheader, BasicBlock& exit, Value* active) {
    BasicBlock* header = construct.body.front().block;
    IRBuilder<> builder(header, header->begin());
    PHINode* inside = builder.CreatePHI(builder.getInt1Ty(), 2);
    inside->addIncoming(active != nullptr ? active : builder.getTrue(), &preheader);
    inside->addIncoming(inside, construct.block);
    auto* branch = cast<BranchInst>(convert(construct.body, inside));

    builder.SetInsertPoint(branch);
    for (PHINode& result : exit.phis()) {
      PHINode* kept = PHINode::Create(result.getType(), 2, "", header->begin());
      result.setIncomingValue(0, builder.CreateSelect(inside, result.getIncomingValue(0), kept));
      kept->addIncoming(UndefValue::get(result.getType()), &preheader);
      kept->addIncoming(result.getIncomingValue(0), branch->getParent());
    }
    Value* condition = branch->getCondition();
    if (branch->getSuccessor(0) != header) {
      condition = builder.CreateNot(condition);
      branch->swapSuccessors();
    }
    inside->setIncomingValue(1, both(builder, inside, condition));
    branch->setCondition(vote(*branch, inside->getIncomingValue(1)));
  }

  /// Whether `predicate` holds for any invocation. Those for which it does write the vote's number, so nothing needs
  /// clearing. Votes take turns between two words, so one barrier is enough; the others write to a third.
  Value* vote(Instruction& before, Value* predicate) {
    IRBuilder<> builder(&before);
    if (round_ == nullptr) prepare_votes();
    Value* round = builder.CreateAdd(builder.CreateLoad(builder.getInt32Ty(), round_), builder.getInt32(1));
    builder.CreateStore(round, round_);
    const auto word = [&](Value* index) { return builder.CreateGEP(builder.getInt32Ty(), words_, index); };
    Value* turn = builder.CreateAnd(round, 1);
    builder.CreateAlignedStore(round, word(builder.CreateSelect(predicate, turn, builder.getInt32(2))), Align(4));
    emit_at(builder, Op::Barrier, kWorkgroupMemory);
    return builder.CreateICmpEQ(builder.CreateAlignedLoad(builder.getInt32Ty(), word(turn), Align(4)), round);
  }

  void prepare_votes() {
    IRBuilder<> builder(&kernel_.entry().front().front());
    round_ = builder.CreateAlloca(builder.getInt32Ty());
    builder.CreateStore(builder.getInt32(0), round_);
    ArrayType* type = ArrayType::get(builder.getInt8Ty(), 3 * sizeof(std::uint32_t));
    words_ =
        new GlobalVariable(*kernel_.module, type, false, GlobalValue::InternalLinkage, Constant::getNullValue(type),
                           "votes", nullptr, GlobalValue::NotThreadLocal, kWorkgroup);
    words_->setAlignment(Align(4));
  }

  KernelForm& kernel_;
  const Uniformity& uniformity_;
  AllocaInst* round_ = nullptr;
  GlobalVariable* words_ = nullptr;
};

}  // namespace

void attend_barriers(KernelForm& kernel) {
  if (calls_to(kernel.entry(), Op::Barrier).empty()) return;
  const Sequence body = structurize(kernel.entry());
  const Uniformity uniformity(body);
  if (!uniformity.has_divergent_barrier()) return;
  Attendance(kernel, uniformity).run(body);
  zero_workgroup_memory(kernel);
}

}  // namespace lanewise::compiler::spirv
