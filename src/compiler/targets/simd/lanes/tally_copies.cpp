#include "compiler/targets/simd/lanes/tally_copies.hpp"

#include "compiler/targets/simd/lanes/memory.hpp"
#include "core/abi.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

unsigned element_bytes(const Tally& tally) { return tally.identity->getType()->getScalarSizeInBits() / 8; }

/// Runs `body(offset)` for each vector of the copy that the buffer's elements reach, if the copy is in use.
void for_each_vector(Gang& gang, const Tally& tally, function_ref<void(Value*)> body) {
  IRBuilderBase& builder = gang.builder;
  Value* bytes = emit_at(builder, Op::Argument, tally.slot + offsetof(abi::BufferSlot, size), builder.getInt64Ty());
  gang.when(builder.CreateICmpULE(bytes, builder.getInt64(kMaxTallyBytes)), [&] {
    gang.count_to(builder.CreateTrunc(bytes, builder.getInt32Ty()), gang.width * element_bytes(tally), body);
  });
}

}  // namespace

void clear_tally(Gang& gang, const Scratch& scratch, const Tally& tally) {
  for_each_vector(gang, tally, [&](Value* offset) {
    gang.builder.CreateAlignedStore(gang.splat(tally.identity), pointer_at(gang, offset, scratch.place_of(tally.copy)),
                                    Align(1));
  });
}

void merge_tally(Gang& gang, const Scratch& scratch, const Tally& tally) {
  IRBuilderBase& builder = gang.builder;
  llvm::Type* type = tally.identity->getType();
  const unsigned bytes = element_bytes(tally);
  Value* buffer = emit_at(builder, Op::Argument, tally.slot, builder.getInt64Ty());
  for_each_vector(gang, tally, [&](Value* offset) {
    Value* totals = builder.CreateAlignedLoad(gang.vector_of(type),
                                              pointer_at(gang, offset, scratch.place_of(tally.copy)), Align(1));
    llvm::Type* bits = gang.vector_of(builder.getIntNTy(8 * bytes));
    Value* touched = builder.CreateICmpNE(builder.CreateBitCast(totals, bits),
                                          builder.CreateBitCast(gang.splat(tally.identity), bits));
    Value* start = pointer_at(gang, builder.CreateAdd(buffer, builder.CreateZExt(offset, buffer->getType())), 0);
    gang.for_each_lane(touched, {Gang::kLaneNumber, totals}, nullptr, [&](ArrayRef<Value*> scalars) {
      return builder.CreateAtomicRMW(tally.operation, builder.CreateGEP(type, start, scalars[0]), scalars[1],
                                     Align(bytes), AtomicOrdering::Monotonic);
    });
  });
}

}  // namespace lanewise::compiler::simd
