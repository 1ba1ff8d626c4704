#include <llvm/IR/PatternMatch.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/passes/arguments.hpp"
#include "compiler/passes/fat_pointers.hpp"
#include "compiler/passes/steps.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

bool is_true(Value* condition) { return match(condition, m_One()); }

Value* both(IRBuilderBase& builder, Value* a, Value* b) {
  return is_true(a) ? b : is_true(b) ? a : builder.CreateAnd(a, b);
}

Value* saturating_minus(IRBuilderBase& builder, Value* size, std::uint64_t amount) {
  return amount == 0 ? size : builder.CreateBinaryIntrinsic(Intrinsic::usub_sat, size, builder.getInt64(amount));
}

llvm::Type* accessed_type(Instruction& access) {
  return isa<LoadInst, StoreInst>(access) ? getLoadStoreType(&access) : access.getOperand(1)->getType();
}

Align alignment_of(Instruction& access) {
  if (auto* update = dyn_cast<AtomicRMWInst>(&access)) return update->getAlign();
  if (auto* swap = dyn_cast<AtomicCmpXchgInst>(&access)) return swap->getAlign();
  return getLoadStoreAlignment(&access);
}

/// Whether a `memcpy` or `memset` touches only private variables, at places that are known to be in range.
bool is_safe(MemIntrinsic& call) {
  auto* length = dyn_cast<ConstantInt>(call.getLength());
  return length != nullptr && all_of(call.args(), [&](Value* operand) {
           if (!operand->getType()->isPointerTy()) return true;
           APInt offset(64, 0);
           auto* variable =
               dyn_cast<AllocaInst>(operand->stripAndAccumulateConstantOffsets(call.getDataLayout(), offset, true));
           return variable != nullptr &&
                  offset.uadd_sat(length->getValue().zext(64)).ule(*variable->getAllocationSize(call.getDataLayout()));
         });
}

class Checker {
 public:
  Checker(KernelForm& kernel, const Roots& roots, const FatPointers& pointers)
      : kernel_(kernel),
        roots_(roots),
        pointers_(pointers),
        builder_(*kernel.context),
        checks_range_(kernel.program.interface.language == Language::Cuda && kernel.faults != Faults::Unchecked) {}

  void rewrite(Instruction& instruction) {
    builder_.SetInsertPoint(&instruction);
    if (pointer_operand(instruction) != nullptr) return retire(instruction, rewrite_access(instruction));
    if (isa<PtrToIntInst>(instruction)) {
      if (pointers_.has_assembly()) note_use(instruction.getOperand(0), true, true);
      return retire(instruction, builder_.CreateZExtOrTrunc(address(instruction.getOperand(0)), instruction.getType()));
    }
    if (auto* comparison = dyn_cast<ICmpInst>(&instruction);
        comparison != nullptr && comparison->getOperand(0)->getType()->isPointerTy()) {
      return retire(instruction, compare(*comparison));
    }
    if (op_of(&instruction) == Op::BytesLeft) {
      const FatPointer fat = pointers_[instruction.getOperand(0)];
      return retire(instruction,
                    builder_.CreateBinaryIntrinsic(Intrinsic::usub_sat, fat.buffer_size, fat.offset.emit(builder_)));
    }
    if (auto* call = dyn_cast<CallInst>(&instruction); call != nullptr && !op_of(call)) return rewrite_operands(*call);
    if (instruction.getType()->isPointerTy() && !isa<ExtractValueInst>(instruction))
      retire(instruction, PoisonValue::get(instruction.getType()));
  }

  /// Until now the old instructions have been the keys to what is known about each pointer.
  void finish() {
    for (auto& [old, value] : retired_) {
      if (value != nullptr) old->replaceAllUsesWith(value);
    }
    for (auto& [old, value] : retired_) old->eraseFromParent();
  }

 private:
  /// One of the memories that an access may reach. All buffers count as one.
  struct Place {
    unsigned root;
    Value* start;
    Value* size;
    Value* chosen;
    Align alignment;
  };

