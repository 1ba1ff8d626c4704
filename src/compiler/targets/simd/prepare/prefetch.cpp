#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/prepare/access.hpp"
#include "compiler/targets/simd/prepare/prepare.hpp"
#include "compiler/targets/simd/prepare/strides.hpp"
#include "compiler/targets/simd/prepare/tallies.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

/// How far the workgroups that follow are taken to be.
constexpr std::uint64_t kStreamDistance = 4096;
/// Two rows must fit in the cache.
constexpr std::uint64_t kLongestRow = 128 << 10;
/// A loop with longer strides than this has few trips, so the next workgroups matter more than its next trips.
constexpr std::uint64_t kLongStride = 1 << 20;
constexpr std::uint64_t kTripsAhead = 8;
/// A trip of a loop with barriers is a whole workgroup's work.
constexpr std::uint64_t kRoundsAhead = 2;
constexpr std::size_t kMaxStreams = 32;

/// Where each workgroup has a row, that is a whole number of rows: it may use only a part of each, or read it twice.
Value* stream_distance(IRBuilderBase& builder, Value* address) {
  Value* least = builder.getInt64(kStreamDistance);
  const auto is_group = [](Value* id) {
    return op_of(id) == Op::GroupId && constant_operand(*cast<CallInst>(id), 0) == 0;
  };
  for (const auto& [term, factor] : Linear::sketch(address).terms) {
    auto* product = dyn_cast<MulOperator>(term);
    Value* count = is_group(term) ? builder.getInt64(1) : nullptr;
    for (unsigned side = 0; product != nullptr && side < 2; ++side) {
      if (is_group(product->getOperand(side))) count = product->getOperand(1 - side);
    }
    if (count == nullptr) continue;
    Value* row = builder.CreateMul(builder.CreateZExt(count, least->getType()), builder.getInt64(factor));
    Value* fits = builder.CreateICmpULT(builder.CreateSub(row, builder.getInt64(1)), builder.getInt64(kLongestRow));
    Value* zeros = builder.CreateBinaryIntrinsic(Intrinsic::ctlz, row, builder.getFalse());
    Value* doublings =
        builder.CreateBinaryIntrinsic(Intrinsic::usub_sat, zeros, builder.getInt64(std::countl_zero(kStreamDistance)));
    return builder.CreateSelect(fits, builder.CreateShl(row, doublings), least);
  }
  return least;
}

Value* distance_ahead(IRBuilderBase& builder, Value* address, const Loop* loop) {
  Value* stream = stream_distance(builder, address);
  Value* stride = loop != nullptr ? stride_of(builder, address, *loop) : nullptr;
  if (stride == nullptr) return stream;
  const bool has_rounds = any_of(loop->blocks(), has_barrier);
  if (const auto* known = dyn_cast<ConstantInt>(stride);
      known != nullptr && !has_rounds && known->getValue().ult(kStreamDistance))
    return stream;
  Value* ahead = builder.CreateMul(stride, builder.getInt64(has_rounds ? kRoundsAhead : kTripsAhead));
  return builder.CreateSelect(builder.CreateICmpULT(stride, builder.getInt64(kLongStride)), ahead, stream);
}

bool is_near(const Linear& a, const Linear& b) {
  return a.terms == b.terms && a.constant - b.constant + kCacheLine - 1 < 2 * kCacheLine - 1;
}

}  // namespace

void add_prefetches(KernelForm& kernel) {
  const ValueSet own = derived_from_ids(kernel.entry());
  const DominatorTree dominators(kernel.entry());
  const LoopInfo loops(dominators);
  DenseMap<const Loop*, SmallVector<Linear>> done;
  for (Instruction* instruction : all_of_kind<Instruction>(kernel.entry())) {
    const std::optional<Access> access = Access::of(*instruction);
    const Loop* loop = loops.getLoopFor(instruction->getParent());
    if (!access || access->is_local() || is_tallied(*instruction) || !own.contains(access->base)) continue;
    if (loop != nullptr && loop->isLoopInvariant(access->base)) continue;
    Linear sketch = Linear::sketch(access->base);
    sketch.constant += static_cast<std::uint64_t>(access->offset);
    SmallVector<Linear>& earlier = done[loop];
    if (earlier.size() == kMaxStreams || any_of(earlier, [&](const Linear& other) { return is_near(sketch, other); }))
      continue;
    earlier.push_back(sketch);

    IRBuilder<> builder(instruction);
    Value* ahead = pointer_to(builder, builder.CreateAdd(access->base, distance_ahead(builder, access->base, loop)),
                              access->offset);
    emit_prefetch(builder, ahead);
  }
  remove_dead_code(kernel.entry());
}

}  // namespace lanewise::compiler::simd
