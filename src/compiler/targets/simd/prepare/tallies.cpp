#include "compiler/targets/simd/prepare/tallies.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/passes/instrument.hpp"
#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/prepare/access.hpp"
#include "core/abi.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

constexpr std::size_t kMaxTallies = 8;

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

/// The same offset and guard, from another root.
Value* rebased(IRBuilderBase& builder, Value* pointer, GlobalVariable* root) {
  if (auto* step = dyn_cast<GetElementPtrInst>(pointer)) {
    return builder.CreateGEP(step->getSourceElementType(), rebased(builder, step->getPointerOperand(), root),
                             SmallVector<Value*>(step->indices()));
  }
  const CallInst* guard = as_op(pointer, Op::Guard);
  if (guard == nullptr) return root;
  return emit(builder, Op::Guard,
              {rebased(builder, guard->getOperand(0), root), guard->getOperand(1), guard->getOperand(2)});
}

void redirect(AtomicRMWInst& update, const Tally& tally) {
  IRBuilder<> builder(&update);
  Value* bytes = emit_at(builder, Op::Argument, tally.slot + offsetof(abi::BufferSlot, size), builder.getInt64Ty());
  Instruction* if_small = nullptr;
  Instruction* if_large = nullptr;
  SplitBlockAndInsertIfThenElse(builder.CreateICmpULE(bytes, builder.getInt64(kMaxTallyBytes)), update.getIterator(),
                                &if_small, &if_large);
  builder.SetInsertPoint(if_small);
  builder.CreateAtomicRMW(update.getOperation(), rebased(builder, update.getPointerOperand(), tally.copy),
                          update.getValOperand(), update.getAlign(), update.getOrdering());
  if (CallInst* guard = as_op(update.getPointerOperand(), Op::Guard)) guard->moveBefore(if_large->getIterator());
  update.moveBefore(if_large->getIterator());
}

}  // namespace

std::vector<Tally> keep_tallies(KernelForm& kernel) {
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
    auto* bytes = ArrayType::get(llvm::Type::getInt8Ty(*kernel.context), kMaxTallyBytes);
    tallies.push_back(
        {slot, merging_operation(*updates[0]),
         type->isFloatingPointTy() ? ConstantFP::getNegativeZero(type) : identity_of(*reduction_of(*updates[0]), type),
         new GlobalVariable(*kernel.module, bytes, false, GlobalValue::InternalLinkage, UndefValue::get(bytes),
                            "lw.tally", nullptr, GlobalValue::NotThreadLocal, kWorkgroup)});
    for (AtomicRMWInst* update : updates) redirect(*update, tallies.back());
  }
  return tallies;
}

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
