#include "compiler/targets/simd/lanes/blocks.hpp"

#include <bit>

#include "compiler/targets/simd/lanes/regroup.hpp"
#include "compiler/targets/simd/prepare/scratch.hpp"

namespace lanewise::compiler::simd {

using namespace llvm;

namespace {

/// Offsets that stay below this cannot wrap round where addresses have 32 bits.
constexpr std::uint64_t kMaxSpan = Scratch::kLimit / 4;

}  // namespace

Blocks::Blocks(Gang& gang, Values& values, const Bundle& bundle, Path path)
    : gang_(gang),
      values_(values),
      bundle_(bundle),
      shape_(values.shapes()[bundle[0].base]),
      element_(bundle[0].type->isHalfTy() ? gang.builder.getInt16Ty() : bundle[0].type),
      lanes_(std::min(shape_.run, gang.isa.vector_bytes / std::max(bundle[0].bytes(), 4U))),
      path_(path),
      is_padded_(path == Path::Usual && is_padded(gang, bundle[0], shape_)) {}

std::optional<Blocks> Blocks::plan(Gang& gang, Values& values, const Bundle& bundle, Path path) {
  const Shape& shape = values.shapes()[bundle[0].base];
  if (!shape.is_known() || shape.span(0, gang.width) >= kMaxSpan) return std::nullopt;
  if (any_of(bundle, [&](const Access& member) { return member.base != bundle[0].base; })) return std::nullopt;
  Blocks blocks(gang, values, bundle, path);
  std::size_t chunks = 0;
  for (unsigned first = 0; first < gang.width; first += blocks.lanes_) {
    if (!blocks.add_segment(first)) return std::nullopt;
    chunks += blocks.segments_.back().chunks.size();
  }
  return 2 * chunks <= gang.width * bundle.size() ? std::optional(std::move(blocks)) : std::nullopt;
}

bool Blocks::add_segment(unsigned first) {
  const Access& lead = bundle_[0];
  const std::int64_t bytes = lead.bytes();
  Segment& segment = segments_.emplace_back(Segment{first});
  Tags sorted;
  for (const Access& member : bundle_) {
    auto& places = segment.places.emplace_back();
    for (unsigned lane = first; lane < first + lanes_; ++lane) {
      const std::int64_t offset =
          shape_.offsets[lane] - shape_.offsets[first / shape_.run * shape_.run] + member.offset - lead.offset;
      if (offset % bytes != 0) return false;
      places.push_back(offset / bytes);
    }
    append_range(sorted, places);
  }
  sort(sorted);
  const bool is_shared = std::adjacent_find(sorted.begin(), sorted.end()) != sorted.end();
  if (is_shared && !lead.is_load()) return false;
  cover(segment, sorted);
  if (is_padded_) return true;

  for (const Chunk& chunk : segment.chunks) {
    if (lead.is_load() && chunk.size == 1) continue;
    const bool has_masks = gang_.isa.can_mask(bytes) && chunk.size >= 2;
    const auto inside =
        count_if(sorted, [&](std::int64_t place) { return place >= chunk.start && place < chunk.start + chunk.size; });
    // What lies between the elements of a store may be another thread's.
    if (!lead.is_load() && inside < chunk.size && !has_masks) return false;
    can_mask_ &= has_masks && !is_shared;
  }
  return true;
}

/// Memory that is not padded is only touched between the lowest and highest of `places`.
void Blocks::cover(Segment& segment, ArrayRef<std::int64_t> places) const {
  const std::int64_t end = places.back() + 1;
  const std::int64_t most =
      is_padded_ ? lanes_ : std::min<std::uint64_t>(lanes_, std::bit_floor<std::uint64_t>(end - places.front()));
  while (!places.empty()) {
    const std::int64_t start = places.front();
    const ArrayRef<std::int64_t> near = places.take_while([&](std::int64_t place) { return place < start + most; });
    const unsigned size = std::bit_ceil<std::uint64_t>(near.back() + 1 - start);
    segment.chunks.push_back({is_padded_ ? start : std::min(start, end - size), size});
    places = places.drop_front(near.size());
  }
}

Value* Blocks::pointer(const Segment& segment, const Chunk& chunk) const {
  const Access& lead = bundle_[0];
  return pointer_at(gang_, values_.lane(lead.base, segment.first / shape_.run * shape_.run),
                    lead.offset + chunk.start * lead.bytes());
}

/// The elements of a chunk that belong to one of `lanes`.
Value* Blocks::chunk_mask(const Segment& segment, const Chunk& chunk, Value* lanes) const {
  SmallVector<int, 16> owners(chunk.size, static_cast<int>(gang_.width));
  for (const auto& places : segment.places) {
    for (const auto [lane, place] : enumerate(places)) {
      if (place >= chunk.start && place < chunk.start + chunk.size) owners[place - chunk.start] = segment.first + lane;
    }
  }
  return gang_.builder.CreateShuffleVector(lanes, Constant::getNullValue(lanes->getType()), owners);
}

Value* Blocks::load_chunk(const Segment& segment, const Chunk& chunk, Value* lanes) const {
  IRBuilderBase& builder = gang_.builder;
  const bool needs_mask = !is_padded_ && !is_all_ones(lanes);
  const bool is_volatile = bundle_[0].is_volatile();
  Value* address = pointer(segment, chunk);
  if (chunk.size > 1) {
    auto* type = FixedVectorType::get(element_, chunk.size);
    if (!needs_mask) return builder.CreateAlignedLoad(type, address, Align(1), is_volatile);
    return builder.CreateMaskedLoad(type, address, Align(1), chunk_mask(segment, chunk, lanes),
                                    Constant::getNullValue(type));
  }
  APInt readers(gang_.width, 0);
  for (const auto& places : segment.places) {
    for (const auto [lane, place] : enumerate(places)) {
      if (place == chunk.start) readers.setBit(segment.first + lane);
    }
  }
  if (needs_mask && (path_ == Path::Careful || !readers.isAllOnes())) {
    Value* is_read = builder.CreateIsNotNull(builder.CreateAnd(gang_.bits(lanes), readers));
    address = builder.CreateSelect(is_read, address, gang_.scratch());
  }
  return builder.CreateVectorSplat(lanes_, builder.CreateAlignedLoad(element_, address, Align(1), is_volatile));
}

void Blocks::store_chunk(const Segment& segment, const Chunk& chunk, Value* lanes, Value* value) const {
  IRBuilderBase& builder = gang_.builder;
  Value* address = pointer(segment, chunk);
  Value* mask = chunk_mask(segment, chunk, lanes);
  if (is_zero(mask)) return;
  if (!is_all_ones(mask) && !is_padded_) {
    builder.CreateMaskedStore(value, address, Align(1), mask);
    return;
  }
  // Unlike a masked store, this can be forwarded to the load that is likely to follow.
  if (!is_all_ones(mask))
    value = builder.CreateSelect(mask, value, builder.CreateAlignedLoad(value->getType(), address, Align(1)));
  builder.CreateAlignedStore(value, address, Align(1), bundle_[0].is_volatile());
}

ValueList Blocks::write(Value* lanes) const {
  IRBuilderBase& builder = gang_.builder;
  if (!bundle_[0].is_load()) {
    ValueList stored;
    for (const Access& member : bundle_)
      stored.push_back(
          builder.CreateBitCast(values_.vector(member.instruction->getOperand(0)), gang_.vector_of(element_)));
    for (const Segment& segment : segments_) {
      SmallVector<Tagged> sources;
      for (const auto [vector, places] : zip_equal(stored, segment.places))
        sources.push_back({gang_.slice(vector, segment.first, lanes_), places});
      const SmallVector<Tags> wanted(
          map_range(segment.chunks, [](const Chunk& chunk) { return tags_from(chunk.start, chunk.size); }));
      for (const auto [chunk, value] : zip_equal(segment.chunks, regroup(builder, sources, wanted, lanes_)))
        store_chunk(segment, chunk, lanes, value);
    }
    return {};
  }

  SmallVector<ValueList> parts(bundle_.size());
  for (const Segment& segment : segments_) {
    SmallVector<Tagged> sources;
    for (const Chunk& chunk : segment.chunks)
      sources.push_back({load_chunk(segment, chunk, lanes), tags_from(chunk.start, chunk.size)});
    for (auto [member, value] : zip_equal(parts, regroup(builder, sources, segment.places, lanes_)))
      member.push_back(value);
  }
  return join_parts(gang_, bundle_, parts);
}

}  // namespace lanewise::compiler::simd
