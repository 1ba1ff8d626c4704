// LLVM keeps a place in a register only if the loop is sure to store to it, and cannot tell guarded fields apart.
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/prepare/prepare.hpp"
#include "compiler/targets/simd/prepare/strides.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

/// Each takes a vector register for the whole loop.
constexpr std::size_t kMaxPlaces = 8;

/// All that a loop does to one element.
struct Place {
  /// The first is a store.
  SmallVector<Access> accesses;
  Instruction* before = nullptr;
  SmallVector<Instruction*> after;
  /// A load that the first trip is sure to reach, if there is one.
  std::optional<Access> sure_load;
  bool is_surely_stored = false;
};

/// Nothing if the loop does something through which another invocation could rightly see its stores.
std::optional<SmallVector<Access>> plain_accesses(const Loop& loop) {
  SmallVector<Access> accesses;
  for (BasicBlock* block : loop.blocks()) {
    for (Instruction& value : *block) {
      if (!value.mayReadOrWriteMemory() || op_of(&value) == Op::Report) continue;
      const std::optional<Access> access = Access::of(value);
      if (!access || access->is_volatile()) return std::nullopt;
      accesses.push_back(*access);
    }
  }
  return accesses;
}

bool is_same(const Access& a, const Access& b) {
  return a.base == b.base && a.offset == b.offset && a.ok == b.ok && a.type == b.type;
}

bool may_overlap(const Access& a, const Access& b) {
  if (a.is_local() != b.is_local() || are_apart(*a.instruction, *b.instruction)) return false;
  const std::optional<Distance> distance = Distance::between(a, b);
  return !distance || (distance->bytes < std::int64_t{a.bytes()} && -distance->bytes < std::int64_t{b.bytes()});
}

class PlaceFinder {
 public:
  explicit PlaceFinder(Function& entry) : own_(derived_from_ids(entry)), dominators_(entry), loops_(dominators_) {}

  SmallVector<Place> run() {
    // Blocks are added only in the first round, so that what the second finds stays true.
    for (Loop* loop : loops_.getLoopsInPreorder()) {
      if (!candidates_in(*loop).empty()) give_own_edges(*loop);
    }
    SmallVector<Place> places;
    for (Loop* loop : loops_.getLoopsInPreorder()) {
      if (loop->getLoopPreheader() == nullptr || !loop->hasDedicatedExits()) continue;
      for (Place& place : candidates_in(*loop)) places.push_back(finished(std::move(place), *loop));
    }
    return places;
  }

 private:
  void give_own_edges(Loop& loop) {
    if (loop.getLoopPreheader() == nullptr) InsertPreheaderForLoop(&loop, &dominators_, &loops_, nullptr, false);
    formDedicatedExitBlocks(&loop, &dominators_, &loops_, nullptr, false);
  }

  SmallVector<Place> candidates_in(const Loop& loop) const {
    const SmallVector<Access> accesses = plain_accesses(loop).value_or(SmallVector<Access>());
    SmallVector<Place> places;
    for (const Access& store : accesses) {
      if (store.is_load() || taken_.contains(store.instruction) || !own_.contains(store.base)) continue;
      if (!loop.isLoopInvariant(store.base) || !loop.isLoopInvariant(store.ok)) continue;
      if (any_of(places, [&](const Place& place) { return is_same(place.accesses[0], store); })) continue;
      if (any_of(accesses, [&](const Access& other) { return !is_same(store, other) && may_overlap(store, other); }))
        continue;
      if (places.size() == kMaxPlaces) return {};
      Place& place = places.emplace_back(Place{{store}});
      for (const Access& other : accesses) {
        if (other.instruction != store.instruction && is_same(store, other)) place.accesses.push_back(other);
      }
    }
    return places;
  }

