#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/targets/simd/lanes/memory.hpp"
#include "compiler/targets/simd/lanes/subgroup.hpp"
#include "compiler/targets/simd/prepare/tallies.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

/// One lane's atomic, and the old value. One thread runs a whole workgroup, so scratch memory needs no lock.
Value* update_one(IRBuilderBase& builder, const Access& access, Value* pointer, ArrayRef<Value*> operands) {
  constexpr AtomicOrdering kOrder = AtomicOrdering::Monotonic;
  const Align alignment(access.bytes());
  const auto* update = dyn_cast<AtomicRMWInst>(access.instruction);
  if (!access.is_local()) {
    if (update != nullptr)
      return builder.CreateAtomicRMW(update->getOperation(), pointer, operands[0], alignment, kOrder);
    return builder.CreateExtractValue(
        builder.CreateAtomicCmpXchg(pointer, operands[0], operands[1], alignment, kOrder, kOrder), 0);
  }
  Value* old = builder.CreateAlignedLoad(access.type, pointer, alignment);
  Value* updated = update != nullptr ? buildAtomicRMWValue(update->getOperation(), builder, old, operands[0])
                                     : builder.CreateSelect(builder.CreateICmpEQ(old, operands[0]), operands[1], old);
  builder.CreateAlignedStore(updated, pointer, alignment);
  return old;
}

/// All lanes update one place, so one update does for them.
Value* update_together(Gang& gang, Values& values, const Access& access, Reduction reduction) {
  IRBuilderBase& builder = gang.builder;
  auto& update = cast<AtomicRMWInst>(*access.instruction);
  Value* operand = values.vector(update.getValOperand());
  Value* zero = Constant::getNullValue(operand->getType());
  const auto usual = [&] {
    Value* pointer = pointer_at(gang, values.lane(access.base, 0), access.offset);
    Value* old = update_one(builder, access, pointer, {reduce_lanes(gang, reduction, operand, gang.mask)});
    if (update.use_empty()) return ValueList{zero};
    Value* earlier = scan_lanes(gang, reduction, operand, gang.mask, false);
    return ValueList{buildAtomicRMWValue(update.getOperation(), builder, gang.splat(old), earlier)};
  };
  const auto failed = [&] {
    if (access.site != 0) gang.note_fault(gang.mask, access.site);
    return ValueList{zero};
  };
  return gang.choose(values.lane(access.ok, 0), usual, failed)[0];
}

}  // namespace

void write_atomic(Gang& gang, Values& values, const Access& access) {
  Instruction& atomic = *access.instruction;
  const auto* update = dyn_cast<AtomicRMWInst>(&atomic);
  const std::optional<Reduction> reduction = update != nullptr ? reduction_of(*update) : std::nullopt;
  if (reduction && values.shapes().is_uniform(access.base) && values.shapes().is_uniform(access.ok))
    return values.set(&atomic, update_together(gang, values, access, *reduction));

  Value* lanes = checked_lanes(gang, values, access);
  const Scattered places(gang, values, access);
  ValueList operands{places.indices};
  for (Value* operand : drop_begin(atomic.operands())) operands.push_back(values.narrowest(operand));
  if (reduction && atomic.use_empty() && !access.is_local() && access.type->isIntegerTy()) {
    // A locked instruction costs far more than the test that finds it would change nothing.
    lanes = gang.both(
        lanes, gang.splat(gang.builder.CreateICmpNE(operands[1], identity_of(*reduction, operands[1]->getType()))));
  }
  Value* old = gang.for_each_lane(
      lanes, operands, atomic.use_empty() ? nullptr : access.type,
      [&](ArrayRef<Value*> scalars) {
        return update_one(gang.builder, access, places.pointer(gang.builder, scalars[0]), scalars.drop_front());
      },
      access.is_local() ? Gang::Unroll::Yes : Gang::Unroll::No);
  if (old != nullptr) values.set(&atomic, old);
}

}  // namespace lanewise::compiler::simd
