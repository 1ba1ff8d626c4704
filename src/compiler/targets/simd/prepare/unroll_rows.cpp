#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

#include <bit>

#include "compiler/passes/llvm_passes.hpp"
#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/prepare/prepare.hpp"
#include "compiler/targets/simd/prepare/strides.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

/// The most instructions in an unrolled body.
constexpr unsigned kMaxSize = 480;
constexpr unsigned kMinTrips = 4;
constexpr unsigned kMaxTrips = 16;

/// Whether the index moves with the local id by ones, so that the lanes already make a vector.
bool is_coalesced(Value* index, std::uint64_t bytes) {
  return any_of(Linear::sketch(index).terms, [&](const Linear::Term& term) {
    Value* id = term.first;
    match(id, m_CombineOr(m_URem(m_Value(id), m_Value()), m_And(m_Value(id), m_Value())));
    return counts_lanes(id) && term.second == bytes;
  });
}

/// The size of the elements, if the access walks along a row of the invocation's own; otherwise 0.
std::uint64_t row_element_bytes(Instruction& access, const Loop& loop, const ValueSet& own) {
  if (!isa<LoadInst, StoreInst>(access) || getLoadStoreAddressSpace(&access) == kPrivate || access.isVolatile())
    return 0;
  const std::uint64_t bytes = getLoadStoreType(&access)->getScalarSizeInBits() / 8;
  Value* pointer = getLoadStorePointerOperand(&access);
  if (const CallInst* guard = as_op(pointer, Op::Guard)) pointer = guard->getArgOperand(0);
  IRBuilder<> builder(&access);
  bool walks = false;
  bool differs = false;
  for (Value* index = nullptr; match(pointer, m_PtrAdd(m_Value(pointer), m_Value(index)));) {
    if (is_coalesced(index, bytes)) return 0;
    const auto* stride = dyn_cast_or_null<ConstantInt>(stride_of(builder, index, loop));
    walks |= stride != nullptr && stride->equalsInt(bytes);
    differs |= own.contains(index);
  }
  return walks && differs ? bytes : 0;
}

/// How many trips should become one.
unsigned trips_for(const Loop& loop, const ValueSet& own, unsigned registers) {
  // Where the sums already fill the registers, the rows would only be spilled.
  if (loop.getNumBlocks() != 1 || range_size(loop.getHeader()->phis()) > registers) return 1;
  const SmallVector<Instruction*> body(make_pointer_range(*loop.getHeader()));
  std::uint64_t trips = 1;
  for (Instruction* value : body) {
    if (isa<CallInst>(value) && cast<CallInst>(value)->isConvergent()) return 1;
    if (const std::uint64_t bytes = row_element_bytes(*value, loop, own)) trips = std::max(trips, kCacheLine / bytes);
  }
  return std::bit_floor(std::min<std::uint64_t>({trips, kMaxTrips, kMaxSize / body.size()}));
}

}  // namespace

void unroll_loop(LlvmPasses& passes, Loop& loop, unsigned count, bool with_remainder) {
  const UnrollLoopOptions options{
      .Count = count, .Runtime = with_remainder, .AllowExpensiveTripCount = true, .SCEVExpansionBudget = 4};
  UnrollLoop(&loop, options, &passes.get<LoopAnalysis>(), &passes.get<ScalarEvolutionAnalysis>(),
             &passes.get<DominatorTreeAnalysis>(), &passes.get<AssumptionAnalysis>(), &passes.get<TargetIRAnalysis>(),
             &passes.get<OptimizationRemarkEmitterAnalysis>(), true);
}

void unroll_rows(KernelForm& kernel, unsigned registers) {
  const ValueSet own = derived_from_ids(kernel.entry());
  SmallVector<std::pair<BasicBlock*, unsigned>> chosen;
  const DominatorTree dominators(kernel.entry());
  const LoopInfo loops(dominators);
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    if (const unsigned trips = trips_for(*loop, own, registers); trips >= kMinTrips)
      chosen.emplace_back(loop->getHeader(), trips);
  }
  remove_dead_code(kernel.entry());
  if (chosen.empty()) return;

  LlvmPasses passes(kernel.entry(), nullptr);
  passes.run("loop-simplify,lcssa");
  for (const auto& [header, trips] : chosen)
    unroll_loop(passes, *passes.get<LoopAnalysis>().getLoopFor(header), trips, true);
  simplify_operations(kernel);
}

}  // namespace lanewise::compiler::simd
