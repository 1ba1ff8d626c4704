#include "compiler/targets/simd/prepare/steady_math.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

#include "compiler/passes/cut_barriers.hpp"
#include "compiler/passes/guards.hpp"
#include "compiler/passes/llvm_passes.hpp"
#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/prepare/prepare.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

using IsLong = function_ref<bool(const Instruction*)>;

/// The most math calls, and instructions, in a loop that is unrolled for their sake.
constexpr unsigned kMaxCalls = 24;
constexpr unsigned kMaxSize = 800;
/// Room for any value: four doubles.
constexpr unsigned kSlotBytes = 32;

bool is_steady_by_itself(const Instruction& value) {
  if (const std::optional<Op> op = op_of(&value)) return op == Op::Argument && !value.getType()->isPointerTy();
  return math_of(&value) || (!value.mayReadOrWriteMemory() && !value.getType()->isPointerTy() &&
                             value.getType()->isSingleValueType() && isSafeToSpeculativelyExecute(&value));
}

/// The math calls that depend only on arguments and loop counters.
SmallVector<Instruction*> likely_calls(Function& entry, IsLong is_long) {
  SmallVector<Value*> sources;
  for (Instruction& value : instructions(entry)) {
    if (value.mayReadOrWriteMemory() || (op_of(&value) && op_of(&value) != Op::Argument)) sources.push_back(&value);
  }
  const ValueSet moving = derived_from(std::move(sources));
  return to_vector(make_filter_range(make_pointer_range(instructions(entry)),
                                     [&](Instruction* call) { return is_long(call) && !moving.contains(call); }));
}

/// Makes constants of the counters of short loops, where such calls depend on them.
void unroll_round_calls(Function& entry, IsLong is_long) {
  pin_reported_loads(entry);
  LlvmPasses passes(entry, nullptr);
  passes.run("sroa<preserve-cfg>,early-cse,simplifycfg,loop(loop-rotate),loop-simplify,lcssa");
  SmallSetVector<Loop*, 4> loops;
  for (Instruction* call : likely_calls(entry, is_long)) {
    Loop* loop = passes.get<LoopAnalysis>().getLoopFor(call->getParent());
    if (loop != nullptr && loop->isInnermost() && loop->isLoopSimplifyForm() && loop->isSafeToClone())
      loops.insert(loop);
  }
  for (Loop* loop : loops) {
    const std::uint64_t trips = passes.get<ScalarEvolutionAnalysis>().getSmallConstantTripCount(loop);
    std::uint64_t calls = 0;
    std::uint64_t size = 0;
    for (BasicBlock* block : loop->blocks()) {
      calls += count_if(make_pointer_range(*block), is_long);
      size += block->size();
    }
    if (trips != 0 && trips * calls <= kMaxCalls && trips * size <= kMaxSize) unroll_loop(passes, *loop, trips, false);
  }
  passes.invalidate();
  passes.run("instsimplify,early-cse");
}

struct Steady {
  /// All that depends on the arguments alone, in an order in which it can run.
  SmallSetVector<Instruction*, 32> all;
  /// Those that rest on a math call, and that other code uses.
  SmallVector<Instruction*> results;
};

Steady find_steady(Function& entry, IsLong is_long) {
  Steady steady;
  SmallSetVector<Value*, 32> costly;
  const auto is_known = [&](Value* value) {
    return isa<Instruction>(value) ? steady.all.contains(cast<Instruction>(value)) : !isa<UndefValue>(value);
  };
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&entry)) {
    for (Instruction& value : *block) {
      if (value.getType()->isVoidTy() || !is_steady_by_itself(value) || !all_of(value.operands(), is_known)) continue;
      steady.all.insert(&value);
      // The optimizer folds a call on constants.
      const bool is_work = is_long(&value) && !all_of(value.operands(), IsaPred<Constant>);
      if (is_work || any_of(value.operands(), [&](Value* operand) { return costly.contains(operand); }))
        costly.insert(&value);
    }
  }
  for (Value* value : costly) {
    if (!all_of(value->users(), is_known)) steady.results.push_back(cast<Instruction>(value));
  }
  return steady;
}

/// Flags are kept as words.
llvm::Type* stored_type(llvm::Type* type) { return type->isIntOrIntVectorTy(1) ? type->getWithNewBitWidth(32) : type; }

void move_to_start(KernelForm& kernel, const Steady& steady) {
  IRBuilder<> builder(&*kernel.entry().front().getFirstNonPHIOrDbgOrAlloca());
  auto* type = ArrayType::get(builder.getInt8Ty(), (steady.results.size() + 1) * kSlotBytes);
  auto* kept = new GlobalVariable(*kernel.module, type, false, GlobalValue::InternalLinkage, UndefValue::get(type),
                                  kSteadyResults, nullptr, GlobalValue::NotThreadLocal, kWorkgroup);
  kept->setAlignment(Align(kSlotBytes));
  const auto slot = [&](std::size_t index) {
    return builder.CreatePtrAdd(kept, builder.getInt64((index + 1) * kSlotBytes));
  };
  Value* is_first = builder.CreateIsNull(builder.CreateLoad(builder.getInt32Ty(), kept));
  const std::vector<AllocaInst*> variables = all_of_kind<AllocaInst>(kernel.entry());
  Instruction* work = SplitBlockAndInsertIfThen(is_first, builder.GetInsertPoint(), false,
                                                MDBuilder(*kernel.context).createUnlikelyBranchWeights());
  for (AllocaInst* variable : variables) variable->moveBefore(kernel.entry().front().begin());

  builder.SetInsertPoint(work);
  ValueToValueMapTy copies;
  for (Instruction* value : steady.all) {
    Instruction* copy = builder.Insert(value->clone());
    copy->dropPoisonGeneratingAnnotations();
    copy->setDebugLoc(value->getDebugLoc());
    RemapInstruction(copy, copies, RF_NoModuleLevelChanges);
    copies[value] = copy;
  }
  for (const auto [index, result] : enumerate(steady.results))
    builder.CreateStore(builder.CreateZExt(copies[result], stored_type(result->getType())), slot(index));
  builder.CreateStore(builder.getInt32(1), kept);

  builder.SetInsertPoint(work->getSuccessor(0)->begin());
  for (const auto [index, result] : enumerate(steady.results)) {
    llvm::Type* own = result->getType();
    result->replaceAllUsesWith(builder.CreateTrunc(builder.CreateLoad(stored_type(own), slot(index)), own));
  }
  remove_dead_code(kernel.entry());
}

}  // namespace

void keep_steady_math(KernelForm& kernel, function_ref<bool(Math, llvm::Type*)> is_native) {
  const auto is_long = [&](const Instruction* call) {
    const std::optional<Math> function = math_of(call);
    return function && !is_native(*function, call->getType());
  };
  if (likely_calls(kernel.entry(), is_long).empty()) return;
  unroll_round_calls(kernel.entry(), is_long);
  const Steady steady = find_steady(kernel.entry(), is_long);
  if (!steady.results.empty()) move_to_start(kernel, steady);
}

}  // namespace lanewise::compiler::simd
