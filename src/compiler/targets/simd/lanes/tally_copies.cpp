#include "compiler/targets/simd/lanes/tally_copies.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include <bit>

#include "compiler/targets/simd/lanes/memory.hpp"
#include "compiler/targets/simd/lanes/regroup.hpp"
#include "compiler/targets/simd/lanes/subgroup.hpp"
#include "core/abi.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

/// A tag is the address of the line that the entry is for, or 0.
constexpr unsigned kTagBytes = 8;
/// The fields that are updated together lie within this many bytes.
constexpr std::int64_t kRowBytes = 32;
/// How many instructions are searched for them.
constexpr unsigned kReach = 200;
/// Where updates rarely come back to a line, the cache costs more than it saves. So each miss adds to a debt, which
/// each update pays a little of. Past a limit, updates go round the cache, and pay less, until it gets another try.
constexpr std::int32_t kMissDebt = 32, kCachedPayment = 8, kDirectPayment = 1, kMaxDebt = 512 * kMissDebt;

class TallyCopy {
 public:
  TallyCopy(Gang& gang, const Tally& tally)
      : gang_(gang),
        builder_(gang.builder),
        tally_(tally),
        type_(tally.identity->getType()),
        bytes_(type_->getScalarSizeInBits() / 8),
        word_(builder_.getInt64Ty()) {}

  void clear() {
    builder_.CreateStore(builder_.getInt32(0), debt());
    for_parts([&](Value* offset) { clear_bytes(in_whole_copy(offset), kCacheLine); },
              [&](Value* entry) {
                builder_.CreateAlignedStore(Constant::getNullValue(gang_.vector_of(word_)), tag_of(entry), Align(1));
              });
  }

  void merge() {
    const auto merge_entries = [&](Value* first) {
      Value* tags = builder_.CreateAlignedLoad(gang_.vector_of(word_), tag_of(first), Align(1));
      gang_.for_each_bit(builder_.CreateIsNotNull(tags), [&](Value* lane) {
        Value* entry = builder_.CreateAdd(first, builder_.CreateTrunc(lane, first->getType()));
        merge_entry(entry, builder_.CreateLoad(word_, tag_of(entry)));
      });
    };
    for_parts([&](Value* offset) { merge_line(offset); }, merge_entries);
  }

  /// `fields` are sorted by offset, and share their base.
  void update(Values& values, ArrayRef<Access> fields) {
    // An operand for each element from the first field on. A field that is out of range changes nothing.
    ValueList operands(std::bit_ceil<std::uint64_t>((fields.back().offset - fields[0].offset) / bytes_ + 1), nullptr);
    Value* lanes = Constant::getNullValue(gang_.mask->getType());
    for (const Access& field : fields) {
      Value* passing = checked_lanes(gang_, values, field);
      lanes = lanes == passing ? lanes : gang_.either(lanes, passing);
      Value* operand = operand_of(values, field);
      if (fields.size() > 1)
        operand = builder_.CreateSelect(passing, gang_.splat(operand), gang_.splat(tally_.identity));
      Value*& sum = operands[(field.offset - fields[0].offset) / bytes_];
      sum = sum != nullptr ? combine(sum, operand) : operand;
    }
    for (Value*& operand : operands) operand = operand != nullptr ? operand : tally_.identity;
    if (values.shapes().is_uniform(fields[0].base))
      return update_one_place(pointer_at(gang_, values.lane(fields[0].base, 0), fields[0].offset), operands, lanes);
    const Scattered places(gang_, values, fields[0]);
    if (operands.size() > 1) return update_rows(places, operands, lanes);

    // Neighbours often add to one sum, and would each wait for the one before.
    Value* first =
        builder_.CreateExtractElement(places.indices, builder_.CreateAnd(gang_.first_lane(lanes), gang_.width - 1));
    either_way(
        gang_.any(gang_.both(lanes, builder_.CreateICmpNE(places.indices, gang_.splat(first)))),
        [&] { update_each(places, operands[0], lanes); },
        [&] { update_one_place(places.pointer(builder_, first), operands, lanes); });
  }

 private:
  Value* buffer() { return emit_at(builder_, Op::Argument, tally_.slot, word_); }
  Value* size() { return emit_at(builder_, Op::Argument, tally_.slot + offsetof(abi::BufferSlot, size), word_); }
  Value* is_small() { return builder_.CreateICmpULE(size(), builder_.getInt64(kMaxTallyBytes)); }

