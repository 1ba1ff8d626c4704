#include "compiler/targets/simd/lanes/rows.hpp"

#include <llvm/Analysis/VectorUtils.h>

#include <bit>

#include "compiler/targets/simd/lanes/regroup.hpp"
#include "compiler/targets/simd/prepare/scratch.hpp"
#include "compiler/targets/simd/prepare/strides.hpp"

namespace lanewise::compiler::simd {

using namespace llvm;

namespace {

constexpr unsigned kMaxElements = 16;

/// Whether the range check `middle` passes wherever `low` and `high` do, and their indices are in order.
bool lies_between(Value* middle, Value* low, Value* high) {
  const ICmpInst* test = range_check_in(middle);
  const auto step_from = [&](Value* other) {
    const ICmpInst* end = range_check_in(other);
    return test != nullptr && end != nullptr && end->getOperand(1) == test->getOperand(1)
               ? difference(end->getOperand(0), test->getOperand(0))
               : std::nullopt;
  };
  return step_from(low).value_or(-1) >= 0 && step_from(high).value_or(1) <= 0;
}

}  // namespace

bool Rows::can_join(const Bundle& bundle, const Access& other) {
  const std::int64_t bytes = other.bytes();
  const std::int64_t reach = std::min<std::int64_t>(kMaxElements * bytes, kCacheLine);
  const std::optional<Distance> first = Distance::between(bundle[0], other);
  // What lies between the elements of a store may be another thread's.
  bool touches = other.is_load();
  return first &&
         all_of(bundle,
                [&](const Access& member) {
                  const std::optional<Distance> apart = Distance::between(member, other);
                  touches |= apart && std::abs(apart->bytes) == bytes;
                  return apart && (apart->to == nullptr) == (first->to == nullptr) && apart->bytes != 0 &&
                         apart->bytes % bytes == 0 && std::abs(apart->bytes) < reach;
                }) &&
         touches;
}

std::optional<Rows> Rows::plan(Gang& gang, Values& values, const Bundle& bundle) {
  if (bundle.size() == 1) return std::nullopt;
  SmallVector<std::int64_t, 16> offsets;
  for (const Access& member : bundle) {
    const std::optional<Distance> distance = Distance::between(bundle[0], member);
    if (!distance) return std::nullopt;
    offsets.push_back(distance->bytes / member.bytes());
  }
  Rows rows(gang, values, bundle);
  rows.lowest_ = min_element(offsets) - offsets.begin();
  rows.highest_ = max_element(offsets) - offsets.begin();
  for (const std::int64_t offset : offsets) rows.places_.push_back(offset - offsets[rows.lowest_]);
  const unsigned length = rows.places_[rows.highest_] + 1;
  const std::optional<Distance> whole = Distance::between(bundle[rows.lowest_], bundle[rows.highest_]);
  if (!whole || length * bundle[0].bytes() > kCacheLine || (!bundle[0].is_load() && length != bundle.size()))
    return std::nullopt;
  rows.low_index_ = whole->from;
  rows.high_index_ = whole->to;
  rows.pitch_ = std::bit_ceil(length);
  return rows;
}

Value* Rows::test_order(Value* low, Value* high, bool is_signed) const {
  Value* first = values_.vector(low);
  Value* wraps =
      gang_.builder.CreateICmp(is_signed ? CmpInst::ICMP_SGT : CmpInst::ICMP_UGT, first, values_.vector(high));
  return gang_.builder.CreateNot(gang_.any(gang_.both(gang_.mask, wraps)));
}

Value* Rows::test() const {
  Value* low = bundle_[lowest_].ok;
  Value* high = bundle_[highest_].ok;
  Value* fits = gang_.builder.getTrue();
  if (!is_sure())
    fits = test_order(low_index_->getOperand(0), high_index_->getOperand(0), llvm::isa<SExtInst>(low_index_));
  SmallVector<Value*> tested;
  bool skips = false;
  for (const Access& member : bundle_) {
    if (member.ok != low && member.ok != high && lies_between(member.ok, low, high)) {
      skips = true;
    } else if (!is_contained(tested, member.ok)) {
      fits = gang_.both(fits, values_.holds_in(gang_.mask, tested.emplace_back(member.ok), true));
    }
  }
  return skips ? gang_.both(fits,
                            test_order(range_check_in(low)->getOperand(0), range_check_in(high)->getOperand(0), false))
               : fits;
}

/// Between memory and the gang's staging area.
void Rows::copy_rows(llvm::Type* element) const {
  IRBuilderBase& builder = gang_.builder;
  const Scattered starts(gang_, values_, bundle_[lowest_]);
  llvm::Type* row = FixedVectorType::get(element, places_[highest_] + 1);
  gang_.for_each_lane(
      gang_.mask, {starts.indices, Gang::kLaneNumber}, nullptr,
      [&](ArrayRef<Value*> scalars) {
        Value* from = starts.pointer(builder, scalars[0]);
        Value* to = builder.CreateGEP(ArrayType::get(element, pitch_), gang_.staging(), scalars[1]);
        if (!bundle_[0].is_load()) std::swap(from, to);
        return builder.CreateAlignedStore(builder.CreateAlignedLoad(row, from, Align(1)), to, Align(1));
      },
      Gang::Unroll::Yes);
}

/// Where each lane's row starts. A lane that is off gets a place that is safe to read.
ValueList Rows::row_pointers() const {
  IRBuilderBase& builder = gang_.builder;
  const Access& lowest = bundle_[lowest_];
  const Shape& shape = values_.shapes()[lowest.base];
  if (shape.is_known() && shape.exact && shape.span(0, gang_.width) < Scratch::kLimit &&
      (is_all_ones(gang_.mask) || is_padded(gang_, lowest, shape))) {
    return ValueList(map_range(seq(gang_.width), [&](unsigned lane) {
      return pointer_at(gang_, values_.lane(lowest.base, lane / shape.run * shape.run),
                        lowest.offset + shape.offsets[lane] - shape.offsets[lane / shape.run * shape.run]);
    }));
  }
  const Scattered starts(gang_, values_, lowest);
  const bool is_plain = is_all_ones(gang_.mask) && is_contained({1U, 2U, 4U, 8U}, starts.scale);
  if (!is_plain && (lowest.is_local() || gang_.isa.vector_bytes > 16)) {
    // Whole addresses, which lead to the scratch memory's margin where a lane is off.
    llvm::Type* type = lowest.base->getType();
    Value* margin = lowest.is_local() ? Constant::getNullValue(type) : builder.CreatePtrToInt(gang_.scratch(), type);
    Value* spare = builder.CreateSub(margin, ConstantInt::getSigned(type, lowest.offset));
    Value* bases = builder.CreateSelect(gang_.mask, values_.vector(lowest.base), gang_.splat(spare));
    return ValueList(
        map_range(gang_.elements_of(bases), [&](Value* base) { return pointer_at(gang_, base, lowest.offset); }));
  }
  Value* indices = starts.indices;
  if (!is_all_ones(gang_.mask)) {
    Value* spare = builder.CreateExtractElement(indices, gang_.first_lane(gang_.mask));
    indices = builder.CreateSelect(gang_.mask, indices, gang_.splat(spare));
  }
  return ValueList(map_range(gang_.elements_of(indices), [&](Value* index) { return starts.pointer(builder, index); }));
}

/// What the staging area would hold, as vectors of `lanes` elements.
ValueList Rows::load_rows(llvm::Type* element, unsigned lanes) const {
  IRBuilderBase& builder = gang_.builder;
  const Access& lowest = bundle_[lowest_];
  const unsigned length = places_[highest_] + 1;
  const unsigned step = std::min(pitch_, lanes);
  auto* type = FixedVectorType::get(element, step);
  // An aligned vector, such as a `vec3` and its padding, lies in one page.
  const bool may_read_on = lowest.is_local() || getLoadStoreAlignment(lowest.instruction) >= step * lowest.bytes();
  const auto load = [&](Value* row, unsigned first) -> Value* {
    if (first >= length) return Constant::getNullValue(type);
    const unsigned count = std::min(step, length - first);
    Value* from = builder.CreateConstGEP1_32(element, row, first);
    if (count == step || may_read_on) return builder.CreateAlignedLoad(type, from, Align(1));
    if (gang_.isa.can_mask(lowest.bytes())) {
      const auto inside =
          to_vector(map_range(seq(step), [&](unsigned i) -> Constant* { return builder.getInt1(i < count); }));
      return builder.CreateMaskedLoad(type, from, Align(1), ConstantVector::get(inside), Constant::getNullValue(type));
    }
    Value* part = builder.CreateAlignedLoad(FixedVectorType::get(element, count), from, Align(1));
    return builder.CreateShuffleVector(part, createSequentialMask(0, count, step - count));
  };
  ValueList vectors;
  ValueList parts;
  for (Value* row : row_pointers()) {
    for (unsigned first = 0; first < pitch_; first += step) {
      parts.push_back(load(row, first));
      if (parts.size() * step == lanes) vectors.push_back(gang_.concatenate(std::exchange(parts, {})));
    }
  }
  return vectors;
}

ValueList Rows::write() const {
  IRBuilderBase& builder = gang_.builder;
  const Access& lead = bundle_[0];
  llvm::Type* element = lead.type->isHalfTy() ? builder.getInt16Ty() : lead.type;
  const unsigned lanes = std::min(gang_.width, gang_.isa.vector_bytes / std::max(lead.bytes(), 4U));
  SmallVector<Tags> by_member;
  for (const unsigned place : places_) {
    by_member.emplace_back(map_range(seq(lanes), [&](unsigned lane) { return std::int64_t{lane * pitch_ + place}; }));
  }
  SmallVector<Tags> by_place;
  for (unsigned part = 0; part < pitch_; ++part) by_place.push_back(tags_from(std::int64_t{part} * lanes, lanes));
  const auto staged = [&](unsigned first, const Tags& part) {
    return builder.CreateConstGEP1_32(element, gang_.staging(), first * pitch_ + part[0]);
  };

  const bool is_direct = lead.is_load() && lead.bytes() >= 4;
  const ValueList loaded = is_direct ? load_rows(element, lanes) : ValueList();
  if (lead.is_load() && !is_direct) copy_rows(element);
  SmallVector<ValueList> parts(bundle_.size());
  for (unsigned first = 0; first < gang_.width; first += lanes) {
    SmallVector<Tagged> sources;
    if (lead.is_load()) {
      for (const Tags& part : by_place) {
        sources.push_back(
            {is_direct ? loaded[(first * pitch_ + part[0]) / lanes]
                       : builder.CreateAlignedLoad(FixedVectorType::get(element, lanes), staged(first, part), Align(1)),
             part});
      }
      for (auto [member, value] : zip_equal(parts, regroup(builder, sources, by_member, lanes)))
        member.push_back(value);
      continue;
    }
    for (const auto [member, tags] : zip_equal(bundle_, by_member)) {
      Value* stored =
          builder.CreateBitCast(values_.vector(member.instruction->getOperand(0)), gang_.vector_of(element));
      sources.push_back({gang_.slice(stored, first, lanes), tags});
    }
    for (const auto [part, value] : zip_equal(by_place, regroup(builder, sources, by_place, lanes)))
      builder.CreateAlignedStore(value, staged(first, part), Align(1));
  }
  if (lead.is_load()) return join_parts(gang_, bundle_, parts);
  copy_rows(element);
  return {};
}

}  // namespace lanewise::compiler::simd