  Place finished(Place place, const Loop& loop) {
    place.before = loop.getLoopPreheader()->getTerminator();
    SmallVector<BasicBlock*> blocks;
    loop.getUniqueExitBlocks(blocks);
    // A marker stays put while other places' code is added round it.
    for (BasicBlock* exit : blocks)
      place.after.push_back(new FreezeInst(ConstantInt::getTrue(exit->getContext()), "", exit->getFirstInsertionPt()));
    blocks.clear();
    loop.getExitingBlocks(blocks);
    loop.getLoopLatches(blocks);
    for (const Access& access : place.accesses) {
      taken_.insert(access.instruction);
      if (!all_of(blocks, [&](BasicBlock* end) { return dominators_.dominates(access.instruction->getParent(), end); }))
        continue;
      if (access.is_load()) place.sure_load = access;
      place.is_surely_stored |= !access.is_load();
    }
    return place;
  }

  ValueSet own_;
  DominatorTree dominators_;
  LoopInfo loops_;
  /// The accesses that an outer loop holds.
  ValueSet taken_;
};

/// The same access at the builder's place. `stored` is null for a load.
Instruction* repeat_access(IRBuilderBase& builder, const Access& access, Value* stored) {
  Value* pointer = pointer_to(builder, access.base, access.offset);
  if (as_op(*pointer_operand(*access.instruction), Op::Guard))
    pointer = emit(builder, Op::Guard, {pointer, access.ok, builder.getInt32(access.site)});
  Instruction* copy = access.instruction->clone();
  pointer_operand(*copy)->set(pointer);
  if (stored != nullptr) copy->setOperand(0, stored);
  return builder.Insert(copy);
}

/// Returns the new variables.
std::array<AllocaInst*, 3> hold(const Place& place) {
  const Access& store = place.accesses[0];
  IRBuilder<> builder(&store.instruction->getFunction()->front().front());
  llvm::Type* flag = builder.getInt1Ty();
  AllocaInst* held = builder.CreateAlloca(store.type);
  AllocaInst* is_missing = builder.CreateAlloca(flag);
  AllocaInst* is_changed = builder.CreateAlloca(flag);
  Constant* zero = Constant::getNullValue(store.type);
  const auto enter_if = [&](AllocaInst* condition, Instruction* at) {
    builder.SetInsertPoint(at);
    builder.SetInsertPoint(SplitBlockAndInsertIfThen(builder.CreateLoad(flag, condition), at->getIterator(), false));
  };

  builder.SetInsertPoint(place.before);
  builder.CreateStore(place.sure_load ? repeat_access(builder, *place.sure_load, nullptr) : cast<Value>(zero), held);
  builder.CreateStore(builder.getTrue(), is_missing);
  builder.CreateStore(builder.getFalse(), is_changed);
  for (Instruction* exit : place.after) {
    place.is_surely_stored ? builder.SetInsertPoint(exit) : enter_if(is_changed, exit);
    repeat_access(builder, store, builder.CreateLoad(store.type, held));
  }
  for (const Access& access : place.accesses) {
    // A load that no trip reaches may be out of range, without a guard.
    if (access.is_load() && !place.sure_load) {
      enter_if(is_missing, access.instruction);
      builder.CreateStore(repeat_access(builder, access, nullptr), held);
    }
    builder.SetInsertPoint(access.instruction);
    builder.CreateStore(builder.getFalse(), is_missing);
    if (access.is_load()) {
      Value* value = builder.CreateLoad(store.type, held);
      replace(*access.instruction, isa<Constant>(access.ok) ? value : builder.CreateSelect(access.ok, value, zero));
    } else {
      builder.CreateStore(access.instruction->getOperand(0), held);
      builder.CreateStore(builder.getTrue(), is_changed);
      access.instruction->eraseFromParent();
    }
  }
  return {held, is_missing, is_changed};
}

}  // namespace

void hold_places(KernelForm& kernel) {
  SmallVector<AllocaInst*> variables;
  for (const Place& place : PlaceFinder(kernel.entry()).run()) append_range(variables, hold(place));
  if (variables.empty()) return;
  DominatorTree dominators(kernel.entry());
  PromoteMemToReg(variables, dominators);
  remove_dead_code(kernel.entry());
}

}  // namespace lanewise::compiler::simd
