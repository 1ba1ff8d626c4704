#include "compiler/targets/simd/lanes/tally_copies.hpp"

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
        merge_bytes(start_of(entry), builder_.CreateLoad(word_, tag_of(entry)), kTallyEntryBytes);
      });
    };
    for_parts(
        [&](Value* offset) {
          merge_bytes(in_whole_copy(offset), builder_.CreateAdd(buffer(), builder_.CreateZExt(offset, word_)),
                      kCacheLine);
        },
        merge_entries);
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
    if (values.shapes().is_uniform(fields[0].base)) return update_one_place(values, fields[0], operands, lanes);

    const Scattered places(gang_, values, fields[0]);
    const bool has_rows = operands.size() > 1;
    if (has_rows) stage_rows(operands);
    for_either_size([&](function_ref<Value*(Value*)> redirect, Gang::Unroll unroll) {
      const auto update_lane = [&](ArrayRef<Value*> scalars) {
        llvm::Type* row = FixedVectorType::get(type_, operands.size());
        Value* operand =
            !has_rows ? scalars[1]
                      : builder_.CreateAlignedLoad(row, builder_.CreateGEP(row, gang_.staging(), scalars[1]), Align(1));
        return apply(redirect(places.pointer(builder_, scalars[0])), operand);
      };
      gang_.for_each_lane(lanes, {places.indices, has_rows ? Gang::kLaneNumber : operands[0]}, nullptr, update_lane,
                          has_rows ? Gang::Unroll::No : unroll);
    });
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

  /// Applies the elements of the copy that have changed to the memory at `address`.
  void merge_bytes(Value* copy, Value* address, unsigned bytes) {
    llvm::Type* bits = FixedVectorType::get(builder_.getIntNTy(8 * bytes_), bytes / bytes_);
    Value* changed = builder_.CreateICmpNE(builder_.CreateAlignedLoad(bits, copy, Align(1)),
                                           builder_.CreateBitCast(untouched(bytes), bits));
    gang_.for_each_bit(changed, [&](Value* index) {
      builder_.CreateAtomicRMW(tally_.operation, builder_.CreateGEP(type_, pointer_at(gang_, address, 0), index),
                               builder_.CreateLoad(type_, builder_.CreateGEP(type_, copy, index)), Align(bytes_),
                               AtomicOrdering::Monotonic);
    });
  }

  /// The place in the cache that stands for `pointer`. The line that had its entry is merged first.
  Value* in_cache(Value* pointer) {
    Value* address = builder_.CreatePtrToInt(pointer, word_);
    Value* low = builder_.CreateTrunc(address, builder_.getInt32Ty());
    Value* entry = builder_.CreateAnd(builder_.CreateLShr(low, Log2_64(kCacheLine)), kTallyEntries - 1);
    Value* wanted = builder_.CreateAnd(address, ~(kCacheLine - 1));
    Value* tag = builder_.CreateLoad(word_, tag_of(entry));
    gang_.rarely(builder_.CreateICmpNE(tag, wanted), [&] {
      gang_.when(builder_.CreateIsNotNull(tag), [&] { merge_bytes(start_of(entry), tag, kTallyEntryBytes); });
      clear_bytes(start_of(entry), kTallyEntryBytes);
      builder_.CreateStore(wanted, tag_of(entry));
      if (gang_.isa.prefetches) emit_prefetch(builder_, pointer);
    });
    return builder_.CreatePtrAdd(start_of(entry), builder_.CreateAnd(low, kCacheLine - 1));
  }

  /// Writes `body` for a small buffer and for a large one. It is told how to find a pointer's place in the copy.
  void for_either_size(function_ref<void(function_ref<Value*(Value*)>, Gang::Unroll)> body) {
    const auto small = [&] {
      Value* distance =
          builder_.CreateSub(builder_.CreatePtrToInt(in_whole_copy(builder_.getInt32(0)), word_), buffer());
      body(
          [&](Value* pointer) {
            return pointer_at(gang_, builder_.CreateAdd(builder_.CreatePtrToInt(pointer, word_), distance), 0);
          },
          Gang::Unroll::Yes);
      return ValueList();
    };
    const auto large = [&] {
      body([&](Value* pointer) { return in_cache(pointer); }, Gang::Unroll::No);
      return ValueList();
    };
    gang_.branch(is_small(), small, large);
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

  void update_one_place(Values& values, const Access& first, ArrayRef<Value*> operands, Value* lanes) {
    const Reduction reduction = *reduction_of(cast<AtomicRMWInst>(*first.instruction));
    gang_.when(gang_.any(lanes), [&] {
      Value* row = PoisonValue::get(FixedVectorType::get(type_, operands.size()));
      for (const auto [index, operand] : enumerate(operands))
        row = builder_.CreateInsertElement(row, reduce_lanes(gang_, reduction, gang_.splat(operand), lanes), index);
      if (operands.size() == 1) row = builder_.CreateExtractElement(row, std::uint64_t{0});
      for_either_size([&](function_ref<Value*(Value*)> redirect, Gang::Unroll) {
        apply(redirect(pointer_at(gang_, values.lane(first.base, 0), first.offset)), row);
      });
    });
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
