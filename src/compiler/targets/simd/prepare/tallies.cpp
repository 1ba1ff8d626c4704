#include "compiler/targets/simd/prepare/tallies.hpp"

#include <llvm/ADT/MapVector.h>

#include "compiler/passes/instrument.hpp"
#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/prepare/access.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

constexpr std::size_t kMaxTallies = 8;
constexpr StringLiteral kTallyMark = "lw.tally";

using Updates = SmallVector<AtomicRMWInst*>;

AtomicRMWInst::BinOp merging_operation(const AtomicRMWInst& update) {
  return update.getOperation() == AtomicRMWInst::Sub ? AtomicRMWInst::Add : update.getOperation();
}

/// Whether the updates are all alike, and nothing else touches their buffer.
bool are_unobserved(const Updates& updates, Function& entry) {
  const AtomicRMWInst& first = *updates[0];
  return all_of(instructions(entry), [&](Instruction& other) {
    const Use* pointer = pointer_operand(other);
    if (pointer == nullptr || (*pointer)->getType()->getPointerAddressSpace() != kBuffer) return true;
    if (!is_contained(updates, &other)) return are_apart(first, other);
    return other.getType() == first.getType() &&
           merging_operation(cast<AtomicRMWInst>(other)) == merging_operation(first);
  });
}

}  // namespace

std::vector<Tally> keep_tallies(KernelForm& kernel, Scratch& scratch) {
  // An instrumented kernel may work in a copy of the buffer, far from its address.
  if (any_of(all_of_kind<CallInst>(kernel.entry()), is_probe)) return {};
  MapVector<std::uint32_t, Updates> by_slot;
  for (AtomicRMWInst* update : all_of_kind<AtomicRMWInst>(kernel.entry())) {
    const CallInst* buffer = as_op(base_of(update->getPointerOperand()), Op::Argument);
    if (buffer != nullptr && update->use_empty() && reduction_of(*update))
      by_slot[constant_operand(*buffer, 0)].push_back(update);
  }
  std::vector<Tally> tallies;
  for (const auto& [slot, updates] : by_slot) {
    if (tallies.size() == kMaxTallies || !are_unobserved(updates, kernel.entry())) continue;
    llvm::Type* type = updates[0]->getType();
    MDNode* mark =
        MDNode::get(*kernel.context, ConstantAsMetadata::get(IRBuilder<>(*kernel.context).getInt64(tallies.size())));
    for (AtomicRMWInst* update : updates) update->setMetadata(kTallyMark, mark);
    tallies.push_back(
        {slot, merging_operation(*updates[0]), *reduction_of(*updates[0]),
         type->isFloatingPointTy() ? ConstantFP::getNegativeZero(type) : identity_of(*reduction_of(*updates[0]), type),
         scratch.add_fixed(kTallyEntries * (kTallyEntryBytes + sizeof(std::uint64_t)) + kCacheLine)});
  }
  return tallies;
}

const Tally* tally_of(const Instruction& update, ArrayRef<Tally> tallies) {
  const MDNode* mark = update.getMetadata(kTallyMark);
  return mark != nullptr ? &tallies[mdconst::extract<ConstantInt>(mark->getOperand(0))->getZExtValue()] : nullptr;
}

bool is_tallied(const Instruction& update) { return update.hasMetadata(kTallyMark); }

std::optional<Reduction> reduction_of(const AtomicRMWInst& update) {
  switch (update.getOperation()) {
    case AtomicRMWInst::Add:
    case AtomicRMWInst::Sub:
      return Reduction::Add;
    case AtomicRMWInst::FAdd:
      // Old values from a tree of sums would match no order of the lanes.
      return update.use_empty() && !update.getType()->isHalfTy() ? std::optional(Reduction::Add) : std::nullopt;
    case AtomicRMWInst::And:
      return Reduction::And;
    case AtomicRMWInst::Or:
      return Reduction::Or;
    case AtomicRMWInst::Xor:
      return Reduction::Xor;
    case AtomicRMWInst::Min:
      return Reduction::Min;
    case AtomicRMWInst::Max:
      return Reduction::Max;
    case AtomicRMWInst::UMin:
      return Reduction::UnsignedMin;
    case AtomicRMWInst::UMax:
      return Reduction::UnsignedMax;
    default:
      return std::nullopt;
  }
}

}  // namespace lanewise::compiler::simd
