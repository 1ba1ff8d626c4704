#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/prepare/access.hpp"
#include "compiler/targets/simd/prepare/prepare.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

/// How far the workgroups that follow are taken to be.
constexpr std::uint64_t kStreamDistance = 4096;
/// A loop with longer strides than this has few trips, so the next workgroups matter more than its next trips.
constexpr std::uint64_t kLongStride = 1 << 20;
constexpr std::uint64_t kTripsAhead = 8;
/// A trip of a loop with barriers is a whole workgroup's work.
constexpr std::uint64_t kRoundsAhead = 2;
constexpr std::size_t kMaxStreams = 32;
constexpr unsigned kMaxDepth = 10;

/// Roughly how an index changes from one trip of a loop to the next; null if it is not steady.
Value* stride_of(IRBuilderBase& builder, Value* value, const Loop& loop, unsigned depth = 0) {
  if (loop.isLoopInvariant(value)) return Constant::getNullValue(value->getType());
  if (depth++ == kMaxDepth) return nullptr;
  auto& operation = *cast<Instruction>(value);
  if (auto* counter = dyn_cast<PHINode>(value)) {
    Value* step = nullptr;
    const bool counts =
        counter->getParent() == loop.getHeader() && loop.getLoopLatch() != nullptr &&
        match(counter->getIncomingValueForBlock(loop.getLoopLatch()), m_c_Add(m_Specific(counter), m_Value(step)));
    return counts && loop.isLoopInvariant(step) ? step : nullptr;
  }
  if (isa<ZExtInst, SExtInst, TruncInst>(value)) {
    Value* narrow = stride_of(builder, operation.getOperand(0), loop, depth);
    return narrow != nullptr ? builder.CreateSExtOrTrunc(narrow, value->getType()) : nullptr;
  }
  if (!isa<OverflowingBinaryOperator>(value)) return nullptr;
  const auto opcode = cast<BinaryOperator>(operation).getOpcode();
  Value* left = operation.getOperand(0);
  Value* right = operation.getOperand(1);
  if (opcode == Instruction::Add || opcode == Instruction::Sub) {
    right = stride_of(builder, right, loop, depth);
  } else if (!loop.isLoopInvariant(right)) {
    if (opcode == Instruction::Shl || !loop.isLoopInvariant(left)) return nullptr;
    std::swap(left, right);
  }
  left = stride_of(builder, left, loop, depth);
  return left != nullptr && right != nullptr ? builder.CreateBinOp(opcode, left, right) : nullptr;
}

Value* distance_ahead(IRBuilderBase& builder, Value* address, const Loop* loop) {
  Value* stream = builder.getInt64(kStreamDistance);
  Value* stride = loop != nullptr ? stride_of(builder, address, *loop) : nullptr;
  if (stride == nullptr) return stream;
  const bool has_rounds = any_of(loop->blocks(), has_barrier);
  if (const auto* known = dyn_cast<ConstantInt>(stride);
      known != nullptr && !has_rounds && known->getValue().ult(kStreamDistance))
    return stream;
  Value* ahead = builder.CreateMul(stride, builder.getInt64(has_rounds ? kRoundsAhead : kTripsAhead));
  return builder.CreateSelect(builder.CreateICmpULT(stride, builder.getInt64(kLongStride)), ahead, stream);
}

/// An address as a sum of terms and a constant, with clamps and wrapping ignored.
struct Sketch {
  SmallVector<std::pair<Value*, std::int64_t>, 4> terms;
  std::uint64_t constant = 0;

  void add(Value* value, std::uint64_t factor, unsigned depth = 0) {
    Value* left = nullptr;
    Value* right = nullptr;
    const APInt* number = nullptr;
    const bool goes_on = depth++ < kMaxDepth && value->getType()->getScalarSizeInBits() <= 64;
    if (goes_on && match(value, m_APInt(number))) {
      constant += factor * number->getSExtValue();
    } else if (goes_on && match(value, m_Add(m_Value(left), m_Value(right)))) {
      add(left, factor, depth);
      add(right, factor, depth);
    } else if (goes_on && match(value, m_Mul(m_Value(left), m_APInt(number)))) {
      add(left, factor * number->getSExtValue(), depth);
    } else if (goes_on && isa<ZExtInst, SExtInst, MinMaxIntrinsic>(value)) {
      add(cast<User>(value)->getOperand(0), factor, depth);
    } else {
      terms.insert(upper_bound(terms, std::pair<Value*, std::int64_t>(value, factor)), {value, factor});
    }
  }

  bool is_near(const Sketch& other) const {
    return terms == other.terms && constant - other.constant + kCacheLine - 1 < 2 * kCacheLine - 1;
  }
};

}  // namespace

void add_prefetches(KernelForm& kernel) {
  const ValueSet own = derived_from_ids(kernel.entry());
  const DominatorTree dominators(kernel.entry());
  const LoopInfo loops(dominators);
  DenseMap<const Loop*, SmallVector<Sketch>> done;
  for (Instruction* instruction : all_of_kind<Instruction>(kernel.entry())) {
    const std::optional<Access> access = Access::of(*instruction);
    const Loop* loop = loops.getLoopFor(instruction->getParent());
    if (!access || access->is_local() || !own.contains(access->base)) continue;
    if (loop != nullptr && loop->isLoopInvariant(access->base)) continue;
    Sketch sketch{.constant = static_cast<std::uint64_t>(access->offset)};
    sketch.add(access->base, 1);
    SmallVector<Sketch>& earlier = done[loop];
    if (earlier.size() == kMaxStreams || any_of(earlier, [&](const Sketch& other) { return sketch.is_near(other); }))
      continue;
    earlier.push_back(sketch);

    IRBuilder<> builder(instruction);
    Value* ahead = pointer_to(builder, builder.CreateAdd(access->base, distance_ahead(builder, access->base, loop)),
                              access->offset);
    constexpr std::uint32_t kRead = 0, kKeep = 3, kData = 1;
    builder.CreateIntrinsic(Intrinsic::prefetch, {ahead->getType()},
                            {ahead, builder.getInt32(kRead), builder.getInt32(kKeep), builder.getInt32(kData)});
  }
  remove_dead_code(kernel.entry());
}

}  // namespace lanewise::compiler::simd
