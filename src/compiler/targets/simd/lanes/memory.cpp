#include "compiler/targets/simd/lanes/memory.hpp"

#include <llvm/IR/PatternMatch.h>

#include "compiler/targets/simd/lanes/blocks.hpp"
#include "compiler/targets/simd/lanes/near_lanes.hpp"
#include "compiler/targets/simd/lanes/rows.hpp"
#include "compiler/targets/simd/prepare/scratch.hpp"

namespace lanewise::compiler::simd {

using namespace llvm;
using namespace llvm::PatternMatch;

namespace {

constexpr std::uint64_t kMaxScale = 1 << 20;
/// More lanes than this are gathered faster than they are loaded one by one.
constexpr unsigned kMaxStrays = 3;

/// Of several lanes that store to one place, the last wins.
Value* last_active(Gang& gang, Value* value) {
  if (!value->getType()->isVectorTy()) return value;
  IRBuilderBase& builder = gang.builder;
  Value* set = builder.CreateZExt(gang.bits(gang.mask), builder.getInt64Ty());
  Value* lane = builder.CreateXor(builder.CreateBinaryIntrinsic(Intrinsic::ctlz, set, builder.getTrue()), 63);
  return builder.CreateExtractElement(value, lane);
}

bool has_gather_form(const Gang& gang, const Access& access) {
  return access.bytes() >= 4 && gang.width >= gang.isa.words() && !access.is_volatile();
}

bool is_uniform(const Values& values, const Access& access) {
  return values.shapes().is_uniform(access.base) && values.shapes().is_uniform(access.ok);
}

/// On the careful path, an access that fails goes to the scratch memory's margin instead.
ValueList write_uniform(Gang& gang, Values& values, const Access& access, Path path) {
  IRBuilderBase& builder = gang.builder;
  Value* pointer = pointer_at(gang, values.lane(access.base, 0), access.offset);
  Value* ok = values.lane(access.ok, 0);
  if (path != Path::Usual) {
    checked_lanes(gang, values, access);
    pointer = builder.CreateSelect(ok, pointer, gang.scratch());
  }
  if (!access.is_load()) {
    builder.CreateAlignedStore(last_active(gang, values.narrowest(access.instruction->getOperand(0))), pointer,
                               Align(1), access.is_volatile());
    return {};
  }
  Value* loaded = builder.CreateAlignedLoad(access.type, pointer, Align(1), access.is_volatile());
  return {path != Path::Usual ? builder.CreateSelect(ok, loaded, Constant::getNullValue(access.type)) : loaded};
}

ValueList write_scattered(Gang& gang, Values& values, const Access& access, Value* lanes) {
  if (access.is_load()) return {gather(gang, values, access, lanes)};
  scatter(gang, values, access, lanes);
  return {};
}

ValueList write_each_lane(Gang& gang, Values& values, const Bundle& bundle) {
  ValueList results;
  for (const Access& access : bundle) {
    Value* lanes = checked_lanes(gang, values, access);
    const auto scattered = [&] { return write_scattered(gang, values, access, lanes); };
    results.append(has_gather_form(gang, access) ? write_if_near(gang, values, access, lanes, scattered) : scattered());
  }
  return results;
}

/// Adds the few lanes that have left their pattern, as at the edge of an array, to what the others `loaded`.
Value* load_strays(Gang& gang, Values& values, const Access& access, Value* strays, Value* loaded) {
  IRBuilderBase& builder = gang.builder;
  const Scattered places(gang, values, access);
  gang.repeat({gang.bits(strays), loaded}, [&](MutableArrayRef<Value*> carried) {
    Value* left = builder.CreateBitCast(carried[0], strays->getType());
    Value* index = builder.CreateExtractElement(places.indices, gang.first_lane(left));
    Value* own = builder.CreateAlignedLoad(access.type, places.pointer(builder, index), Align(1));
    // The later lanes get theirs on later trips.
    loaded = carried[1] = builder.CreateSelect(left, gang.splat(own), carried[1]);
    carried[0] =
        builder.CreateAnd(carried[0], builder.CreateSub(carried[0], ConstantInt::get(carried[0]->getType(), 1)));
    return builder.CreateIsNotNull(carried[0]);
  });
  return loaded;
}

/// Where the lanes are sure to be in their pattern, as at the edge of a tile, it is enough to mask off those that fail.
ValueList write_carefully(Gang& gang, Values& values, const Bundle& bundle, Path path) {
  const bool share_check = all_of(bundle, [&](const Access& member) { return member.ok == bundle[0].ok; });
  const std::optional<Blocks> blocks = Blocks::plan(gang, values, bundle, Path::Careful);
  const bool is_exact = values.shapes()[bundle[0].base].exact;
  if ((!is_exact && path != Path::Edge) || !share_check || !blocks || !blocks->can_mask())
    return write_each_lane(gang, values, bundle);
  Value* lanes = checked_lanes(gang, values, bundle[0]);
  const auto in_pattern = [&](Value* those) {
    ValueList results = blocks->write(those);
    for (Value*& result : results)
      result = gang.builder.CreateSelect(those, result, Constant::getNullValue(result->getType()));
    return results;
  };
  const auto scattered = [&] {
    ValueList results;
    for (const Access& access : bundle) results.append(write_scattered(gang, values, access, lanes));
    return results;
  };
  const auto mended = [&] {
    const Access& access = bundle[0];
    if (bundle.size() > 1 || !access.is_load() || access.is_volatile() || !values.shapes()[access.base].has_edges)
      return scattered();
    Value* strays = gang.both(lanes, values.leaves_shape(access.base));
    Value* count = gang.builder.CreateUnaryIntrinsic(Intrinsic::ctpop, gang.bits(strays));
    Value* one = ConstantInt::get(count->getType(), 1);
    const auto patched = [&] {
      Value* loaded = in_pattern(gang.builder.CreateXor(lanes, strays))[0];
      return ValueList{load_strays(gang, values, access, strays, loaded)};
    };
    return gang.branch(
        gang.builder.CreateICmpULT(gang.builder.CreateSub(count, one), ConstantInt::get(count->getType(), kMaxStrays)),
        patched, scattered);
  };
  return gang.branch(values.shape_holds(bundle[0].base), [&] { return in_pattern(lanes); }, mended);
}

ValueList write_varying(Gang& gang, Values& values, const Bundle& bundle, Path path) {
  if (path != Path::Usual) return write_carefully(gang, values, bundle, path);
  const std::optional<Blocks> blocks = Blocks::plan(gang, values, bundle, path);
  if (blocks && blocks->can_mask() && blocks->spreads_mask() && !gang.is_cold())
    return gang.branch(
        gang.all(gang.mask), [&] { return blocks->write(gang.all_lanes()); }, [&] { return blocks->write(gang.mask); });
  if (blocks) return blocks->write(blocks->can_mask() ? gang.mask : gang.all_lanes());
  const std::optional<Rows> rows = Rows::plan(gang, values, bundle);
  return rows ? rows->write() : write_each_lane(gang, values, bundle);
}

}  // namespace

ValueList join_parts(Gang& gang, const Bundle& bundle, ArrayRef<ValueList> parts) {
  ValueList results;
  for (const auto [member, vectors] : zip_equal(bundle, parts))
    results.push_back(gang.builder.CreateBitCast(gang.concatenate(vectors), gang.vector_of(member.type)));
  return results;
}

Value* pointer_at(Gang& gang, Value* base, std::int64_t offset) {
  IRBuilderBase& builder = gang.builder;
  Value* pointer = base->getType()->isIntegerTy(32) ? builder.CreatePtrAdd(gang.scratch(), base)
                                                    : builder.CreateIntToPtr(base, builder.getPtrTy());
  return offset == 0 ? pointer : builder.CreatePtrAdd(pointer, builder.getInt64(offset));
}

bool is_padded(const Gang& gang, const Access& access, const Shape& shape) {
  return access.is_local() && shape.run == gang.width && shape.span(0, gang.width) <= Scratch::kMargin - 1024;
}

Value* checked_lanes(Gang& gang, Values& values, const Access& access) {
  Value* ok = values.vector(access.ok);
  if (access.site != 0) gang.note_fault(gang.both(gang.mask, gang.builder.CreateNot(ok)), access.site);
  return gang.both(gang.mask, ok);
}

Check check_for(Gang& gang, Values& values, const Bundle& bundle) {
  const bool is_guarded = any_of(bundle, [](const Access& member) { return !is_all_ones(member.ok); });
  if (is_uniform(values, bundle[0])) return is_guarded ? Check::Ahead : Check::None;
  const std::optional<Blocks> blocks = Blocks::plan(gang, values, bundle, Path::Usual);
  if (!blocks) {
    const std::optional<Rows> rows = Rows::plan(gang, values, bundle);
    return !rows ? Check::EachLane : is_guarded || !rows->is_sure() ? Check::Ahead : Check::None;
  }
  const bool is_sure = values.shapes()[bundle[0].base].exact && (blocks->can_mask() || is_all_ones(gang.mask));
  return is_guarded || !is_sure ? Check::Ahead : Check::None;
}

Value* test_bundle(Gang& gang, Values& values, const Bundle& bundle) {
  if (is_uniform(values, bundle[0])) return values.lane(bundle[0].ok, 0);
  const std::optional<Blocks> blocks = Blocks::plan(gang, values, bundle, Path::Usual);
  if (!blocks) return Rows::plan(gang, values, bundle)->test();
  // In a tile, a clamp often acts only in the lanes at its edge, which are switched off.
  Value* base = bundle[0].base;
  const bool skips_idle = bundle[0].is_local() && !values.shapes()[base].exact && !is_all_ones(gang.mask);
  Value* fits = skips_idle ? values.shape_holds_in(gang.mask, base) : values.shape_holds(base);
  for (const auto [index, access] : enumerate(bundle)) {
    if (index != 0 && access.ok == bundle[index - 1].ok) continue;
    fits = gang.both(fits, skips_idle ? values.vector_holds_in(gang.mask, access.ok, true)
                                      : values.holds_in(gang.mask, access.ok, true));
  }
  return blocks->can_mask() ? fits : gang.both(fits, gang.all(gang.mask));
}

void write_bundle(Gang& gang, Values& values, const Bundle& bundle, Path path) {
  const ValueList results = is_uniform(values, bundle[0]) ? write_uniform(gang, values, bundle[0], path)
                                                          : write_varying(gang, values, bundle, path);
  for (const auto [result, access] : zip_first(results, bundle)) values.set(access.instruction, result);
}

void write_prefetch(Gang& gang, Values& values, CallInst& call) {
  Value* address = cast<IntToPtrInst>(call.getArgOperand(0))->getOperand(0);
  const Shape& shape = values.shapes()[address];
  if (!shape.is_known() || shape.flat_run(gang.width) == shape.run) return;
  for (unsigned first = 0; first < gang.width; first += shape.run) {
    const std::uint64_t span = shape.span(first, shape.run);
    if (span > shape.run * kCacheLine / 2) return;
    Value* lowest = values.lane(address, shape.extremes(first, shape.run).first);
    for (std::uint64_t offset = 0; offset <= span; offset += kCacheLine) {
      emit_prefetch(gang.builder, pointer_at(gang, lowest, offset));
    }
  }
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
  if (match(index, m_Mul(m_Value(inner), m_APInt(factor))) && factor->isStrictlyPositive() && factor->ule(kMaxScale)) {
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
  return builder.CreateGEP(ArrayType::get(builder.getInt8Ty(), scale), start, index);
}

Value* gather(Gang& gang, Values& values, const Access& access, Value* lanes) {
  IRBuilderBase& builder = gang.builder;
  const Scattered places(gang, values, access);
  llvm::Type* type = gang.vector_of(access.type);
  if (gang.isa.gathers && has_gather_form(gang, access))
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
  // The instruction is slower than a loop on some processors, but far smaller.
  if (gang.isa.scatters && gang.is_cold() && has_gather_form(gang, access)) {
    builder.CreateMaskedScatter(gang.splat(stored), places.pointer(builder, places.indices), Align(1), lanes);
    return;
  }
  gang.for_each_lane(
      lanes, {places.indices, stored}, nullptr,
      [&](ArrayRef<Value*> scalars) {
        return builder.CreateAlignedStore(scalars[1], places.pointer(builder, scalars[0]), Align(1),
                                          access.is_volatile());
      },
      Gang::Unroll::Yes);
}

}  // namespace lanewise::compiler::simd
