// `for (i = threadIdx.x; i < n; i += blockDim.x)` makes few trips, and each waits for its load. Unrolling does not
// help: counting the trips may take a division, and the remainder loop does most of them. Here the loads of several
// trips are made first, each under a guard that its trip exists. The trips then follow, each behind its own test.
#include "compiler/passes/read_ahead.hpp"

#include <llvm/Analysis/LoopIterator.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/passes/early_loads.hpp"
#include "compiler/passes/loops.hpp"
#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

constexpr const char* kRequest = "lw.read_ahead";

using Slice = SmallPtrSet<Instruction*, 16>;
/// What stands for each of the loop's values in one trip.
using Trip = DenseMap<Value*, Value*>;

/// What of a loop can run before its turn: the loop's test, and the loads that no store can meet.
struct EarlyPart {
  /// The header is first, and the latch last.
  SmallVector<BasicBlock*> blocks;
  BasicBlock* exit = nullptr;
  Slice code;
  SmallVector<LoadInst*> loads;
};

class Finder {
 public:
  Finder(Loop& loop, const DominatorTree& dominators) : loop_(loop), dominators_(dominators) {}

  std::optional<EarlyPart> find(const LoopInfo& loops) {
    const auto* latch = dyn_cast<BranchInst>(loop_.getLoopLatch()->getTerminator());
    EarlyPart part{.exit = loop_.getExitBlock()};
    if (latch == nullptr || loop_.getExitingBlock() != latch->getParent() ||
        !add_inputs(latch->getCondition(), part.code))
      return std::nullopt;
    LoopBlocksRPO order(&loop_);
    order.perform(&loops);
    append_range(part.blocks, order);
    const bool writes = any_of(instructions_of(loop_),
                               [](Instruction* each) { return each->mayWriteToMemory() && op_of(each) != Op::Report; });
    for (BasicBlock* block : part.blocks) {
      if (!is_on_every_trip(*block, loop_, dominators_)) continue;
      for (Instruction& instruction : *block) {
        if (reads_buffer(instruction) && (!writes || is_steady(instruction)))
          try_load(cast<LoadInst>(instruction), part);
      }
    }
    return !part.loads.empty() && part.loads.size() <= kMaxLoadsAhead ? std::optional(std::move(part)) : std::nullopt;
  }

 private:
  void try_load(LoadInst& load, EarlyPart& part) const {
    Slice larger = part.code;
    SmallVector<Value*> inputs;
    // A check that has stayed belongs to its load alone, and goes early with it.
    if (CallInst* check = as_op(load.getPointerOperand(), Op::Guard)) {
      larger.insert(check);
      append_range(inputs, check->args());
    } else {
      inputs.push_back(load.getPointerOperand());
    }
    if (!all_of(inputs, [&](Value* input) { return add_inputs(input, larger); })) return;
    part.code = std::move(larger);
    part.code.insert(&load);
    part.loads.push_back(&load);
  }

  /// Adds what `value` is computed from, in this trip and those before. Fails unless all of it can run too early.
  bool add_inputs(Value* value, Slice& slice) const {
    auto* instruction = dyn_cast<Instruction>(value);
    if (instruction == nullptr || !loop_.contains(instruction) || !slice.insert(instruction).second) return true;
    if (auto* phi = dyn_cast<PHINode>(instruction)) {
      return phi->getParent() == loop_.getHeader() &&
             add_inputs(phi->getIncomingValueForBlock(loop_.getLoopLatch()), slice);
    }
    return can_run_early(*instruction) &&
           all_of(instruction->operand_values(), [&](Value* operand) { return add_inputs(operand, slice); });
  }

  Loop& loop_;
  const DominatorTree& dominators_;
};

class Rewriter {
 public:
  explicit Rewriter(EarlyPart part)
      : part_(std::move(part)),
        header_(*part_.blocks.front()),
        latch_(*cast<BranchInst>(part_.blocks.back()->getTerminator())),
        goes_on_if_true_(latch_.getSuccessor(0) == &header_) {}

  void rewrite(unsigned count) {
    gather_early_code();
    const SmallVector<Instruction*> early(
        make_pointer_range(make_range(header_.getFirstNonPHIIt(), header_.getTerminator()->getIterator())));
    BasicBlock* first_end = latch_.getParent();
    // Those that the next trip or the exit takes.
    SmallSetVector<Value*, 8> results;
    for (PHINode& phi : concat<PHINode>(header_.phis(), part_.exit->phis()))
      results.insert(phi.getIncomingValueForBlock(first_end));

    std::vector<Trip> trips(count);
    const SmallVector<Value*> exists = start_trips(early, trips);
    BasicBlock* last = first_end;
    Trip merged;
    for (unsigned index = 1; index < count; ++index) {
      const SmallVector<BasicBlock*> own = finish_trip(merged, trips[index]);
      BasicBlock* after = BasicBlock::Create(header_.getContext(), "", header_.getParent());
      joins_.push_back({last, exists[index], own.front(), after});
      IRBuilder<>(own.back()).CreateBr(after);
      builder_.SetInsertPoint(after);
      for (Value* result : results) {
        PHINode* phi = builder_.CreatePHI(result->getType(), 2);
        phi->addIncoming(in(merged, result), last);
        phi->addIncoming(in(trips[index], result), own.back());
        merged[result] = phi;
      }
      last = after;
    }

    forbid_unrolling(*builder_.CreateCondBr(exists[count], &header_, part_.exit));
    latch_.eraseFromParent();
    for (const Join& join : joins_) IRBuilder<>(join.from).CreateCondBr(join.exists, join.trip, join.after);
    for (PHINode& phi : concat<PHINode>(header_.phis(), part_.exit->phis())) {
      // The loop goes round only after the last trip.
      const Trip& source = part_.code.contains(&phi) ? trips.back() : merged;
      phi.setIncomingValueForBlock(first_end, in(source, phi.getIncomingValueForBlock(first_end)));
      phi.replaceIncomingBlockWith(first_end, last);
    }
  }

