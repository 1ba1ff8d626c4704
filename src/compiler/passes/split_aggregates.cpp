#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

using Path = SmallVector<unsigned, 4>;

/// Calls `visit(type, path, offset)` for each scalar and vector in a type.
template <typename Visit>
void for_each_leaf(const DataLayout& layout, llvm::Type* type, const Visit& visit, const Path& path = {},
                   std::uint64_t offset = 0) {
  if (!type->isAggregateType()) return visit(type, path, offset);
  auto* record = dyn_cast<StructType>(type);
  const std::uint64_t count = record != nullptr ? record->getNumElements() : type->getArrayNumElements();
  for (unsigned i = 0; i < count; ++i) {
    llvm::Type* part = GetElementPtrInst::getTypeAtIndex(type, i);
    const std::uint64_t within =
        record != nullptr ? layout.getStructLayout(record)->getElementOffset(i) : i * layout.getTypeAllocSize(part);
    Path longer = path;
    longer.push_back(i);
    for_each_leaf(layout, part, visit, longer, offset + within);
  }
}

/// The instruction's work on one leaf.
Value* split_leaf(IRBuilder<>& builder, Instruction& whole, llvm::Type* type, const Path& path, std::uint64_t offset) {
  const auto moved = [&](Value* pointer) { return builder.CreatePtrAdd(pointer, builder.getInt64(offset)); };
  const auto part = [&](Value* value) { return builder.CreateExtractValue(value, path); };
  if (auto* load = dyn_cast<LoadInst>(&whole)) {
    return builder.CreateAlignedLoad(type, moved(load->getPointerOperand()), commonAlignment(load->getAlign(), offset),
                                     load->isVolatile());
  }
  if (auto* store = dyn_cast<StoreInst>(&whole)) {
    return builder.CreateAlignedStore(part(store->getValueOperand()), moved(store->getPointerOperand()),
                                      commonAlignment(store->getAlign(), offset), store->isVolatile());
  }
  if (auto* select = dyn_cast<SelectInst>(&whole)) {
    return builder.CreateSelect(select->getCondition(), part(select->getTrueValue()), part(select->getFalseValue()));
  }
  if (isa<FreezeInst>(whole)) return builder.CreateFreeze(part(whole.getOperand(0)));

  auto& phi = cast<PHINode>(whole);
  PHINode* leaf = PHINode::Create(type, phi.getNumIncomingValues(), "", phi.getIterator());
  for (BasicBlock* from : phi.blocks()) {
    const int seen = leaf->getBasicBlockIndex(from);
    leaf->addIncoming(
        seen >= 0 ? leaf->getIncomingValue(seen)
                  : IRBuilder<>(from->getTerminator()).CreateExtractValue(phi.getIncomingValueForBlock(from), path),
        from);
  }
  return leaf;
}

}  // namespace

void split_aggregates(KernelForm& kernel) {
  Function& entry = kernel.entry();
  bool changed = false;
  for (Instruction* whole : all_of_kind<Instruction>(entry)) {
    if (!isa<LoadInst, StoreInst, SelectInst, FreezeInst, PHINode>(whole)) continue;
    llvm::Type* type = isa<StoreInst>(whole) ? getLoadStoreType(whole) : whole->getType();
    if (!type->isAggregateType()) continue;
    IRBuilder<> builder(whole);
    if (isa<PHINode>(whole)) builder.SetInsertPoint(whole->getParent()->getFirstInsertionPt());
    Value* rebuilt = PoisonValue::get(type);
    for_each_leaf(entry.getDataLayout(), type, [&](llvm::Type* leaf, const Path& path, std::uint64_t offset) {
      Value* value = split_leaf(builder, *whole, leaf, path, offset);
      if (!isa<StoreInst>(whole)) rebuilt = builder.CreateInsertValue(rebuilt, value, path);
    });
    if (!isa<StoreInst>(whole)) whole->replaceAllUsesWith(rebuilt);
    whole->eraseFromParent();
    changed = true;
  }

  for (ExtractValueInst* extract : all_of_kind<ExtractValueInst>(entry)) {
    if (extract->getType()->isAggregateType()) continue;
    if (Value* inserted = FindInsertedValue(extract->getAggregateOperand(), extract->getIndices())) {
      replace(*extract, inserted);
      changed = true;
    }
  }
  if (changed) run_llvm_passes(entry, "instsimplify,dce");
}

}  // namespace lanewise::compiler
