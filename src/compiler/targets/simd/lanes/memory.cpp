#include "compiler/targets/simd/lanes/memory.hpp"

#include <llvm/IR/PatternMatch.h>

#include "compiler/targets/simd/lanes/blocks.hpp"

namespace lanewise::compiler::simd {

using namespace llvm;
using namespace llvm::PatternMatch;

namespace {

/// Of several lanes that store to one place, the last wins.
Value* last_active(Gang& gang, Value* value) {
  if (!value->getType()->isVectorTy()) return value;
  IRBuilderBase& builder = gang.builder;
  Value* set = builder.CreateZExt(gang.bits(gang.mask), builder.getInt32Ty());
  Value* lane = builder.CreateXor(builder.CreateBinaryIntrinsic(Intrinsic::ctlz, set, builder.getTrue()), 31);
  return builder.CreateExtractElement(value, lane);
}

void write_uniform(Gang& gang, Values& values, const Access& access) {
  IRBuilderBase& builder = gang.builder;
  Value* pointer = pointer_at(gang, values.lane(access.base, 0), access.offset);
  const auto usual = [&] {
    if (access.is_load())
      return ValueList{builder.CreateAlignedLoad(access.type, pointer, Align(1), access.is_volatile())};
    Value* stored = last_active(gang, values.narrowest(access.instruction->getOperand(0)));
    builder.CreateAlignedStore(stored, pointer, Align(1), access.is_volatile());
    return ValueList();
  };
  const auto failed = [&] {
    if (access.site != 0) gang.note_fault(gang.mask, access.site);
    return access.is_load() ? ValueList{Constant::getNullValue(access.type)} : ValueList();
  };
  const ValueList results = gang.choose(values.lane(access.ok, 0), usual, failed);
  if (access.is_load()) values.set(access.instruction, results[0]);
}

ValueList write_each_lane(Gang& gang, Values& values, const Bundle& bundle) {
  ValueList results;
  for (const Access& access : bundle) {
    Value* lanes = checked_lanes(gang, values, access);
    access.is_load() ? results.push_back(gather(gang, values, access, lanes)) : scatter(gang, values, access, lanes);
  }
  return results;
}

/// The lanes are where they should be, but some are out of range, as at the edge of a tile.
ValueList write_passing_lanes(Gang& gang, Values& values, const Access& access, const Blocks& blocks) {
  Value* lanes = checked_lanes(gang, values, access);
  Value* zero = Constant::getNullValue(gang.vector_of(access.type));
  const auto some = [&] {
    const ValueList results = blocks.write(lanes);
    return access.is_load() ? ValueList{gang.builder.CreateSelect(lanes, results[0], zero)} : ValueList();
  };
  return gang.choose(gang.any(lanes), some, [&] { return access.is_load() ? ValueList{zero} : ValueList(); });
}

ValueList write_varying(Gang& gang, Values& values, const Bundle& bundle) {
  const std::optional<Blocks> blocks = Blocks::plan(gang, values, bundle);
  if (!blocks) return write_each_lane(gang, values, bundle);

  Value* base = bundle[0].base;
  Value* fits = values.shape_holds(base);
  for (const auto [index, access] : enumerate(bundle)) {
    if (index == 0 || access.ok != bundle[index - 1].ok)
      fits = gang.both(fits, values.holds_in(gang.mask, access.ok, true));
  }
  if (!blocks->can_mask()) fits = gang.both(fits, gang.all(gang.mask));
  const auto usual = [&] { return blocks->write(blocks->can_mask() ? gang.mask : gang.all_lanes()); };
  const auto rare = [&] {
    const bool keeps_shape = values.shapes()[base].exact && blocks->can_mask() && bundle.size() == 1;
    return keeps_shape ? write_passing_lanes(gang, values, bundle[0], *blocks) : write_each_lane(gang, values, bundle);
  };
  return gang.choose(fits, usual, rare);
}

}  // namespace

Value* pointer_at(Gang& gang, Value* base, std::int64_t offset) {
  IRBuilderBase& builder = gang.builder;
  Value* pointer = base->getType()->isIntegerTy(32) ? builder.CreatePtrAdd(gang.scratch(), base)
                                                    : builder.CreateIntToPtr(base, builder.getPtrTy());
  return offset == 0 ? pointer : builder.CreatePtrAdd(pointer, builder.getInt64(offset));
}

Value* checked_lanes(Gang& gang, Values& values, const Access& access) {
  Value* ok = values.vector(access.ok);
  if (access.site != 0) {
    Value* failed = gang.both(gang.mask, gang.builder.CreateNot(ok));
    const auto report = [&] { gang.note_fault(failed, access.site); };
    gang.is_cold() ? report() : gang.rarely(gang.any(failed), report);
  }
  return gang.both(gang.mask, ok);
}

void write_bundle(Gang& gang, Values& values, const Bundle& bundle) {
  const Access& first = bundle[0];
  if (values.shapes().is_uniform(first.base) && values.shapes().is_uniform(first.ok))
    return write_uniform(gang, values, first);
  const ValueList results = write_varying(gang, values, bundle);
  for (const auto [result, access] : zip_first(results, bundle)) values.set(access.instruction, result);
}

Scattered::Scattered(Gang& gang, Values& values, const Access& access) {
  IRBuilderBase& builder = gang.builder;
  const Shapes& shapes = values.shapes();
  if (access.is_local()) {
    start = builder.CreatePtrAdd(gang.scratch(), builder.getInt64(access.offset));
    indices = values.vector(access.base);
    return;
  }

  // Vectors of 64-bit addresses cost double, so look for a start and a 32-bit index.
  Value* index = access.base;
  Value* sum = builder.getInt64(access.offset);
  for (Value *a = nullptr, *b = nullptr; match(index, m_Add(m_Value(a), m_Value(b)));) {
    if (!shapes.is_uniform(a)) std::swap(a, b);
    if (!shapes.is_uniform(a)) break;
    sum = builder.CreateAdd(values.lane(a, 0), sum);
    index = b;
  }
  Value* inner = nullptr;
  const APInt* factor = nullptr;
  if (match(index, m_Mul(m_Value(inner), m_APInt(factor))) && factor->isPowerOf2() && factor->ule(8)) {
    scale = factor->getZExtValue();
    index = inner;
  }
  const bool is_narrow = match(index, m_ZExtOrSExt(m_Value(inner))) && inner->getType()->getIntegerBitWidth() <= 32;
  indices = values.vector(is_narrow ? inner : index);
  if (is_narrow) indices = builder.CreateIntCast(indices, gang.vector_of(builder.getInt32Ty()), isa<SExtInst>(index));
  if (is_narrow && isa<ZExtInst>(index) && inner->getType()->isIntegerTy(32)) {
    indices = builder.CreateXor(indices, 1ULL << 31);
    sum = builder.CreateAdd(sum, builder.getInt64(scale << 31));
  }
  start = builder.CreateIntToPtr(sum, builder.getPtrTy());
}

Value* Scattered::pointer(IRBuilderBase& builder, Value* index) const {
  return builder.CreateGEP(builder.getIntNTy(8 * scale), start, index);
}

Value* gather(Gang& gang, Values& values, const Access& access, Value* lanes) {
  IRBuilderBase& builder = gang.builder;
  const Scattered places(gang, values, access);
  llvm::Type* type = gang.vector_of(access.type);
  if (gang.isa.gathers && access.bytes() >= 4 && gang.width >= gang.isa.words() && !access.is_volatile())
    return builder.CreateMaskedGather(type, places.pointer(builder, places.indices), Align(1), lanes,
                                      Constant::getNullValue(type));
  return gang.for_each_lane(lanes, {places.indices}, access.type, [&](ArrayRef<Value*> scalars) {
    return builder.CreateAlignedLoad(access.type, places.pointer(builder, scalars[0]), Align(1), access.is_volatile());
  });
}

void scatter(Gang& gang, Values& values, const Access& access, Value* lanes) {
  IRBuilderBase& builder = gang.builder;
  const Scattered places(gang, values, access);
  Value* stored = values.narrowest(access.instruction->getOperand(0));
  gang.for_each_lane(lanes, {places.indices, stored}, nullptr, [&](ArrayRef<Value*> scalars) {
    return builder.CreateAlignedStore(scalars[1], places.pointer(builder, scalars[0]), Align(1), access.is_volatile());
  });
}

}  // namespace lanewise::compiler::simd
