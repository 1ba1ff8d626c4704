#include "compiler/passes/arguments_in_place.hpp"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

struct Uses {
  SmallVector<LoadInst*> loads;
  SmallVector<Instruction*> others;
};

void collect_uses(Value& pointer, Uses& uses) {
  for (User* user : pointer.users()) {
    if (isa<GetElementPtrInst>(user) || op_of(user) == Op::Guard) {
      collect_uses(*user, uses);
    } else if (auto* load = dyn_cast<LoadInst>(user)) {
      uses.loads.push_back(load);
    } else {
      uses.others.push_back(cast<Instruction>(user));
    }
  }
}

/// Where in the block the bytes of a variable come from, if the kernel starts by filling it from there, in order, and
/// from then on only loads from it.
std::optional<std::uint32_t> source_of(AllocaInst& variable, Uses uses) {
  const BasicBlock* start = &variable.getFunction()->front();
  if (any_of(uses.others, [&](const Instruction* use) { return use->getParent() != start; })) return std::nullopt;
  sort(uses.others, [](const Instruction* a, const Instruction* b) { return a->comesBefore(b); });

  const DataLayout& layout = variable.getDataLayout();
  std::optional<std::uint32_t> source;
  std::uint64_t filled = 0;
  for (Instruction* use : uses.others) {
    if (filled == 0 && isa<MemSetInst>(use)) continue;
    auto* store = dyn_cast<StoreInst>(use);
    const CallInst* word = store != nullptr ? as_op(store->getValueOperand(), Op::Argument) : nullptr;
    if (word == nullptr) return std::nullopt;
    if (!source) source = constant_operand(*word, 0);
    APInt offset(64, 0);
    const Value* base = store->getPointerOperand()->stripAndAccumulateConstantOffsets(layout, offset, true);
    if (base != &variable || offset != filled || constant_operand(*word, 0) != *source + filled) return std::nullopt;
    filled += layout.getTypeStoreSize(word->getType());
  }
  const auto is_early = [&](const LoadInst* load) {
    return load->getParent() == start && load->comesBefore(uses.others.back());
  };
  return source && filled == *variable.getAllocationSize(layout) && none_of(uses.loads, is_early) ? source
                                                                                                  : std::nullopt;
}

/// The same offsets and guards as lead from a variable to `pointer`, from `start`.
Value* rebase(IRBuilderBase& builder, Value* pointer, Value* start) {
  if (isa<AllocaInst>(pointer)) return start;
  auto& step = *cast<Instruction>(pointer);
  Value* before = rebase(builder, step.getOperand(0), start);
  if (auto* offset = dyn_cast<GetElementPtrInst>(&step))
    return builder.CreateGEP(offset->getSourceElementType(), before, SmallVector<Value*>(offset->indices()));
  return emit(builder, Op::Guard, {before, step.getOperand(1), step.getOperand(2)});
}

void redirect(LoadInst& load, std::uint32_t source, unsigned space) {
  IRBuilder<> builder(&load);
  Value* block = emit_at(builder, Op::Argument, kBlockAddress, builder.getPtrTy(space));
  Value* pointer = rebase(builder, load.getPointerOperand(), builder.CreatePtrAdd(block, builder.getInt64(source)));
  LoadInst* direct = builder.CreateAlignedLoad(load.getType(), pointer, std::min(load.getAlign(), Align(4)));
  direct->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(load.getContext(), {}));
  replace(load, direct);
}

}  // namespace

void read_arguments_in_place(KernelForm& kernel, unsigned space, std::uint64_t least_bytes) {
  // The code that fills a long variable has been cut into several blocks.
  BasicBlock& start = kernel.entry().front();
  while (start.getSingleSuccessor() != nullptr && MergeBlockIntoPredecessor(start.getSingleSuccessor())) {
  }
  for (AllocaInst* variable : all_of_kind<AllocaInst>(kernel.entry())) {
    if (*variable->getAllocationSize(variable->getDataLayout()) < least_bytes) continue;
    Uses uses;
    collect_uses(*variable, uses);
    const std::optional<std::uint32_t> source = source_of(*variable, uses);
    if (!source) continue;
    for (LoadInst* load : uses.loads) redirect(*load, *source, space);
    for (Instruction* write : uses.others) write->eraseFromParent();
  }
}

}  // namespace lanewise::compiler