  void retire(Instruction& old, Value* value) { retired_.emplace_back(&old, value); }
  Value* address(Value* pointer) { return pointers_.address_of(builder_, pointer); }

  Parameter* parameter_of(unsigned root) {
    auto* argument = dyn_cast_or_null<Argument>(roots_[root].value);
    std::vector<Parameter>& parameters = kernel_.program.interface.parameters;
    return argument != nullptr && argument->getArgNo() < parameters.size() ? &parameters[argument->getArgNo()]
                                                                           : nullptr;
  }

  void note_use(Value* pointer, bool reads, bool writes) {
    for (const unsigned root : roots_.origin(pointer).roots) {
      if (Parameter* parameter = parameter_of(root)) {
        parameter->read |= reads;
        parameter->written |= writes;
      }
      if (root != Roots::kAnyBuffer) continue;
      kernel_.program.interface.loads_pointers = true;
      for (unsigned other = 0; other < roots_.size(); ++other) {
        if (Parameter* parameter = roots_[other].escapes ? parameter_of(other) : nullptr) {
          parameter->read |= reads;
          parameter->written |= writes && parameter->writable;
        }
      }
    }
  }

  Value* compare(ICmpInst& comparison) {
    Value* left = comparison.getOperand(0);
    Value* right = comparison.getOperand(1);
    const Origin origin = roots_.origin(left);
    if (origin.roots.size() == 1 && origin.roots[0] != Roots::kAnyBuffer &&
        origin.roots == roots_.origin(right).roots) {
      Value* offset = pointers_[left].offset.emit(builder_);
      return builder_.CreateICmp(comparison.getSignedPredicate(), offset, pointers_[right].offset.emit(builder_));
    }
    Value* first = address(left);
    return builder_.CreateICmp(comparison.getPredicate(), first, address(right));
  }

  void rewrite_operands(CallInst& call) {
    for (Use& operand : call.args()) {
      if (!operand->getType()->isPointerTy()) continue;
      if (isa<MemIntrinsic>(call)) {
        operand.set(builder_.CreatePtrAdd(pointers_.start_of(roots_.origin(operand).roots[0]),
                                          pointers_[operand].offset.emit(builder_)));
      } else if (call.isInlineAsm()) {
        for (const unsigned root : roots_.origin(operand).roots) {
          const Parameter* parameter = parameter_of(root);
          note_use(operand, true, parameter == nullptr || parameter->writable);
        }
        operand.set(builder_.CreateIntToPtr(address(operand), operand->getType()));
      } else {
        refuse(call, fmt::format("{} is not supported in device code", call.getCalledOperand()->getName().str()),
               ErrorKind::Compile);
      }
    }
  }

  SmallVector<Place, 1> places_of(const FatPointer& fat, const Origin& origin) {
    SmallVector<Place, 1> places;
    std::optional<Place> buffers;
    Value* any_variable = builder_.getFalse();
    for (const unsigned root : origin.roots) {
      if (roots_[root].space == kBuffer) {
        const Align alignment = std::min(roots_[root].alignment, buffers ? buffers->alignment : Align(256));
        buffers = {root, fat.buffer, fat.buffer_size, nullptr, alignment};
        continue;
      }
      Value* chosen = builder_.CreateICmpEQ(fat.root, builder_.getInt32(root));
      places.push_back({root, pointers_.start_of(root), pointers_.size_of(root), chosen, Align(256)});
      any_variable = builder_.CreateOr(chosen, any_variable);
    }
    if (buffers) {
      buffers->chosen = builder_.CreateNot(any_variable);
      places.push_back(*buffers);
    }
    return places;
  }

