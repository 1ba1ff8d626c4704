// `for (i = threadIdx.x; i < n; i += blockDim.x)` makes few trips, and each waits for its load. Unrolling does not
// help: counting the trips may take a division, and the remainder loop does most of them. Here the loads of several
// trips are made first, each under a guard that its trip exists. The trips then follow, each behind its own test.
#include "compiler/passes/read_ahead.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

constexpr const char* kRequest = "lw.read_ahead";
/// Of one trip. With more, the loop keeps enough in flight by itself.
constexpr std::size_t kMaxLoads = 4;

using Slice = SmallPtrSet<Instruction*, 16>;
/// What stands for each of the loop's values in one trip.
using Trip = DenseMap<Value*, Value*>;

/// Adds what `value` is computed from, in this trip and those before. Fails unless all of it can run too early.
bool add_inputs(Value* value, BasicBlock& body, Slice& slice) {
  auto* instruction = dyn_cast<Instruction>(value);
  if (instruction == nullptr || instruction->getParent() != &body || !slice.insert(instruction).second) return true;
  if (auto* phi = dyn_cast<PHINode>(instruction)) return add_inputs(phi->getIncomingValueForBlock(&body), body, slice);
  return !instruction->mayReadOrWriteMemory() && op_of(instruction) != Op::Guard &&
         isSafeToSpeculativelyExecute(instruction) &&
         all_of(instruction->operand_values(), [&](Value* operand) { return add_inputs(operand, body, slice); });
}

void forbid_unrolling(BranchInst& latch) {
  LLVMContext& context = latch.getContext();
  MDNode* no = MDNode::get(context, MDString::get(context, "llvm.loop.unroll.disable"));
  latch.setMetadata(LLVMContext::MD_loop, makePostTransformationMetadata(context, nullptr, {}, no));
}

class Rewriter {
 public:
  explicit Rewriter(BasicBlock& body) : body_(body), latch_(*cast<BranchInst>(body.getTerminator())) {}

  /// Finds what goes first: the loop's test, and the loads that no store can meet.
  bool plan() {
    if (!latch_.isConditional() || !add_inputs(latch_.getCondition(), body_, early_)) return false;
    const bool writes = any_of(body_, [](Instruction& instruction) { return instruction.mayWriteToMemory(); });
    for (Instruction& instruction : body_) {
      auto* load = dyn_cast<LoadInst>(&instruction);
      if (load == nullptr || !load->isSimple() || load->getPointerAddressSpace() != kBuffer ||
          (writes && !is_steady(*load)))
        continue;
      Slice larger = early_;
      if (!add_inputs(load->getPointerOperand(), body_, larger)) continue;
      early_ = std::move(larger);
      early_.insert(load);
      loads_.push_back(load);
    }
    return !loads_.empty() && loads_.size() <= kMaxLoads;
  }

  void rewrite(unsigned count) {
    const SmallVector<Instruction*> code(
        make_pointer_range(make_range(body_.getFirstNonPHIIt(), latch_.getIterator())));
    BasicBlock* exit = latch_.getSuccessor(goes_on_if_true() ? 1 : 0);
    // Those that the next trip or the exit takes.
    SmallSetVector<Value*, 8> results;
    for (PHINode& phi : concat<PHINode>(body_.phis(), exit->phis()))
      results.insert(phi.getIncomingValueForBlock(&body_));

    std::vector<Trip> trips(count);
    SmallVector<Value*> exists = start_trips(code, trips);
    BasicBlock* last = &body_;
    Trip merged;
    for (unsigned index = 1; index < count; ++index) {
      BasicBlock* own = BasicBlock::Create(body_.getContext(), "", body_.getParent(), exit);
      BasicBlock* after = BasicBlock::Create(body_.getContext(), "", body_.getParent(), exit);
      IRBuilder<>(last).CreateCondBr(exists[index], own, after);
      builder_.SetInsertPoint(own);
      copy(code, merged, trips[index], false);
      builder_.CreateBr(after);
      builder_.SetInsertPoint(after);
      for (Value* result : results) {
        PHINode* phi = builder_.CreatePHI(result->getType(), 2);
        phi->addIncoming(in(merged, result), last);
        phi->addIncoming(in(trips[index], result), own);
        merged[result] = phi;
      }
      last = after;
    }

    forbid_unrolling(*builder_.CreateCondBr(exists[count], &body_, exit));
    latch_.eraseFromParent();
    for (PHINode& phi : concat<PHINode>(body_.phis(), exit->phis())) {
      // The loop goes round only after the last trip.
      const Trip& source = early_.contains(&phi) ? trips.back() : merged;
      phi.setIncomingValueForBlock(&body_, in(source, phi.getIncomingValueForBlock(&body_)));
      phi.replaceIncomingBlockWith(&body_, last);
    }
  }

