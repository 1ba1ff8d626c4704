// Variables, constants, and moving values to and from memory.
#include "compiler/wgsl/emit/emitter.hpp"
#include "compiler/wgsl/limits.hpp"
#include "compiler/wgsl/model/constants.hpp"

namespace lanewise::compiler::wgsl {
namespace {

/// Longer arrays are copied by a loop.
constexpr std::uint64_t kUnrolledCopyBytes = 256;

llvm::Align alignment_of(const Type* type) { return llvm::Align(std::min(type->alignment, kLargestAlignment)); }

/// In memory a bool is 32 bits wide.
llvm::Type* memory_type(llvm::IRBuilderBase& builder, const Type* type) {
  llvm::Type* own = value_type(builder, type);
  return type->leaf()->is(Kind::Bool) ? own->getWithNewBitWidth(32) : own;
}

void write_bytes(const Constant& value, std::uint8_t* bytes) {
  if (value.type->is_scalar()) return llvm::StoreIntToMemory(bits_of(value), bytes, value.type->size);
  for (const auto [index, part] : llvm::enumerate(value.parts))
    write_bytes(*part, bytes + value.type->part_offset(index));
}

}  // namespace

llvm::Type* value_type(llvm::IRBuilderBase& builder, const Type* type) {
  if (type->is(Kind::Vector)) return llvm::FixedVectorType::get(value_type(builder, type->element), type->count);
  if (!type->is_scalar()) return builder.getPtrTy();
  if (type->is_float()) return llvm::Type::getFloatingPointTy(builder.getContext(), semantics_of(type));
  return builder.getIntNTy(type->is(Kind::Bool) ? 1 : type->bits());
}

Value* Emitter::allocate(const Type* type) {
  if (type->size > kMaxPrivateBytes) {
    module_.source.fail(at_, "each invocation would keep {} bytes for this {}; the limit is {}", type->size,
                        to_string(type), kMaxPrivateBytes);
  }
  llvm::Type* stored =
      lives_in_memory(type) ? llvm::ArrayType::get(builder_.getInt8Ty(), type->size) : memory_type(builder_, type);
  return new llvm::AllocaInst(stored, kPrivate, nullptr, alignment_of(type), "",
                              emitted_.function->getEntryBlock().begin());
}

void Emitter::declare(const Decl& variable) {
  const Type* type = variable.type->element;
  const Expr* initializer = variable.initializer;
  const Constant zero{type};
  const Constant* known = initializer != nullptr ? initializer->value : &zero;
  locate(variable.at);
  Value* address = values_[&variable] = allocate(type);
  address->setName(variable.name);
  if (known == nullptr || !lives_in_memory(type)) {
    store(type, known != nullptr ? constant(*known) : value(*initializer), address);
  } else if (known->parts.empty()) {
    builder_.CreateMemSet(address, builder_.getInt8(0), type->size, alignment_of(type));
  } else {
    // If nothing else writes the variable, LLVM then reads the table in its place.
    builder_.CreateMemCpy(address, alignment_of(type), constant(*known), alignment_of(type), type->size);
  }
}

Value* Emitter::workgroup_variable(const Decl& variable) {
  const Type* type = variable.type->element;
  auto* bytes = llvm::ArrayType::get(builder_.getInt8Ty(), type->size);
  auto* global = new llvm::GlobalVariable(output_, bytes, false, llvm::GlobalValue::InternalLinkage,
                                          llvm::Constant::getNullValue(bytes), variable.name, nullptr,
                                          llvm::GlobalValue::NotThreadLocal, kWorkgroup);
  global->setAlignment(alignment_of(type));
  return llvm::ConstantExpr::getAddrSpaceCast(global, builder_.getPtrTy());
}

Value* Emitter::constant(const Constant& value) {
  const Type* type = value.type;
  if (type->is_scalar()) {
    llvm::Type* own = value_type(builder_, type);
    if (type->is_float()) return llvm::ConstantFP::get(own, value.real);
    return builder_.getInt(bits_of(value).trunc(own->getIntegerBitWidth()));
  }
  if (type->is(Kind::Vector)) {
    llvm::SmallVector<Value*, 4> lanes;
    for (std::uint32_t lane = 0; lane < type->count; ++lane) lanes.push_back(constant(part_of(value, lane)));
    return construct(type, lanes);
  }
  Value*& known = tables_[{value.parts.data(), type}];
  if (known != nullptr) return known;
  if ((table_bytes_ += type->size) > kMaxTableBytes) {
    module_.source.fail(at_, "the kernel's constants are too large; the limit is {} bytes", kMaxTableBytes);
  }
  std::vector<std::uint8_t> bytes(type->size);
  write_bytes(value, bytes.data());
  return known = table(llvm::ConstantDataArray::get(output_.getContext(), bytes), alignment_of(type).value());
}

Value* Emitter::table(llvm::Constant* contents, std::uint32_t alignment) {
  auto* global = new llvm::GlobalVariable(output_, contents->getType(), true, llvm::GlobalValue::PrivateLinkage,
                                          contents, "table", nullptr, llvm::GlobalValue::NotThreadLocal, kConstant);
  global->setAlignment(llvm::Align(alignment));
  global->setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::Global);
  return llvm::ConstantExpr::getAddrSpaceCast(global, builder_.getPtrTy());
}

