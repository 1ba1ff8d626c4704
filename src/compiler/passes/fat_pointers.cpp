#include "compiler/passes/fat_pointers.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/Operator.h>

#include "compiler/passes/arguments.hpp"
#include "compiler/passes/steps.hpp"
#include "core/abi.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

constexpr std::size_t kMaxTerms = 4;

enum Field : std::uint8_t { kRoot, kStart, kSize, kOffset, kOk };

Value* field_of(IRBuilderBase& builder, const FatPointer& fat, unsigned field) {
  return field == kOffset ? fat.offset.emit(builder)
                          : std::array{fat.root, fat.buffer, fat.buffer_size, fat.ok, fat.ok}[field];
}

/// No buffer lies in the top half of the address space.
std::uint64_t made_up_address(unsigned root) { return std::uint64_t{1} << 63 | std::uint64_t{root} << 32; }

}  // namespace

Value* Offset::emit(IRBuilderBase& builder) const {
  Value* sum = nullptr;
  for (const Term& term : terms) {
    Value* part = term.scale == 1 ? term.index : builder.CreateMul(term.index, builder.getInt64(term.scale));
    sum = sum != nullptr ? builder.CreateAdd(sum, part) : part;
  }
  if (sum == nullptr) return builder.getInt64(constant);
  return constant != 0 ? builder.CreateAdd(sum, builder.getInt64(constant)) : sum;
}

FatPointers::FatPointers(KernelForm& kernel, const Roots& roots) : kernel_(kernel), roots_(roots) {
  Function& entry = kernel.entry();
  has_assembly_ = any_of(all_of_kind<CallInst>(entry), [](CallInst* call) { return call->isInlineAsm(); });
  std::vector<Instruction*> pointers;
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&entry)) {
    for (Instruction& instruction : *block) {
      if (instruction.getType()->isPointerTy() && !isa<AllocaInst>(instruction)) pointers.push_back(&instruction);
    }
  }
  place_roots();

  IRBuilder<> builder(entry.getContext());
  for (Instruction* pointer : pointers) {
    builder.SetInsertPoint(isa<PHINode>(pointer) ? pointer : pointer->getNextNode());
    builder.SetCurrentDebugLocation(pointer->getDebugLoc());
    FatPointer twin = derive(builder, *pointer);
    twins_[pointer] = std::move(twin);
  }
  for (Instruction* pointer : pointers) {
    if (auto* phi = dyn_cast<PHINode>(pointer)) connect(*phi);
  }
}

void FatPointers::place_roots() {
  BasicBlock& first = kernel_.entry().front();
  IRBuilder<> builder(&first, first.getFirstNonPHIOrDbgOrAlloca());
  const ArgumentLayout& layout = kernel_.program.layout;
  for (unsigned i = 0; i < roots_.size(); ++i) {
    const Root& root = roots_[i];
    BufferValues placed{ConstantPointerNull::get(builder.getPtrTy(kBuffer)), builder.getInt64(root.size.value_or(0))};
    if (auto* argument = dyn_cast_or_null<Argument>(root.value)) {
      const unsigned index = argument->getArgNo();
      placed = read_buffer_slot(builder, index < layout.slots.size() ? layout.slots[index].offset : *layout.result);
    } else if (root.space == kPrivate) {
      auto* bytes = ArrayType::get(builder.getInt8Ty(), *root.size);
      placed.address = new AllocaInst(bytes, kPrivate, nullptr, root.alignment, root.name, first.begin());
    } else if (root.value != nullptr) {
      placed.address = place_global(i);
      if (!root.size) {
        Value* size = emit_at(builder, Op::Argument, offsetof(abi::Header, dynamic_shared_bytes), builder.getInt32Ty());
        placed.size = builder.CreateZExt(size, builder.getInt64Ty());
      }
    }
    starts_.push_back(placed.address);
    sizes_.push_back(placed.size);
  }
}

Value* FatPointers::place_global(unsigned root) {
  const Root& info = roots_[root];
  auto& old = *cast<GlobalVariable>(info.value);
  auto* type = ArrayType::get(llvm::Type::getInt8Ty(old.getContext()), info.size.value_or(0));
  Constant* contents = nullptr;
  if (info.space == kConstant) {
    std::vector<std::uint8_t> bytes(*info.size);
    write_bytes(old.getInitializer(), bytes.data());
    contents = ConstantDataArray::get(old.getContext(), bytes);
  } else if (info.size) {
    contents = old.getInitializer()->isNullValue() ? Constant::getNullValue(type) : UndefValue::get(type);
  }
  auto* global = new GlobalVariable(*kernel_.module, type, info.space == kConstant,
                                    contents != nullptr ? GlobalValue::InternalLinkage : GlobalValue::ExternalLinkage,
                                    contents, "", nullptr, GlobalValue::NotThreadLocal, info.space);
  global->takeName(&old);
  global->setAlignment(std::max(info.alignment, Align(info.space == kWorkgroup ? 16 : 4)));
  return global;
}