  /// Whether `bytes` at `offset` lie within `size`. It may rewrite the offset for the case that they do.
  Value* in_range(Offset& offset, std::uint64_t bytes, Value* size, std::uint64_t element_size) {
    Value* index = nullptr;
    const bool one_index = offset.terms.size() == 1 && match(offset.terms[0].index, m_ZExtOrSExt(m_Value(index))) &&
                           index->getType()->getIntegerBitWidth() <= 32 && offset.terms[0].scale < (1ULL << 31) &&
                           offset.constant < offset.terms[0].scale && offset.constant + bytes <= offset.terms[0].scale;
    if (!one_index) {
      offset = {{{offset.emit(builder_), 1}}};
      return builder_.CreateICmpULT(offset.terms[0].index, saturating_minus(builder_, size, bytes - 1));
    }

    // Counting whole elements gives all the fields of one element the same check.
    const std::uint64_t scale = offset.terms[0].scale;
    const std::uint64_t spare = scale == element_size ? 0 : scale - offset.constant - bytes;
    Value* count = builder_.CreateUDiv(spare == 0 ? size : builder_.CreateAdd(size, builder_.getInt64(spare)),
                                       builder_.getInt64(scale));
    const bool is_signed = isa<SExtInst>(offset.terms[0].index);
    index = builder_.CreateIntCast(index, builder_.getInt32Ty(), is_signed);
    offset.terms[0].index = builder_.CreateZExt(index, builder_.getInt64Ty());
    Value* most = builder_.getInt64(is_signed ? 1ULL << 31 : UINT32_MAX);
    Value* ok = builder_.CreateICmpULT(
        index, builder_.CreateTrunc(builder_.CreateBinaryIntrinsic(Intrinsic::umin, count, most), index->getType()));
    return is_signed ? ok : builder_.CreateOr(ok, builder_.CreateICmpUGT(count, most));
  }

  Value* is_aligned(const Place& place, Value* offset, Align alignment) {
    if (place.alignment < alignment)
      offset = builder_.CreateAdd(builder_.CreatePtrToInt(place.start, offset->getType()), offset);
    return builder_.CreateIsNull(
        builder_.CreateAnd(builder_.CreateTrunc(offset, builder_.getInt32Ty()), alignment.value() - 1));
  }

  /// A copy of the access that goes through `pointer` and moves pointers as numbers.
  Instruction* copy_access(Instruction& access, Value* pointer) {
    Instruction* copy = access.clone();
    for (Use& operand : copy->operands()) {
      if (&operand == pointer_operand(*copy)) {
        operand.set(pointer);
      } else if (operand->getType()->isPointerTy()) {
        operand.set(address(operand));
      }
    }
    if (copy->getType()->isPointerTy()) copy->mutateType(builder_.getInt64Ty());
    return builder_.Insert(copy);
  }

  Value* choose(Value* ok, Value* value, Value* otherwise) {
    if (is_true(ok)) return value;
    if (!value->getType()->isStructTy()) return builder_.CreateSelect(ok, value, otherwise);
    Value* pair = builder_.CreateInsertValue(
        otherwise, choose(ok, builder_.CreateExtractValue(value, 0), builder_.CreateExtractValue(otherwise, 0)), 0);
    return builder_.CreateInsertValue(
        pair, choose(ok, builder_.CreateExtractValue(value, 1), builder_.CreateExtractValue(otherwise, 1)), 1);
  }

