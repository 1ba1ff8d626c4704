// LLVM's own unroller counts each guard as a call and gives up early, so the choice is made here.
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

#include <bit>

#include "compiler/passes/early_loads.hpp"
#include "compiler/passes/llvm_passes.hpp"
#include "compiler/passes/loop_plans.hpp"
#include "compiler/passes/loops.hpp"
#include "compiler/passes/read_ahead.hpp"
#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

/// How far a loop may grow when that moves a private array into registers, or when its source asks.
constexpr std::uint64_t kEagerSize = 6000;
constexpr std::uint64_t kMaxFunctionSize = 40000;
/// A larger array would not fit in registers anyway.
constexpr std::uint64_t kMaxRegisterArrayBytes = 2048;
constexpr std::uint64_t kPartialSize = 240;
/// Each takes time in proportion to the whole function.
constexpr unsigned kMaxPartialLoops = 200;
constexpr unsigned kTripsAhead = 4;

/// Counts what is likely to be left once the loop's indices are constants.
std::uint64_t size_of(const Loop& loop) {
  std::uint64_t size = 0;
  for (BasicBlock* block : loop.blocks()) {
    size += count_if(*block, [](Instruction& instruction) {
      return !isa<PHINode, GetElementPtrInst, ZExtInst, SExtInst, BitCastInst, ExtractElementInst, InsertElementInst>(
                 instruction) &&
             op_of(&instruction) != Op::Guard;
    });
  }
  return size;
}

/// As the inner loop of a tiled matrix product is. Unrolled, it gets wide loads.
bool is_mostly_products(const Loop& loop) {
  using namespace PatternMatch;
  std::uint64_t fused = 0;
  for (BasicBlock* block : loop.blocks()) {
    fused += count_if(*block, [](Instruction& sum) {
      return match(&sum, m_c_FAdd(m_OneUse(m_FMul(m_Value(), m_Value())), m_Value()));
    });
  }
  constexpr std::uint64_t kLeastTile = 32;
  return fused >= kLeastTile && 4 * fused >= size_of(loop);
}

bool indexes_private_array(Loop& loop, ScalarEvolution& evolution) {
  for (BasicBlock* block : loop.blocks()) {
    for (Instruction& instruction : *block) {
      auto* step = dyn_cast<GetElementPtrInst>(&instruction);
      auto* variable = step != nullptr ? dyn_cast<AllocaInst>(base_of(step)) : nullptr;
      if (variable == nullptr || *variable->getAllocationSize(step->getDataLayout()) > kMaxRegisterArrayBytes) continue;
      const SCEV* address = evolution.getSCEV(step);
      const bool follows_loop = !evolution.isLoopInvariant(address, &loop);
      const bool follows_data = SCEVExprContains(address, [&](const SCEV* part) {
        auto* unknown = dyn_cast<SCEVUnknown>(part);
        return unknown != nullptr && isa<LoadInst, CallInst>(unknown->getValue());
      });
      if (follows_loop && !follows_data) return true;
    }
  }
  return false;
}

bool is_forbidden(const Loop& loop) {
  return hasUnrollTransformation(&loop) == TM_SuppressedByUser || !loop.isLoopSimplifyForm() || !loop.isSafeToClone();
}

bool unroll(LlvmPasses& passes, Loop& loop, unsigned count, Loop** remainder = nullptr, bool at_any_cost = false) {
  const UnrollLoopOptions options{.Count = count,
                                  .Force = false,
                                  .Runtime = remainder != nullptr,
                                  .AllowExpensiveTripCount = at_any_cost,
                                  .UnrollRemainder = false,
                                  .ForgetAllSCEV = false,
                                  .SCEVExpansionBudget = 4};
  return UnrollLoop(&loop, options, &passes.get<LoopAnalysis>(), &passes.get<ScalarEvolutionAnalysis>(),
                    &passes.get<DominatorTreeAnalysis>(), &passes.get<AssumptionAnalysis>(),
                    &passes.get<TargetIRAnalysis>(), &passes.get<OptimizationRemarkEmitterAnalysis>(), true,
                    remainder) != LoopUnrollResult::Unmodified;
}

/// Inner loops come first. Unrolling a loop deletes only that loop, so the rest of the list stays valid.
SmallVector<Loop*> loops_inside_out(LlvmPasses& passes) {
  passes.run("loop-simplify,lcssa");
  return SmallVector<Loop*>(reverse(passes.get<LoopAnalysis>().getLoopsInPreorder()));
}