void FatPointers::write_bytes(Constant* value, std::uint8_t* out) const {
  if (value->isNullValue() || isa<UndefValue>(value)) return;
  const DataLayout& layout = kernel_.module->getDataLayout();
  llvm::Type* type = value->getType();
  if (auto* data = dyn_cast<ConstantDataSequential>(value)) {
    llvm::copy(data->getRawDataValues(), out);
  } else if (type->isAggregateType() || type->isVectorTy()) {
    auto* record = dyn_cast<StructType>(type);
    for (unsigned i = 0; Constant* part = value->getAggregateElement(i); ++i) {
      write_bytes(part, out + (record != nullptr ? layout.getStructLayout(record)->getElementOffset(i)
                                                 : i * layout.getTypeAllocSize(part->getType())));
    }
  } else if (type->isPointerTy()) {
    APInt address(64, 0);
    const std::optional<unsigned> root =
        roots_.index_of(value->stripAndAccumulateConstantOffsets(layout, address, true));
    if (root) StoreIntToMemory(address + made_up_address(*root), out, 8);
  } else if (isa<ConstantInt, ConstantFP>(value)) {
    const APInt bits =
        isa<ConstantInt>(value) ? value->getUniqueInteger() : cast<ConstantFP>(value)->getValue().bitcastToAPInt();
    StoreIntToMemory(bits, out, layout.getTypeStoreSize(type));
  }
}

FatPointer FatPointers::at_root(unsigned root) const {
  IRBuilder<> constants(*kernel_.context);
  const unsigned buffer = roots_[root].space == kBuffer ? root : Roots::kNull;
  return {constants.getInt32(root), starts_[buffer], sizes_[buffer], {}, constants.getTrue()};
}

FatPointer FatPointers::operator[](Value* pointer) const {
  const auto found = twins_.find(pointer);
  return found != twins_.end() ? found->second : at_root(roots_.index_of(pointer).value_or(Roots::kNull));
}

Value* FatPointers::address_of_variable(IRBuilderBase& builder, unsigned root) const {
  if (!has_assembly_ || roots_[root].space == kConstant) return builder.getInt64(made_up_address(root));
  return builder.CreatePtrToInt(builder.CreateAddrSpaceCast(starts_[root], builder.getPtrTy()), builder.getInt64Ty());
}

Value* FatPointers::address_of_root(IRBuilderBase& builder, const FatPointer& fat, const Origin& origin) const {
  Value* address = builder.CreatePtrToInt(fat.buffer, builder.getInt64Ty());
  for (const unsigned root : origin.roots) {
    if (roots_[root].space == kBuffer) continue;
    address = builder.CreateSelect(builder.CreateICmpEQ(fat.root, builder.getInt32(root)),
                                   address_of_variable(builder, root), address);
  }
  return address;
}

Value* FatPointers::address_of(IRBuilderBase& builder, Value* pointer) const {
  const FatPointer fat = (*this)[pointer];
  Value* address = builder.CreateAdd(address_of_root(builder, fat, roots_.origin(pointer)), fat.offset.emit(builder));
  if (!has_assembly_ || pointer->getType()->getPointerAddressSpace() != kWorkgroup) return address;
  // PTX's instructions on shared memory take an address within it.
  Value* flat = builder.CreateIntToPtr(address, builder.getPtrTy());
  return builder.CreatePtrToInt(builder.CreateAddrSpaceCast(flat, pointer->getType()), builder.getInt64Ty());
}

FatPointer FatPointers::from_address(IRBuilderBase& builder, Value* address, const Origin& origin) {
  FatPointer fat = at_root(Roots::kAnyBuffer);
  Value* start = address;
  if (kernel_.faults != Faults::Unchecked) {
    Value* found = emit(builder, Op::FindBuffer, {address}, FixedVectorType::get(builder.getInt64Ty(), 2));
    start = builder.CreateExtractElement(found, std::uint64_t{0});
    fat.buffer_size = builder.CreateExtractElement(found, 1);
  }
  fat.buffer = builder.CreateIntToPtr(start, builder.getPtrTy(kBuffer));
  Value* offset = builder.CreateSub(address, start);
  for (const unsigned root : origin.roots) {
    if (roots_[root].space == kBuffer) continue;
    // An address may be one past the end of its variable, unless the next variable starts there.
    Value* within = builder.CreateSub(address, address_of_variable(builder, root));
    Value* unclaimed = builder.CreateICmpEQ(fat.root, builder.getInt32(Roots::kAnyBuffer));
    Value* here = builder.CreateSelect(unclaimed, builder.CreateICmpULE(within, sizes_[root]),
                                       builder.CreateICmpULT(within, sizes_[root]));
    fat.root = builder.CreateSelect(here, builder.getInt32(root), fat.root);
    offset = builder.CreateSelect(here, within, offset);
  }
  fat.offset.terms.push_back({offset, 1});
  return fat;
}