Value* Emitter::offset(Value* address, std::uint64_t bytes) {
  return bytes == 0 ? address : builder_.CreatePtrAdd(address, builder_.getInt64(bytes));
}

Value* Emitter::element(Value* address, const Type* composite, Value* position) {
  Value* wide = builder_.CreateZExt(position, builder_.getInt64Ty());
  return builder_.CreatePtrAdd(address, builder_.CreateMul(wide, builder_.getInt64(composite->stride())));
}

Value* Emitter::extent(Value* address, const Type* type) {
  if (!type->runtime_sized) return builder_.getInt64(type->size);
  Value* known = extents_.lookup(address);
  return known != nullptr ? known : emit(builder_, Op::BytesLeft, {address});
}

Value* Emitter::bounded(Value* address, Value* ok, Value* bytes) {
  Value* view = emit(builder_, Op::Guard, {address, ok, builder_.getInt32(0)});
  extents_[view] = builder_.CreateSelect(ok, bytes, builder_.getInt64(0));
  return view;
}

Value* Emitter::buffer_view(const Expr& view, Values operands) {
  const Type* type = view.type->element;
  const auto wide = [&](Value* bytes) { return builder_.CreateZExt(bytes, builder_.getInt64Ty()); };
  Value* start = builder_.CreateAnd(wide(operands[1]), ~std::uint64_t{type->alignment - 1});
  Value* whole = extent(operands[0], view.operands[0]->type->element);
  Value* left = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::usub_sat, whole, start);
  Value* size = operands.size() > 2 ? wide(operands[2]) : left;
  Value* holds_type = builder_.CreateICmpUGE(size, builder_.getInt64(type->least_size()));
  Value* ok = builder_.CreateAnd(holds_type, builder_.CreateICmpULE(size, left));
  return bounded(builder_.CreatePtrAdd(operands[0], start), ok, size);
}

Value* Emitter::member(Value* address, const Type* composite, std::uint32_t index) {
  const std::uint64_t start = composite->part_offset(index);
  Value* result = offset(address, start);
  Value* bytes = composite->part(index)->runtime_sized && start != 0 ? extents_.lookup(address) : nullptr;
  if (bytes != nullptr) {
    extents_[result] = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::usub_sat, bytes, builder_.getInt64(start));
  }
  return result;
}

Value* Emitter::length(Value* address, const Type* type) {
  Value* count = extent(address, type);
  if (type->is(Kind::Array)) count = builder_.CreateUDiv(count, builder_.getInt64(type->stride()));
  count = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, count, builder_.getInt64(0xffffffff));
  return builder_.CreateTrunc(count, builder_.getInt32Ty());
}

Value* Emitter::read(const Type* type, Value* address) {
  if (lives_in_memory(type)) return address;
  Value* loaded = builder_.CreateAlignedLoad(memory_type(builder_, type), address, alignment_of(type));
  return type->leaf()->is(Kind::Bool) ? builder_.CreateIsNotNull(loaded) : loaded;
}

Value* Emitter::load(const Type* type, Value* address) {
  if (!lives_in_memory(type)) return read(type, address);
  Value* copy = allocate(type);
  store(type, address, copy);
  return copy;
}

/// Part by part, because a store must leave padding alone.
void Emitter::store(const Type* type, Value* value, Value* address) {
  if (!lives_in_memory(type)) {
    if (type->leaf()->is(Kind::Bool)) value = builder_.CreateZExt(value, memory_type(builder_, type));
    builder_.CreateAlignedStore(value, address, alignment_of(type));
    return;
  }
  locate(at_);
  if (type->is(Kind::Array) && type->size > kUnrolledCopyBytes) return copy_array(type, value, address);
  for (std::uint32_t index = 0; index < type->part_count(); ++index) {
    Value* part = read(type->part(index), offset(value, type->part_offset(index)));
    store(type->part(index), part, offset(address, type->part_offset(index)));
  }
}

void Emitter::copy_array(const Type* type, Value* from, Value* to) {
  llvm::BasicBlock* before = builder_.GetInsertBlock();
  llvm::BasicBlock* top = block();
  jump(top);
  resume(top);
  llvm::PHINode* position = builder_.CreatePHI(builder_.getInt32Ty(), 2);
  position->addIncoming(builder_.getInt32(0), before);
  Value* part = read(type->element, element(from, type, position));
  store(type->element, part, element(to, type, position));
  Value* next = builder_.CreateAdd(position, builder_.getInt32(1));
  position->addIncoming(next, builder_.GetInsertBlock());
  branch_off(builder_.CreateICmpULT(next, builder_.getInt32(type->count)), true, top);
}

}  // namespace lanewise::compiler::wgsl