/// The trip count that some exit bounds the loop to, or 0.
unsigned constant_trips(const Loop& loop, ScalarEvolution& evolution) {
  if (const unsigned trips = evolution.getSmallConstantTripCount(&loop)) return trips;
  const BasicBlock* latch = loop.getLoopLatch();
  return loop.isLoopExiting(latch) ? evolution.getSmallConstantTripCount(&loop, latch) : 0;
}

/// Gives the loop that is left to make single trips, if any: the remainder, or the same one if its trips are not known.
Loop* unroll_by_trips(LlvmPasses& passes, Loop& loop, unsigned count, bool strided) {
  ScalarEvolution& evolution = passes.get<ScalarEvolutionAnalysis>();
  const SCEV* trips = evolution.getBackedgeTakenCount(&loop);
  if (loop.getExitingBlock() != loop.getLoopLatch() || isa<SCEVCouldNotCompute>(trips)) return &loop;
  if (evolution.getSmallConstantTripMultiple(&loop) % count == 0) return unroll(passes, loop, count) ? nullptr : &loop;
  // LLVM finds even a shift and a maximum too dear.
  const bool is_cheap = strided && !SCEVExprContains(trips, [](const SCEV* part) {
                          return isa<SCEVUDivExpr>(part) && !isa<SCEVConstant>(cast<SCEVUDivExpr>(part)->getRHS());
                        });
  Loop* remainder = nullptr;
  return !meets_others(loop) && unroll(passes, loop, count, &remainder, is_cheap) ? remainder : &loop;
}

/// `asked` says that the count is the source's own.
void overlap_trips(LlvmPasses& passes, Loop& loop, unsigned count, bool asked) {
  if (any_of(instructions_of(loop), [](Instruction* each) { return reads_buffer(*each); }))
    passes.function().addFnAttr(kCopiedLoads);
  const LoopPlan plan = plan_of(loop, passes.get<DominatorTreeAnalysis>());
  const bool reads_ahead = plan != LoopPlan::Unroll;
  Loop* left = &loop;
  if (plan != LoopPlan::ReadAhead || asked)
    left = unroll_by_trips(passes, loop, count, reads_ahead && is_strided(loop));
  if (left != nullptr && reads_ahead) {
    ask_to_read_ahead(*left, asked && left == &loop ? count : std::min(count, kTripsAhead));
  } else if (left == &loop && asked) {
    // Each copy keeps its exits.
    unroll(passes, loop, count);
  }
}

}  // namespace

bool unroll_fully(LlvmPasses& passes, const Tuning& tuning) {
  bool changed = false;
  std::uint64_t function_size = passes.function().getInstructionCount();
  for (Loop* loop : loops_inside_out(passes)) {
    if (is_forbidden(*loop)) continue;
    ScalarEvolution& evolution = passes.get<ScalarEvolutionAnalysis>();
    const unsigned trips = constant_trips(*loop, evolution);
    const std::uint64_t size = trips * size_of(*loop);
    const std::optional<int> count = getOptionalIntLoopAttribute(loop, "llvm.loop.unroll.count");
    if (trips == 0 || function_size + size > kMaxFunctionSize || (count && static_cast<unsigned>(*count) < trips))
      continue;
    const auto is_eager = [&] {
      return hasUnrollTransformation(loop) == TM_ForcedByUser || indexes_private_array(*loop, evolution) ||
             (tuning.unrolls_products && loop->isInnermost() && is_mostly_products(*loop));
    };
    const bool fits =
        (size <= tuning.unroll_size && (loop->isInnermost() || trips == 1)) || (size <= kEagerSize && is_eager());
    if (fits && unroll(passes, *loop, trips)) {
      function_size += size;
      changed = true;
    }
  }
  if (changed) passes.invalidate();
  return changed;
}

void unroll_partly(LlvmPasses& passes, const Tuning& tuning) {
  if (tuning.runtime_unroll == 0) return;
  unsigned unrolled = 0;
  for (Loop* loop : loops_inside_out(passes)) {
    if (is_forbidden(*loop) || !loop->isInnermost()) continue;
    const std::uint64_t size = std::max<std::uint64_t>(size_of(*loop), 1);
    const std::optional<int> asked = getOptionalIntLoopAttribute(loop, "llvm.loop.unroll.count");
    const auto count = static_cast<unsigned>(
        std::bit_floor(asked ? std::min<std::uint64_t>(*asked, kEagerSize / size)
                             : std::min<std::uint64_t>(tuning.runtime_unroll, kPartialSize / size)));
    if (count < 2) continue;
    if (++unrolled > kMaxPartialLoops) break;
    overlap_trips(passes, *loop, count, asked.has_value());
  }
  passes.invalidate();
}

}  // namespace lanewise::compiler