 private:
  struct Join {
    BasicBlock* from;
    Value* exists;
    BasicBlock* trip;
    BasicBlock* after;
  };

  static Value* in(const Trip& trip, Value* value) { return trip.lookup_or(value, value); }

  /// Leaves the early part in the header, and the rest in `part_.blocks`.
  void gather_early_code() {
    part_.blocks.front() = header_.splitBasicBlock(header_.getFirstNonPHIIt());
    for (LoadInst* load : part_.loads) part_.code.insert(guards_.emplace_back(&silent_guard(*load)));
    for (BasicBlock* block : part_.blocks) {
      for (Instruction& instruction : make_early_inc_range(*block)) {
        if (!part_.code.contains(&instruction)) continue;
        instruction.moveBefore(header_.getTerminator()->getIterator());
        if (!isa<LoadInst>(instruction)) instruction.dropUBImplyingAttrsAndMetadata();
      }
    }
  }

  /// Writes the early part of every trip. Gives whether each trip exists, and the one after them.
  SmallVector<Value*> start_trips(ArrayRef<Instruction*> early, MutableArrayRef<Trip> trips) {
    builder_.SetInsertPoint(header_.getTerminator());
    SmallVector<Value*> exists{builder_.getTrue()};
    for (const auto [index, trip] : enumerate(trips)) {
      if (index != 0) {
        enter(trips[index - 1], trip, true);
        for (Instruction* original : early) {
          builder_.SetCurrentDebugLocation(original->getDebugLoc());
          Instruction* made = builder_.Insert(original->clone());
          for (Use& operand : made->operands()) operand.set(in(trip, operand));
          trip[original] = made;
        }
        for (Instruction* guard : guards_) restrict_to(*cast<Instruction>(trip[guard]), exists.back());
      }
      Value* test = in(trip, latch_.getCondition());
      Value* goes_on = goes_on_if_true_ ? test : builder_.CreateNot(test);
      exists.push_back(index == 0 ? goes_on : builder_.CreateLogicalAnd(exists.back(), goes_on));
    }
    return exists;
  }

  /// Copies the rest of a trip. Its last block is left open.
  SmallVector<BasicBlock*> finish_trip(const Trip& before, Trip& trip) {
    enter(before, trip, false);
    ValueToValueMapTy copies;
    for (const auto& [original, made] : trip) copies[original] = made;
    SmallVector<BasicBlock*> own;
    for (BasicBlock* block : part_.blocks) {
      copies[block] = own.emplace_back(CloneBasicBlock(block, copies, "", header_.getParent()));
      for (Instruction& original : *block) trip[&original] = copies[&original];
    }
    remapInstructionsInBlocks(own, copies);
    own.back()->getTerminator()->eraseFromParent();
    return own;
  }

  /// Gives a trip its early variables, or the others.
  void enter(const Trip& before, Trip& trip, bool early) const {
    for (PHINode& phi : header_.phis()) {
      if (part_.code.contains(&phi) == early) trip[&phi] = in(before, phi.getIncomingValueForBlock(latch_.getParent()));
    }
  }

  EarlyPart part_;
  BasicBlock& header_;
  BranchInst& latch_;
  bool goes_on_if_true_;
  IRBuilder<> builder_{header_.getContext()};
  /// Of the first trip's early loads.
  SmallVector<Instruction*> guards_;
  SmallVector<Join> joins_;
};

}  // namespace

void ask_to_read_ahead(Loop& loop, unsigned trips) { addStringMetadataToLoop(&loop, kRequest, trips); }

void read_ahead(KernelForm& kernel) {
  const DominatorTree dominators(kernel.entry());
  LoopInfo loops(dominators);
  SmallVector<std::pair<Loop*, unsigned>> requests;
  for (Loop* loop : loops.getLoopsInPreorder()) {
    const std::optional<int> trips = getOptionalIntLoopAttribute(loop, kRequest);
    if (!trips || !loop->isInnermost() || loop->getLoopLatch() == nullptr) continue;
    for (BasicBlock* block : loop->blocks()) {
      if (starts_long_branch(*block, *loop, dominators)) lift_first_loads(*block);
    }
    formLCSSA(*loop, dominators, &loops, nullptr);
    requests.emplace_back(loop, *trips);
  }
  std::vector<std::pair<EarlyPart, unsigned>> parts;
  for (const auto& [loop, trips] : requests) {
    if (std::optional<EarlyPart> part = Finder(*loop, dominators).find(loops))
      parts.emplace_back(std::move(*part), trips);
  }
  for (auto& [part, trips] : parts) Rewriter(std::move(part)).rewrite(trips);
  if (!parts.empty()) fold_guards(kernel.entry());
}

}  // namespace lanewise::compiler
