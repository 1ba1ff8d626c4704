#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/targets/spirv/steps.hpp"

namespace lanewise::compiler::spirv {
namespace {

using namespace llvm;

constexpr unsigned kLargestAccess = 16;

/// One load or store, cut into equal pieces.
class Pieces {
 public:
  Pieces(Instruction& access, const MemoryRules& rules)
      : access_(access),
        builder_(&access),
        pointer_(getLoadStorePointerOperand(&access)),
        sizes_(rules.of(space_of(pointer_))),
        type_(getLoadStoreType(&access)) {
    const std::uint64_t bytes = access.getDataLayout().getTypeStoreSize(type_);
    if (type_->isIntegerTy()) type_ = builder_.getIntNTy(8 * bytes);
    size_ = std::min<unsigned>(commonAlignment(getLoadStoreAlignment(&access), bytes).value(), sizes_.largest);
    count_ = bytes / size_;
    const bool is_wide = type_->getScalarSizeInBits() >= 64 || sizes_.word == 8 || access.isAtomic();
    lane_bits_ = std::min(8 * size_, is_wide ? 64U : 32U);
    piece_ = builder_.getIntNTy(lane_bits_);
    if (8 * size_ > lane_bits_) piece_ = FixedVectorType::get(piece_, 8 * size_ / lane_bits_);
  }

  void load() {
    Values parts;
    for (unsigned i = 0; i < count_; ++i) append_range(parts, to_parts(builder_, load_piece(i), lane_bits_));
    Value* whole = from_parts(builder_, parts, type_);
    replace(access_, builder_.CreateTrunc(whole, access_.getType()));
  }

  void store() {
    const Values parts = to_parts(builder_, builder_.CreateZExt(access_.getOperand(0), type_), lane_bits_);
    const std::size_t each = parts.size() / count_;
    for (unsigned i = 0; i < count_; ++i) {
      store_piece(i, from_parts(builder_, ArrayRef(parts).slice(i * each, each), piece_));
    }
    access_.eraseFromParent();
  }

 private:
  Value* pointer_to(unsigned index) {
    return index == 0 ? pointer_ : builder_.CreatePtrAdd(pointer_, builder_.getInt64(index * size_));
  }
  Align align_of(unsigned index) const { return commonAlignment(getLoadStoreAlignment(&access_), index * size_); }
  bool is_private() const { return space_of(pointer_) == kPrivate; }

  /// Whether a piece can be moved only with the word around it.
  bool needs_word() const { return size_ < (access_.isAtomic() ? sizes_.word : sizes_.smallest); }

  template <typename Access>
  Access* like_original(Access* made) {
    made->setVolatile(access_.isVolatile() && !is_private());
    if (access_.isAtomic() && !is_private()) made->setAtomic(AtomicOrdering::Monotonic);
    made->copyMetadata(access_, {LLVMContext::MD_invariant_load, LLVMContext::MD_nontemporal});
    return made;
  }

  Value* load_piece(unsigned index) {
    if (!needs_word()) return like_original(builder_.CreateAlignedLoad(piece_, pointer_to(index), align_of(index)));
    const WordPart part(builder_, pointer_to(index), align_of(index), sizes_.word);
    Value* word = like_original(builder_.CreateAlignedLoad(part.type, part.word_pointer, part.word_align));
    return part.extract(builder_, word, piece_);
  }

  void store_piece(unsigned index, Value* value) {
    if (!needs_word()) {
      like_original(builder_.CreateAlignedStore(value, pointer_to(index), align_of(index)));
      return;
    }
    const WordPart part(builder_, pointer_to(index), align_of(index), sizes_.word);
    const auto change = [&](AtomicRMWInst::BinOp operation, Value* pointer, Value* operand, Align align) {
      builder_.CreateAtomicRMW(operation, pointer, operand, align, AtomicOrdering::Monotonic);
    };
    if (is_private()) {
      Value* old = builder_.CreateAlignedLoad(part.type, part.word_pointer, part.word_align);
      Value* word =
          builder_.CreateOr(builder_.CreateAnd(old, part.others(builder_, piece_)), part.place(builder_, value));
      builder_.CreateAlignedStore(word, part.word_pointer, part.word_align);
    } else if (access_.isAtomic() || access_.isVolatile()) {
      change(AtomicRMWInst::Xchg, pointer_to(index), value, align_of(index));
    } else {
      // Other invocations may be writing the rest of the word. Clearing only the bits that are to be zero keeps
      // the value steady while several write the same one.
      change(AtomicRMWInst::And, part.word_pointer,
             builder_.CreateOr(part.others(builder_, piece_), part.place(builder_, value)), part.word_align);
      change(AtomicRMWInst::Or, part.word_pointer, part.place(builder_, value), part.word_align);
    }
  }

  Instruction& access_;
  IRBuilder<> builder_;
  Value* pointer_;
  const Granularity& sizes_;
  llvm::Type* type_;
  llvm::Type* piece_;
  unsigned size_;
  unsigned count_;
  unsigned lane_bits_;
};

void lower_private_atomics(Function& entry) {
  for (AtomicRMWInst* atomic : all_of_kind<AtomicRMWInst>(entry)) {
    if (atomic->getPointerAddressSpace() == kPrivate) lowerAtomicRMWInst(atomic);
  }
  for (AtomicCmpXchgInst* atomic : all_of_kind<AtomicCmpXchgInst>(entry)) {
    if (atomic->getPointerAddressSpace() == kPrivate) lowerAtomicCmpXchgInst(atomic);
  }
}

bool has_wide_workgroup_atomic(Function& entry) {
  return any_of(instructions(entry), [](Instruction& access) {
    const Use* pointer = pointer_operand(access);
    return pointer != nullptr && access.isAtomic() && space_of(*pointer) == kWorkgroup &&
           accessed_type(access)->getPrimitiveSizeInBits() == 64;
  });
}

}  // namespace

MemoryRules::MemoryRules(Function& entry, const Target& target) {
  const unsigned smallest = !target.has(Feature::Storage16) ? 4 : target.has(Feature::Storage8) ? 1 : 2;
  spaces_[kBuffer] = {smallest, kLargestAccess};
  if (target.has(Feature::ExplicitWorkgroupLayout)) {
    spaces_[kWorkgroup] = {target.has(Feature::Int8) && target.has(Feature::Int16) ? 1U : 4U, kLargestAccess};
  } else if (has_wide_workgroup_atomic(entry)) {
    spaces_[kWorkgroup] = {8, 8, 8};
  }
}

void split_accesses(KernelForm& kernel, const MemoryRules& rules) {
  lower_private_atomics(kernel.entry());
  for (Instruction* access : all_of_kind<Instruction>(kernel.entry())) {
    if (isa<LoadInst>(access)) {
      Pieces(*access, rules).load();
    } else if (isa<StoreInst>(access)) {
      Pieces(*access, rules).store();
    }
  }
}

}  // namespace lanewise::compiler::spirv