/// A choice between pointers. With one root, only the offset and the guards' verdict can differ.
FatPointer FatPointers::combine(const Origin& origin, function_ref<Value*(unsigned, llvm::Type*)> make) const {
  FatPointer fat = at_root(origin.roots.empty() ? Roots::kNull : origin.roots.front());
  if (origin.roots.size() > 1 || is_contained(origin.roots, Roots::kAnyBuffer)) {
    fat.root = make(kRoot, fat.root->getType());
    fat.buffer = make(kStart, fat.buffer->getType());
    fat.buffer_size = make(kSize, fat.buffer_size->getType());
  }
  fat.offset.terms.push_back({make(kOffset, fat.buffer_size->getType()), 1});
  if (kernel_.program.interface.language == Language::Wgsl) fat.ok = make(kOk, fat.ok->getType());
  return fat;
}

FatPointer FatPointers::derive(IRBuilderBase& builder, Instruction& pointer) {
  const Origin origin = roots_.origin(&pointer);
  if (auto* step = dyn_cast<GEPOperator>(&pointer)) {
    FatPointer fat = (*this)[step->getPointerOperand()];
    SmallMapVector<Value*, APInt, 4> terms;
    APInt constant(64, 0);
    step->collectOffset(pointer.getDataLayout(), 64, terms, constant);
    if (fat.offset.terms.size() >= kMaxTerms) fat.offset = {{{fat.offset.emit(builder), 1}}};
    fat.offset.constant += constant.getZExtValue();
    for (const auto& [index, scale] : terms) {
      fat.offset.terms.push_back({builder.CreateSExtOrTrunc(index, builder.getInt64Ty()), scale.getZExtValue()});
    }
    return fat;
  }
  if (isa<AddrSpaceCastInst, FreezeInst>(pointer)) return (*this)[pointer.getOperand(0)];
  if (op_of(&pointer) == Op::Guard) {
    FatPointer fat = (*this)[pointer.getOperand(0)];
    if (kernel_.faults != Faults::Unchecked) fat.ok = builder.CreateAnd(pointer.getOperand(1), fat.ok);
    return fat;
  }
  if (auto* select = dyn_cast<SelectInst>(&pointer)) {
    const FatPointer a = (*this)[select->getTrueValue()];
    const FatPointer b = (*this)[select->getFalseValue()];
    return combine(origin, [&](unsigned field, llvm::Type*) {
      Value* if_true = field_of(builder, a, field);
      return builder.CreateSelect(select->getCondition(), if_true, field_of(builder, b, field));
    });
  }
  if (auto* phi = dyn_cast<PHINode>(&pointer)) {
    return combine(origin, [&](unsigned field, llvm::Type* type) {
      return open_phis_[phi].emplace_back(field, builder.CreatePHI(type, phi->getNumIncomingValues())).second;
    });
  }

  Value* address = isa<IntToPtrInst>(pointer) ? builder.CreateZExtOrTrunc(pointer.getOperand(0), builder.getInt64Ty())
                                              : builder.CreatePtrToInt(&pointer, builder.getInt64Ty());
  Value* source = isa<IntToPtrInst>(pointer) ? Roots::source_of_address(address) : nullptr;
  if (source == nullptr) return from_address(builder, address, origin);
  FatPointer fat = (*this)[source];
  fat.offset = {{{builder.CreateSub(address, address_of_root(builder, fat, origin)), 1}}};
  return fat;
}

void FatPointers::connect(PHINode& phi) {
  for (const auto& [field, twin] : open_phis_[&phi]) {
    for (BasicBlock* from : phi.blocks()) {
      IRBuilder<> builder(from->getTerminator());
      const int seen = twin->getBasicBlockIndex(from);
      twin->addIncoming(seen >= 0 ? twin->getIncomingValue(seen)
                                  : field_of(builder, (*this)[phi.getIncomingValueForBlock(from)], field),
                        from);
    }
  }
}

}  // namespace lanewise::compiler
