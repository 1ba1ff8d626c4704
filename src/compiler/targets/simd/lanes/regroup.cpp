#include "compiler/targets/simd/lanes/regroup.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/VectorUtils.h>

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

unsigned length_of(Value* vector) { return cast<FixedVectorType>(vector->getType())->getNumElements(); }

Value* resized(IRBuilderBase& builder, Value* vector, unsigned length) {
  const unsigned kept = std::min(length, length_of(vector));
  return length == length_of(vector)
             ? vector
             : builder.CreateShuffleVector(vector, createSequentialMask(0, kept, length - kept));
}

/// Takes one shuffle for each source that has something to give, less one.
Value* pick(IRBuilderBase& builder, ArrayRef<Tagged> sources, ArrayRef<std::int64_t> tags, unsigned length) {
  Value* result = nullptr;
  SmallVector<int, 16> order(length, PoisonMaskElem);
  for (const Tagged& source : sources) {
    bool gives = false;
    for (const auto [index, tag] : enumerate(tags)) {
      const auto* found = find(source.tags, tag);
      if (order[index] != PoisonMaskElem || found == source.tags.end()) continue;
      order[index] = static_cast<int>(found - source.tags.begin() + (result != nullptr ? length : 0));
      gives = true;
    }
    if (!gives) continue;
    Value* vector = resized(builder, source.vector, length);
    if (result == nullptr) {
      result = vector;
      continue;
    }
    result = builder.CreateShuffleVector(result, vector, order);
    for (auto [index, from] : enumerate(order)) from = from == PoisonMaskElem ? from : static_cast<int>(index);
  }
  if (result == nullptr)
    return Constant::getNullValue(FixedVectorType::get(sources[0].vector->getType()->getScalarType(), length));
  return ShuffleVectorInst::isIdentityMask(order, static_cast<int>(length))
             ? result
             : builder.CreateShuffleVector(result, order);
}

/// Packs the sources' elements in the order of `ranking`. Doing so for each half first makes a transposition take
/// n log n shuffles instead of n squared.
SmallVector<Tagged> merge(IRBuilderBase& builder, ArrayRef<Tagged> sources, ArrayRef<std::int64_t> ranking,
                          unsigned length) {
  if (sources.size() == 1) return SmallVector<Tagged>(sources);
  SmallVector<Tagged> halves = merge(builder, sources.take_front(sources.size() / 2), ranking, length);
  halves.append(merge(builder, sources.drop_front(sources.size() / 2), ranking, length));
  const Tags present(make_filter_range(ranking, [&](std::int64_t tag) {
    return any_of(sources, [&](const Tagged& source) { return is_contained(source.tags, tag); });
  }));
  SmallVector<Tagged> packed;
  for (ArrayRef<std::int64_t> left = present; !left.empty(); left = left.drop_front(packed.back().tags.size()))
    packed.push_back({pick(builder, halves, left.take_front(length), length), Tags(left.take_front(length))});
  return packed;
}

}  // namespace

ValueList regroup(IRBuilderBase& builder, ArrayRef<Tagged> sources, ArrayRef<Tags> wanted, unsigned length) {
  SmallVector<Tagged> packed(sources);
  if (sources.size() > 2) {
    SetVector<std::int64_t> ranking;
    for (const Tags& tags : wanted) ranking.insert_range(tags);
    packed = merge(builder, sources, ranking.getArrayRef(), length);
  }
  ValueList results;
  for (const Tags& tags : wanted) results.push_back(resized(builder, pick(builder, packed, tags, length), tags.size()));
  return results;
}

}  // namespace lanewise::compiler::simd