 private:
  static Value* in(const Trip& trip, Value* value) { return trip.lookup_or(value, value); }
  bool goes_on_if_true() const { return latch_.getSuccessor(0) == &body_; }

  /// Writes the early part of every trip. Gives whether each trip exists, and the one after them.
  SmallVector<Value*> start_trips(ArrayRef<Instruction*> code, MutableArrayRef<Trip> trips) {
    const auto* late = find_if(code, [&](Instruction* instruction) { return !early_.contains(instruction); });
    builder_.SetInsertPoint(late != code.end() ? *late : &latch_);
    for (Instruction* instruction : make_range(late, code.end())) {
      if (early_.contains(instruction)) instruction->moveBefore(builder_.GetInsertPoint());
    }
    SmallVector<Value*> exists{builder_.getTrue()};
    for (const auto [index, trip] : enumerate(trips)) {
      if (index != 0) {
        copy(code, trips[index - 1], trip, true);
        for (LoadInst* load : loads_) guard(*cast<LoadInst>(trip[load]), exists.back());
      }
      Value* test = in(trip, latch_.getCondition());
      Value* goes_on = goes_on_if_true() ? test : builder_.CreateNot(test);
      exists.push_back(index == 0 ? goes_on : builder_.CreateLogicalAnd(exists.back(), goes_on));
    }
    return exists;
  }

  static void guard(LoadInst& load, Value* exists) {
    IRBuilder<> builder(&load);
    load.setOperand(0, emit(builder, Op::Guard, {load.getPointerOperand(), exists, builder.getInt32(0)}));
  }

  /// Copies a trip's early part, or the rest.
  void copy(ArrayRef<Instruction*> code, const Trip& before, Trip& trip, bool early) {
    for (PHINode& phi : body_.phis()) {
      if (early_.contains(&phi) == early) trip[&phi] = in(before, phi.getIncomingValueForBlock(&body_));
    }
    for (Instruction* original : code) {
      if (early_.contains(original) != early) continue;
      Instruction* made = original->clone();
      for (Use& operand : made->operands()) operand.set(in(trip, operand));
      builder_.SetCurrentDebugLocation(original->getDebugLoc());
      trip[original] = builder_.Insert(made);
    }
  }

  BasicBlock& body_;
  BranchInst& latch_;
  IRBuilder<> builder_{body_.getContext()};
  Slice early_;
  SmallVector<LoadInst*> loads_;
};

}  // namespace

void ask_to_read_ahead(Loop& loop, unsigned trips) { addStringMetadataToLoop(&loop, kRequest, trips); }

void read_ahead(KernelForm& kernel) {
  const DominatorTree dominators(kernel.entry());
  LoopInfo loops(dominators);
  SmallVector<std::pair<BasicBlock*, unsigned>> bodies;
  for (Loop* loop : loops.getLoopsInPreorder()) {
    const std::optional<int> trips = getOptionalIntLoopAttribute(loop, kRequest);
    if (!trips || loop->getNumBlocks() != 1) continue;
    formLCSSA(*loop, dominators, &loops, nullptr);
    bodies.emplace_back(loop->getHeader(), *trips);
  }
  for (const auto& [body, trips] : bodies) {
    if (Rewriter rewriter(*body); rewriter.plan()) rewriter.rewrite(trips);
  }
}

}  // namespace lanewise::compiler