  Value* rewrite_access(Instruction& access) {
    Value* pointer = *pointer_operand(access);
    const FatPointer fat = pointers_[pointer];
    const Origin origin = roots_.origin(pointer);
    const bool writes = !isa<LoadInst>(access);
    const std::uint64_t bytes = access.getDataLayout().getTypeStoreSize(accessed_type(access));
    const Align alignment = alignment_of(access);
    note_use(pointer, !isa<StoreInst>(access), writes);

    const SmallVector<Place, 1> places = places_of(fat, origin);
    const bool may_be_misaligned = checks_range_ && (origin.step < alignment || places.back().alignment < alignment);
    const auto site = [&] {
      if (kernel_.faults != Faults::Report) return builder_.getInt32(0);
      return builder_.getInt32(
          kernel_.site(may_be_misaligned ? FaultKind::OutOfRangeOrMisaligned : FaultKind::OutOfRange, access,
                       origin.roots.size() == 1 ? roots_[origin.roots[0]].name : ""));
    };
    const Parameter* parameter = origin.roots.size() == 1 ? parameter_of(origin.roots[0]) : nullptr;

    Value* result = nullptr;
    Value* any_ok = builder_.getFalse();
    for (const Place& place : places) {
      if (auto* variable = dyn_cast<AllocaInst>(place.start))
        variable->setAlignment(std::max(variable->getAlign(), alignment));
      if (auto* variable = dyn_cast<GlobalVariable>(place.start))
        variable->setAlignment(std::max(*variable->getAlign(), alignment));
      Offset offset = fat.offset;
      Value* ok =
          writes && roots_[place.root].space == kConstant ? builder_.getFalse() : both(builder_, place.chosen, fat.ok);
      if (checks_range_)
        ok = both(builder_, ok, in_range(offset, bytes, place.size, parameter != nullptr ? parameter->type.stride : 0));
      Value* moved = offset.emit(builder_);
      if (may_be_misaligned) ok = both(builder_, ok, is_aligned(place, moved, alignment));

      Value* target = builder_.CreatePtrAdd(place.start, moved);
      if (!is_true(ok))
        target = emit(builder_, Op::Guard, {target, ok, places.size() == 1 ? site() : builder_.getInt32(0)});
      Instruction* copy = copy_access(access, target);
      if (!isa<StoreInst>(copy))
        result = choose(ok, copy, result != nullptr ? result : Constant::getNullValue(copy->getType()));
      any_ok = builder_.CreateOr(ok, any_ok);
    }
    if (places.size() > 1 && kernel_.faults == Faults::Report)
      emit(builder_, Op::Report, {builder_.CreateNot(any_ok), site()});
    return access.getType()->isPointerTy() ? builder_.CreateIntToPtr(result, access.getType()) : result;
  }

  KernelForm& kernel_;
  const Roots& roots_;
  const FatPointers& pointers_;
  IRBuilder<> builder_;
  /// WGSL's front end has guarded each index itself.
  bool checks_range_;
  std::vector<std::pair<Instruction*, WeakTrackingVH>> retired_;
};

/// Nothing else can see private memory, and no device has atomics for it.
void relax_private_accesses(Function& entry) {
  for (Instruction* access : all_of_kind<Instruction>(entry)) {
    const Use* pointer = pointer_operand(*access);
    if (pointer == nullptr ||
        !is_contained<unsigned>({kPrivate, kConstant}, (*pointer)->getType()->getPointerAddressSpace()))
      continue;
    if (auto* update = dyn_cast<AtomicRMWInst>(access)) {
      lowerAtomicRMWInst(update);
    } else if (auto* swap = dyn_cast<AtomicCmpXchgInst>(access)) {
      lowerAtomicCmpXchgInst(swap);
    } else if (auto* load = dyn_cast<LoadInst>(access)) {
      load->setAtomic(AtomicOrdering::NotAtomic);
      load->setVolatile(false);
    } else {
      cast<StoreInst>(access)->setAtomic(AtomicOrdering::NotAtomic);
      cast<StoreInst>(access)->setVolatile(false);
    }
  }
}

}  // namespace

void check_memory(KernelForm& kernel) {
  Function& entry = kernel.entry();
  for (MemIntrinsic* call : all_of_kind<MemIntrinsic>(entry)) {
    if (!is_safe(*call)) expand_memory_intrinsic(*call);
  }
  SmallVector<Constant*> bases;
  for (GlobalVariable& global : kernel.module->globals()) bases.push_back(&global);
  convertUsersOfConstantsToInstructions(bases, &entry);
  place_buffer_parameters(kernel);

  const Roots roots(kernel);
  const std::vector<Instruction*> instructions = all_of_kind<Instruction>(entry);
  const FatPointers pointers(kernel, roots);
  Checker checker(kernel, roots, pointers);
  for (Instruction* instruction : instructions) checker.rewrite(*instruction);
  checker.finish();
  relax_private_accesses(entry);
}

}  // namespace lanewise::compiler