  /// A row may start a little before the buffer, if its first fields are out of range.
  Value* in_whole_copy(Value* offset) { return pointer_at(gang_, offset, tally_.place + kCacheLine); }
  Value* start_of(Value* entry) {
    return pointer_at(gang_, builder_.CreateMul(entry, builder_.getInt32(kTallyEntryBytes)), tally_.place);
  }
  Value* tag_of(Value* entry) {
    return pointer_at(gang_, builder_.CreateMul(entry, builder_.getInt32(kTagBytes)),
                      tally_.place + kTallyEntries * kTallyEntryBytes);
  }

  /// Runs `small(offset)` for each line of a small buffer, or `large(entry)` for the first of each gang of entries.
  void for_parts(function_ref<void(Value*)> small, function_ref<void(Value*)> large) {
    gang_.when(is_small(),
               [&] { gang_.count_to(builder_.CreateTrunc(size(), builder_.getInt32Ty()), kCacheLine, small); });
    gang_.when(builder_.CreateNot(is_small()),
               [&] { gang_.count_to(builder_.getInt32(kTallyEntries), gang_.width, large); });
  }

  Constant* untouched(unsigned bytes) {
    return ConstantVector::getSplat(ElementCount::getFixed(bytes / bytes_), tally_.identity);
  }
  void clear_bytes(Value* copy, unsigned bytes) { builder_.CreateAlignedStore(untouched(bytes), copy, Align(1)); }

  /// The elements of the copy that have changed.
  Value* changed_in(Value* copy, unsigned bytes) {
    llvm::Type* bits = FixedVectorType::get(builder_.getIntNTy(8 * bytes_), bytes / bytes_);
    return builder_.CreateICmpNE(builder_.CreateAlignedLoad(bits, copy, Align(1)),
                                 builder_.CreateBitCast(untouched(bytes), bits));
  }

  Value* update_directly(Value* pointer, Value* operand) {
    return builder_.CreateAtomicRMW(tally_.operation, pointer, operand, Align(bytes_), AtomicOrdering::Monotonic);
  }

  void merge_line(Value* offset) {
    Value* line = pointer_at(gang_, builder_.CreateAdd(buffer(), builder_.CreateZExt(offset, word_)), 0);
    gang_.for_each_bit(changed_in(in_whole_copy(offset), kCacheLine), [&](Value* index) {
      update_directly(builder_.CreateGEP(type_, line, index),
                      builder_.CreateLoad(type_, builder_.CreateGEP(type_, in_whole_copy(offset), index)));
    });
  }

  /// An entry's line is aligned, so one locked instruction can serve several elements.
  void merge_entry(Value* entry, Value* line) {
    const unsigned step = gang_.isa.swap_bytes;
    llvm::Type* bits = builder_.getIntNTy(8 * step);
    llvm::Type* elements = untouched(step)->getType();
    llvm::Type* parts = FixedVectorType::get(word_, kTallyEntryBytes / 8);
    Value* changed = builder_.CreateICmpNE(builder_.CreateAlignedLoad(parts, start_of(entry), Align(1)),
                                           builder_.CreateBitCast(untouched(kTallyEntryBytes), parts));
    if (step > 8) {
      Value* even = builder_.CreateShuffleVector(changed, createStrideMask(0, 2, kTallyEntryBytes / step));
      changed = builder_.CreateOr(
          even, builder_.CreateShuffleVector(changed, createStrideMask(1, 2, kTallyEntryBytes / step)));
    }
    gang_.for_each_bit(changed, [&](Value* index) {
      Value* copy = builder_.CreateGEP(bits, start_of(entry), index);
      Value* place = builder_.CreateGEP(bits, pointer_at(gang_, line, 0), index);
      Value* operands = builder_.CreateAlignedLoad(elements, copy, Align(1));
      Value* is_changed = changed_in(copy, step);
      gang_.repeat({builder_.CreateAlignedLoad(bits, place, Align(step), true)}, [&](MutableArrayRef<Value*> seen) {
        Value* old = builder_.CreateBitCast(seen[0], elements);
        Value* wanted = builder_.CreateBitCast(builder_.CreateSelect(is_changed, combine(old, operands), old), bits);
        Value* swap = builder_.CreateAtomicCmpXchg(place, seen[0], wanted, Align(step), AtomicOrdering::Monotonic,
                                                   AtomicOrdering::Monotonic);
        seen[0] = builder_.CreateExtractValue(swap, 0);
        return builder_.CreateNot(builder_.CreateExtractValue(swap, 1));
      });
    });
  }

