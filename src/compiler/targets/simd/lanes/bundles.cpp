#include <llvm/ADT/SetVector.h>

#include "compiler/targets/simd/lanes/rows.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

constexpr unsigned kMaxMembers = 16;
/// How many instructions are searched for the next member.
constexpr unsigned kReach = 200;
constexpr std::uint64_t kMaxElementBytes = 128;

/// The least distance between neighbouring lanes that differ; 0 if none do.
std::uint64_t lane_stride(const Shape& shape, unsigned width) {
  std::uint64_t stride = 0;
  for (unsigned lane = 1; shape.is_known() && lane < width; ++lane) {
    const std::uint64_t step = lane % shape.run == 0 ? 0 : shape.span(lane - 1, 2);
    if (step != 0 && (stride == 0 || step < stride)) stride = step;
  }
  return stride;
}

bool is_alike(const Access& other, const Access& first) {
  return other.bytes() == first.bytes() && !other.is_volatile() &&
         other.instruction->getOpcode() == first.instruction->getOpcode();
}

/// Whether `other` is one more field of the element, of `stride` bytes, that the bundle reaches.
bool is_field(const Access& other, const Bundle& bundle, std::uint64_t stride) {
  return other.base == bundle[0].base && all_of(bundle, [&](const Access& member) {
           const std::uint64_t apart = std::abs(other.offset - member.offset);
           return apart != 0 && apart < stride && apart % other.bytes() == 0;
         });
}

/// Moves the code for `value` above `place`, if it is only arithmetic.
bool hoist(Value* value, Instruction& place) {
  SmallSetVector<Instruction*, 8> needed;
  for (SmallVector<Value*> pending{value}; !pending.empty();) {
    auto* step = dyn_cast<Instruction>(pending.pop_back_val());
    if (step == nullptr || step->getParent() != place.getParent() || step->comesBefore(&place)) continue;
    if (step->mayReadOrWriteMemory()) return false;
    if (needed.insert(step)) append_range(pending, step->operand_values());
  }
  SmallVector<Instruction*> ordered(needed.getArrayRef());
  sort(ordered, [](Instruction* a, Instruction* b) { return a->comesBefore(b); });
  for (Instruction* step : ordered) step->moveBefore(place.getIterator());
  return true;
}

/// Whether `first`'s bundle must not be moved across the instruction.
bool is_in_the_way(Instruction& instruction, const std::optional<Access>& access, const Access& first) {
  if (!(first.is_load() ? instruction.mayWriteToMemory() : instruction.mayReadOrWriteMemory())) return false;
  if (is_prefetch(&instruction)) return false;
  return !access || access->is_volatile() ||
         (access->is_local() == first.is_local() && !are_apart(instruction, *first.instruction));
}

}  // namespace

DenseMap<Instruction*, Bundle> bundle_accesses(BasicBlock& block, const Shapes& shapes, unsigned width) {
  DenseMap<Instruction*, Bundle> bundles;
  for (Instruction* start : SmallVector<Instruction*>(make_pointer_range(block))) {
    const std::optional<Access> first = isa<LoadInst, StoreInst>(start) ? Access::of(*start) : std::nullopt;
    if (!first || bundles.contains(start)) continue;
    Bundle bundle{*first};
    const Shape& shape = shapes[first->base];
    const std::uint64_t stride = lane_stride(shape, width);
    const bool has_rows = !shape.is_known() || stride > kMaxElementBytes;
    const auto belongs = [&](const Access& other) {
      if (!is_alike(other, *first) || !(has_rows ? Rows::can_join(bundle, other) : is_field(other, bundle, stride)))
        return false;
      return !first->is_load() || (hoist(other.ok, *start) && hoist(other.base, *start));
    };
    unsigned distance = (has_rows || stride > first->bytes()) && !first->is_volatile() ? 0 : kReach;
    for (Instruction* next = start->getNextNode();
         next != nullptr && distance++ < kReach && bundle.size() < kMaxMembers; next = next->getNextNode()) {
      const std::optional<Access> other = Access::of(*next);
      if (other && !bundles.contains(next) && belongs(*other)) {
        bundle.push_back(*other);
        distance = 0;
      } else if (is_in_the_way(*next, other, *first)) {
        break;
      }
    }
    for (const Access& member : bundle) bundles[member.instruction];
    bundles[first->is_load() ? start : bundle.back().instruction] = bundle;
  }
  return bundles;
}

}  // namespace lanewise::compiler::simd
