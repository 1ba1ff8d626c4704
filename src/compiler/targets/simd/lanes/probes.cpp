#include "compiler/targets/simd/lanes/probes.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

Value* launch_of(Gang& gang) { return gang.builder.GetInsertBlock()->getParent()->getArg(0); }

Value* at(Gang& gang, Value* start, std::uint64_t offset) {
  return gang.builder.CreatePtrAdd(start, gang.builder.getInt64(offset));
}

/// The log's accesses are volatile, so that nothing that tidies the kernel's own moves them.
Value* field(Gang& gang, std::uint64_t offset) {
  return gang.builder.CreateLoad(gang.builder.getPtrTy(), at(gang, launch_of(gang), offset), true);
}

/// Gives the new cursor.
Value* append_event(Gang& gang, Values& values, CallInst& probe) {
  IRBuilderBase& builder = gang.builder;
  Value* lanes = gang.bits(gang.both(gang.mask, values.vector(probe.getOperand(kProbeCondition))));
  Value* value = probe.arg_size() > kProbeValue ? values.vector(probe.getOperand(kProbeValue)) : nullptr;
  const std::uint32_t size =
      sizeof(ProbeEvent) + (value != nullptr ? kProbeLanes * value->getType()->getScalarSizeInBits() / 8 : 0);

  Value* event = field(gang, offsetof(ProbedLaunch, cursor));
  const auto put = [&](std::uint64_t offset, Value* part) {
    builder.CreateAlignedStore(part, at(gang, event, offset), Align(4), true);
  };
  put(offsetof(ProbeEvent, probe), probe.getOperand(kProbeNumber));
  put(offsetof(ProbeEvent, size), builder.getInt32(size));
  put(offsetof(ProbeEvent, first_thread), gang.first_index);
  put(offsetof(ProbeEvent, lanes), builder.CreateZExt(lanes, builder.getInt32Ty()));
  if (value != nullptr) put(sizeof(ProbeEvent), value);
  Value* end = at(gang, event, size);
  builder.CreateStore(end, at(gang, launch_of(gang), offsetof(ProbedLaunch, cursor)), true);
  return end;
}

void flush(Gang& gang) {
  IRBuilderBase& builder = gang.builder;
  builder.CreateCall(FunctionType::get(builder.getVoidTy(), {builder.getPtrTy()}, false),
                     field(gang, offsetof(ProbedLaunch, flush)), {launch_of(gang)});
}

bool is_written(const CallInst& probe) { return !is_zero(probe.getOperand(kProbeCondition)); }
bool is_rare(const CallInst& probe) { return !is_zero(probe.getOperand(kProbeIsRare)); }

/// Only a block's last probe, and every so many before it, need look. That saves most of the branches.
bool looks_at_limit(const CallInst& probe) {
  std::size_t later = 0;
  for (const Instruction* next = probe.getNextNode(); next != nullptr; next = next->getNextNode()) {
    if (is_probe(next) && is_written(*cast<CallInst>(next)) && !is_rare(*cast<CallInst>(next))) ++later;
  }
  return later % kUncheckedEvents == 0;
}

}  // namespace

void write_probe(Gang& gang, Values& values, CallInst& probe) {
  if (!is_written(probe)) return;
  IRBuilderBase& builder = gang.builder;
  if (is_rare(probe)) {
    return gang.rarely(builder.CreateNot(values.holds_in(gang.mask, probe.getOperand(kProbeCondition), false)), [&] {
      append_event(gang, values, probe);
      flush(gang);
    });
  }
  Value* cursor = append_event(gang, values, probe);
  if (!looks_at_limit(probe)) return;
  gang.rarely(builder.CreateICmpUGT(cursor, field(gang, offsetof(ProbedLaunch, limit))), [&] { flush(gang); });
}

}  // namespace lanewise::compiler::simd