  Value* debt() { return tag_of(builder_.getInt32(kTallyEntries)); }
  Value* load_debt() { return builder_.CreateLoad(builder_.getInt32Ty(), debt()); }
  void pay(std::int32_t amount) {
    builder_.CreateStore(
        builder_.CreateBinaryIntrinsic(Intrinsic::usub_sat, load_debt(), builder_.getInt32(amount * gang_.width)),
        debt());
  }

  /// The place in the cache that stands for `pointer`. The line that had its entry is merged first.
  Value* in_cache(Value* pointer) {
    Value* address = builder_.CreatePtrToInt(pointer, word_);
    Value* low = builder_.CreateTrunc(address, builder_.getInt32Ty());
    Value* entry = builder_.CreateAnd(builder_.CreateLShr(low, Log2_64(kCacheLine)), kTallyEntries - 1);
    Value* wanted = builder_.CreateAnd(address, ~(kCacheLine - 1));
    Value* tag = builder_.CreateLoad(word_, tag_of(entry));
    gang_.rarely(builder_.CreateICmpNE(tag, wanted), [&] {
      gang_.when(builder_.CreateIsNotNull(tag), [&] { merge_entry(entry, tag); });
      clear_bytes(start_of(entry), kTallyEntryBytes);
      builder_.CreateStore(wanted, tag_of(entry));
      builder_.CreateStore(
          builder_.CreateBinaryIntrinsic(Intrinsic::umin, builder_.CreateAdd(load_debt(), builder_.getInt32(kMissDebt)),
                                         builder_.getInt32(2 * kMaxDebt)),
          debt());
      if (gang_.isa.prefetches) emit_prefetch(builder_, pointer);
    });
    return builder_.CreatePtrAdd(start_of(entry), builder_.CreateAnd(low, kCacheLine - 1));
  }

  /// The place in a small buffer's copy that stands for `pointer`.
  Value* in_copy(Value* pointer) {
    Value* distance = builder_.CreateSub(builder_.CreatePtrToInt(in_whole_copy(builder_.getInt32(0)), word_), buffer());
    return pointer_at(gang_, builder_.CreateAdd(builder_.CreatePtrToInt(pointer, word_), distance), 0);
  }

  void either_way(Value* condition, function_ref<void()> if_true, function_ref<void()> if_false) {
    const auto without_results = [](function_ref<void()> body) {
      return [body] {
        body();
        return ValueList();
      };
    };
    gang_.branch(condition, without_results(if_true), without_results(if_false));
  }

  Value* combine(Value* a, Value* b) { return buildAtomicRMWValue(tally_.operation, builder_, a, b); }

  Value* apply(Value* place, Value* operand) {
    return builder_.CreateAlignedStore(
        combine(builder_.CreateAlignedLoad(operand->getType(), place, Align(1)), operand), place, Align(1));
  }

  Value* operand_of(Values& values, const Access& field) {
    auto& update = cast<AtomicRMWInst>(*field.instruction);
    Value* operand = values.narrowest(update.getValOperand());
    return update.getOperation() == AtomicRMWInst::Sub ? builder_.CreateNeg(operand) : operand;
  }

  void update_one_place(Value* pointer, ArrayRef<Value*> operands, Value* lanes) {
    gang_.when(gang_.any(lanes), [&] {
      Value* row = PoisonValue::get(FixedVectorType::get(type_, operands.size()));
      for (const auto [index, operand] : enumerate(operands))
        row = builder_.CreateInsertElement(row, reduce_lanes(gang_, tally_.reduction, gang_.splat(operand), lanes),
                                           index);
      if (operands.size() == 1) row = builder_.CreateExtractElement(row, std::uint64_t{0});
      either_way(is_small(), [&] { apply(in_copy(pointer), row); }, [&] { apply(in_cache(pointer), row); });
    });
  }

