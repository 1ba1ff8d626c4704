#include "compiler/targets/spirv/writer/writer.hpp"

namespace lanewise::compiler::spirv {
namespace {

using namespace llvm;

const std::map<AtomicRMWInst::BinOp, spv::Op> kUpdates{
    {AtomicRMWInst::Xchg, spv::OpAtomicExchange}, {AtomicRMWInst::Add, spv::OpAtomicIAdd},
    {AtomicRMWInst::Sub, spv::OpAtomicISub},      {AtomicRMWInst::And, spv::OpAtomicAnd},
    {AtomicRMWInst::Or, spv::OpAtomicOr},         {AtomicRMWInst::Xor, spv::OpAtomicXor},
    {AtomicRMWInst::Max, spv::OpAtomicSMax},      {AtomicRMWInst::Min, spv::OpAtomicSMin},
    {AtomicRMWInst::UMax, spv::OpAtomicUMax},     {AtomicRMWInst::UMin, spv::OpAtomicUMin},
    {AtomicRMWInst::FAdd, spv::OpAtomicFAddEXT},
};

bool is_narrow(const llvm::Type* type) { return type->isIntegerTy(8) || type->isIntegerTy(16); }

Words joined(Words first, const Words& second) {
  first.append(second);
  return first;
}

}  // namespace

/// All of a device's work is on one queue family, and that scope needs no further feature.
Id Writer::scope_of(unsigned space) {
  return out_.word(space == kWorkgroup  ? spv::ScopeWorkgroup
                   : uses_memory_model_ ? spv::ScopeQueueFamily
                                        : spv::ScopeDevice);
}

Id Writer::semantics(unsigned memories) {
  if (memories == 0) return out_.word(spv::MemorySemanticsMaskNone);
  std::uint32_t mask = spv::MemorySemanticsAcquireReleaseMask;
  if ((memories & kWorkgroupMemory) != 0) mask |= spv::MemorySemanticsWorkgroupMemoryMask;
  if ((memories & kBufferMemory) != 0) mask |= spv::MemorySemanticsUniformMemoryMask;
  if (uses_memory_model_) mask |= spv::MemorySemanticsMakeAvailableMask | spv::MemorySemanticsMakeVisibleMask;
  return out_.word(mask);
}

Words Writer::memory_operands(Instruction& access) {
  const unsigned space = getLoadStoreAddressSpace(&access);
  Words operands{access.isVolatile() ? spv::MemoryAccessVolatileMask : spv::MemoryAccessMaskNone};
  if (space == kBuffer) {
    operands[0] |= spv::MemoryAccessAlignedMask;
    if (access.hasMetadata(LLVMContext::MD_nontemporal)) operands[0] |= spv::MemoryAccessNontemporalMask;
    operands.push_back(std::min<std::uint64_t>(getLoadStoreAlignment(&access).value(), 16));
  }
  if (uses_memory_model_ && (space == kWorkgroup || (space == kBuffer && !is_steady(access)))) {
    operands[0] |= spv::MemoryAccessNonPrivatePointerMask;
    if (access.isVolatile()) {
      operands[0] |=
          isa<LoadInst>(access) ? spv::MemoryAccessMakePointerVisibleMask : spv::MemoryAccessMakePointerAvailableMask;
      operands.push_back(scope_of(space));
    }
  }
  return operands;
}

/// The pointer, scope and semantics.
Words Writer::atomic_operands(Instruction& access) {
  const unsigned space = space_of(*pointer_operand(access));
  if (accessed_type(access)->isIntegerTy(64)) {
    need(space == kBuffer ? Feature::BufferAtomics64 : Feature::WorkgroupAtomics64, "64-bit atomics on this memory");
    out_.require(spv::CapabilityInt64Atomics);
  }
  return {pointer_for(access), scope_of(space), semantics(0)};
}

Id Writer::write_load(LoadInst& load) {
  const Id type = stored_type(load.getType(), load.getPointerAddressSpace());
  if (load.isAtomic()) return out_.compute(spv::OpAtomicLoad, type, atomic_operands(load));
  const Id value = out_.compute(spv::OpLoad, type, joined({pointer_for(load)}, memory_operands(load)));
  return is_narrow(load.getType()) ? out_.compute(spv::OpUConvert, integer_type(32), {value}) : value;
}

void Writer::write_store(StoreInst& store) {
  llvm::Type* type = getLoadStoreType(&store);
  Id value = id(store.getValueOperand());
  if (store.isAtomic()) return out_.execute(spv::OpAtomicStore, joined(atomic_operands(store), {value}));
  if (is_narrow(type))
    value = out_.compute(spv::OpUConvert, stored_type(type, store.getPointerAddressSpace()), {value});
  out_.execute(spv::OpStore, joined({pointer_for(store), value}, memory_operands(store)));
}

Id Writer::write_update(AtomicRMWInst& update) {
  if (update.isFloatingPointOperation()) {
    out_.require("SPV_EXT_shader_atomic_float_add");
    out_.require(update.getType()->isFloatTy() ? spv::CapabilityAtomicFloat32AddEXT
                                               : spv::CapabilityAtomicFloat64AddEXT);
  }
  return out_.compute(kUpdates.at(update.getOperation()), type_of(update.getType()),
                      joined(atomic_operands(update), {id(update.getValOperand())}));
}

Id Writer::write_swap(AtomicCmpXchgInst& swap) {
  const Id expected = id(swap.getCompareOperand());
  const Id old = out_.compute(spv::OpAtomicCompareExchange, type_of(accessed_type(swap)),
                              joined(atomic_operands(swap), {semantics(0), id(swap.getNewValOperand()), expected}));
  const Id matched = out_.compute(spv::OpIEqual, bool_type(), {old, expected});
  return out_.compute(spv::OpCompositeConstruct, type_of(swap.getType()), {old, matched});
}

void Writer::write_barrier(spv::Scope scope, unsigned memories) {
  out_.execute(spv::OpControlBarrier, {out_.word(scope), out_.word(scope), semantics(memories)});
}

void Writer::write_fence(FenceInst& fence) {
  const Id scope = scope_of(fence.getSyncScopeID() == SyncScope::System ? kBuffer : kWorkgroup);
  out_.execute(spv::OpMemoryBarrier, {scope, semantics(kWorkgroupMemory | kBufferMemory)});
}

}  // namespace lanewise::compiler::spirv
