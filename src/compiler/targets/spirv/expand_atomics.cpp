#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/targets/spirv/steps.hpp"

namespace lanewise::compiler::spirv {
namespace {

using namespace llvm;

constexpr AtomicOrdering kRelaxed = AtomicOrdering::Monotonic;

bool is_native(const AtomicRMWInst& atomic, const Target& target) {
  using enum AtomicRMWInst::BinOp;
  llvm::Type* type = atomic.getType();
  if (type->isIntegerTy())
    return is_contained({Xchg, Add, Sub, And, Or, Xor, Max, Min, UMax, UMin}, atomic.getOperation());
  if (atomic.getOperation() != FAdd || !(type->isFloatTy() || type->isDoubleTy())) return false;
  if (atomic.getPointerAddressSpace() == kBuffer) {
    return target.has(type->isFloatTy() ? Feature::BufferAtomicAddF32 : Feature::BufferAtomicAddF64);
  }
  return target.has(Feature::ExplicitWorkgroupLayout) &&
         target.has(type->isFloatTy() ? Feature::WorkgroupAtomicAddF32 : Feature::WorkgroupAtomicAddF64);
}

/// Applies `update` by compare-and-swap on the word around the value, and gives the old value.
Value* update_in_loop(Instruction& atomic, Align align, unsigned word_bytes,
                      function_ref<Value*(IRBuilder<>&, Value*)> update) {
  llvm::Type* type = accessed_type(atomic);
  IRBuilder<> builder(&atomic);
  const WordPart part(builder, *pointer_operand(atomic), align, word_bytes);
  LoadInst* first = builder.CreateAlignedLoad(part.type, part.word_pointer, part.word_align);
  first->setAtomic(kRelaxed);

  BasicBlock* after = first->getParent()->splitBasicBlock(&atomic);
  BasicBlock* loop = BasicBlock::Create(atomic.getContext(), "", after->getParent(), after);
  first->getParent()->getTerminator()->setSuccessor(0, loop);
  builder.SetInsertPoint(loop);
  PHINode* expected = builder.CreatePHI(part.type, 2);
  Value* old = part.extract(builder, expected, type);
  Value* wanted = builder.CreateOr(builder.CreateAnd(expected, part.others(builder, type)),
                                   part.place(builder, update(builder, old)));
  Value* seen = builder.CreateExtractValue(
      builder.CreateAtomicCmpXchg(part.word_pointer, expected, wanted, part.word_align, kRelaxed, kRelaxed), 0);
  builder.CreateCondBr(builder.CreateICmpEQ(seen, expected), after, loop);
  expected->addIncoming(first, first->getParent());
  expected->addIncoming(seen, loop);
  return old;
}

unsigned bytes_of(const Instruction& atomic) { return accessed_type(atomic)->getPrimitiveSizeInBits() / 8; }

void expand(AtomicRMWInst& atomic, unsigned word, const Target& target) {
  if (bytes_of(atomic) < word || !is_native(atomic, target)) {
    const auto update = [&](IRBuilder<>& builder, Value* old) {
      return buildAtomicRMWValue(atomic.getOperation(), builder, old, atomic.getValOperand());
    };
    replace(atomic, update_in_loop(atomic, atomic.getAlign(), std::max(word, bytes_of(atomic)), update));
  }
}

void expand(AtomicCmpXchgInst& atomic, unsigned word) {
  if (bytes_of(atomic) < word) {
    Value* matched = nullptr;
    Value* old = update_in_loop(atomic, atomic.getAlign(), word, [&](IRBuilder<>& builder, Value* seen) {
      matched = builder.CreateICmpEQ(seen, atomic.getCompareOperand());
      return builder.CreateSelect(matched, atomic.getNewValOperand(), seen);
    });
    IRBuilder<> builder(&atomic);
    replace(atomic, builder.CreateInsertValue(builder.CreateInsertValue(PoisonValue::get(atomic.getType()), old, 0),
                                              matched, 1));
  }
}

}  // namespace

void expand_atomics(KernelForm& kernel, const MemoryRules& rules, const Target& target) {
  for (AtomicRMWInst* atomic : all_of_kind<AtomicRMWInst>(kernel.entry())) {
    expand(*atomic, rules.of(atomic->getPointerAddressSpace()).word, target);
  }
  for (AtomicCmpXchgInst* atomic : all_of_kind<AtomicCmpXchgInst>(kernel.entry())) {
    expand(*atomic, rules.of(atomic->getPointerAddressSpace()).word);
  }
}

}  // namespace lanewise::compiler::spirv