  void update_each(const Scattered& places, Value* operand, Value* lanes) {
    const auto for_lanes = [&](Gang::Unroll unroll, function_ref<Value*(Value*, Value*)> update) {
      gang_.for_each_lane(
          lanes, {places.indices, operand}, nullptr,
          [&](ArrayRef<Value*> scalars) { return update(places.pointer(builder_, scalars[0]), scalars[1]); }, unroll);
    };
    const auto copied = [&] {
      for_lanes(Gang::Unroll::Yes, [&](Value* at, Value* own) { return apply(in_copy(at), own); });
    };
    const auto cached = [&] {
      pay(kCachedPayment);
      for_lanes(Gang::Unroll::No, [&](Value* at, Value* own) { return apply(in_cache(at), own); });
    };
    const auto direct = [&] {
      pay(kDirectPayment);
      for_lanes(Gang::Unroll::No, [&](Value* at, Value* own) { return update_directly(at, own); });
    };
    either_way(is_small(), copied,
               [&] { either_way(builder_.CreateICmpULT(load_debt(), builder_.getInt32(kMaxDebt)), cached, direct); });
  }

  void update_rows(const Scattered& places, ArrayRef<Value*> operands, Value* lanes) {
    stage_rows(operands);
    llvm::Type* row = FixedVectorType::get(type_, operands.size());
    const auto for_lanes = [&](function_ref<Value*(Value*)> redirect) {
      gang_.for_each_lane(lanes, {places.indices, Gang::kLaneNumber}, nullptr, [&](ArrayRef<Value*> scalars) {
        Value* own = builder_.CreateAlignedLoad(row, builder_.CreateGEP(row, gang_.staging(), scalars[1]), Align(1));
        return apply(redirect(places.pointer(builder_, scalars[0])), own);
      });
    };
    either_way(
        is_small(), [&] { for_lanes([&](Value* at) { return in_copy(at); }); },
        [&] { for_lanes([&](Value* at) { return in_cache(at); }); });
  }

  /// Leaves each lane's operands side by side in the gang's staging area.
  void stage_rows(ArrayRef<Value*> operands) {
    const unsigned lanes = std::min(gang_.width, gang_.isa.vector_bytes / std::max(bytes_, 4U));
    const auto pitch = static_cast<std::int64_t>(operands.size());
    for (unsigned first = 0; first < gang_.width; first += lanes) {
      SmallVector<Tagged> sources;
      SmallVector<Tags> parts;
      for (std::int64_t place = 0; place < pitch; ++place) {
        sources.push_back({gang_.slice(gang_.splat(operands[place]), first, lanes),
                           Tags(map_range(seq(lanes), [&](unsigned lane) { return lane * pitch + place; }))});
        parts.push_back(tags_from(place * lanes, lanes));
      }
      for (const auto [part, value] : zip_equal(parts, regroup(builder_, sources, parts, lanes)))
        builder_.CreateAlignedStore(value, builder_.CreateConstGEP1_32(type_, gang_.staging(), first * pitch + part[0]),
                                    Align(1));
    }
  }

  Gang& gang_;
  IRBuilderBase& builder_;
  const Tally& tally_;
  llvm::Type* type_;
  unsigned bytes_;
  llvm::Type* word_;
};

/// The next update of a field of the same row, before or after `access` in its block.
std::optional<Access> neighbour_of(const Access& access, bool is_later) {
  Instruction* next = access.instruction;
  for (unsigned distance = 0; distance < kReach; ++distance) {
    next = is_later ? next->getNextNode() : next->getPrevNode();
    if (next == nullptr) break;
    const std::optional<Access> other = is_tallied(*next) ? Access::of(*next) : std::nullopt;
    if (other && other->base == access.base && (other->offset - access.offset) % access.bytes() == 0 &&
        (other->offset & -kRowBytes) == (access.offset & -kRowBytes))
      return other;
  }
  return std::nullopt;
}

}  // namespace

void clear_tally(Gang& gang, const Tally& tally) { TallyCopy(gang, tally).clear(); }
void merge_tally(Gang& gang, const Tally& tally) { TallyCopy(gang, tally).merge(); }

void update_tally(Gang& gang, Values& values, const Tally& tally, AtomicRMWInst& update) {
  SmallVector<Access> fields{*Access::of(update)};
  if (neighbour_of(fields[0], true)) return;
  while (const std::optional<Access> earlier = neighbour_of(fields.back(), false)) fields.push_back(*earlier);
  sort(fields, [](const Access& a, const Access& b) { return a.offset < b.offset; });
  TallyCopy(gang, tally).update(values, fields);
}

}  // namespace lanewise::compiler::simd
