#include "compiler/targets/spirv/lockstep.hpp"

#include "compiler/targets/spirv/steps.hpp"

namespace lanewise::compiler::spirv {
namespace {

using namespace llvm;

/// Where a volatile load or store of workgroup memory leads; null for any other instruction.
Value* volatile_place(Instruction& access) {
  Value* pointer = getLoadStorePointerOperand(&access);
  if (pointer == nullptr || !access.isVolatile() || space_of(pointer) != kWorkgroup) return nullptr;
  const CallInst* guard = as_op(pointer, Op::Guard);
  return guard != nullptr ? guard->getArgOperand(0) : pointer;
}

/// Whether another place in that variable may be read before any barrier.
bool is_followed_by_exchange(StoreInst& store) {
  Value* own = volatile_place(store);
  SetVector<Instruction*> reached;
  reached.insert(&store);
  for (std::size_t i = 0; i < reached.size(); ++i) {
    Instruction& next = *reached[i];
    Value* place = isa<LoadInst>(next) ? volatile_place(next) : nullptr;
    if (place != nullptr && place != own && base_of(place) == base_of(own)) return true;
    if (is_contained({Op::Barrier, Op::SubgroupBarrier}, op_of(&next))) continue;
    if (!next.isTerminator()) {
      reached.insert(next.getNextNode());
      continue;
    }
    for (BasicBlock* block : successors(&next)) reached.insert(&block->front());
  }
  return false;
}

}  // namespace

void keep_lockstep(KernelForm& kernel) {
  std::vector<StoreInst*> stores = all_of_kind<StoreInst>(kernel.entry());
  std::erase_if(stores, [](StoreInst* store) { return volatile_place(*store) == nullptr; });
  if (none_of(make_pointee_range(stores), is_followed_by_exchange)) return;
  for (StoreInst* store : stores) {
    IRBuilder<> builder(store);
    emit_at(builder, Op::SubgroupBarrier, 0);
    builder.SetInsertPoint(store->getParent(), std::next(store->getIterator()));
    emit_at(builder, Op::SubgroupBarrier, 0);
  }
}

}  // namespace lanewise::compiler::spirv
