#include "compiler/targets/spirv/steps.hpp"

namespace lanewise::compiler::spirv {
namespace {

using namespace llvm;

Values regroup(IRBuilderBase& builder, ArrayRef<Value*> parts, unsigned width) {
  const unsigned old_width = parts.front()->getType()->getIntegerBitWidth();
  llvm::Type* type = builder.getIntNTy(width);
  Values result;
  for (const auto [index, part] : enumerate(parts)) {
    if (width <= old_width) {
      for (unsigned at = 0; at < old_width; at += width) {
        result.push_back(builder.CreateTrunc(at == 0 ? part : builder.CreateLShr(part, at), type));
      }
    } else if (const unsigned at = index * old_width % width; at == 0) {
      result.push_back(builder.CreateZExt(part, type));
    } else {
      result.back() = builder.CreateOr(result.back(), builder.CreateShl(builder.CreateZExt(part, type), at));
    }
  }
  return result;
}

}  // namespace

Values to_parts(IRBuilderBase& builder, Value* value, unsigned width) {
  Values elements;
  if (auto* vector = dyn_cast<FixedVectorType>(value->getType())) {
    for (unsigned i = 0; i < vector->getNumElements(); ++i) elements.push_back(builder.CreateExtractElement(value, i));
  } else {
    elements.push_back(value);
  }
  llvm::Type* bits = builder.getIntNTy(value->getType()->getScalarSizeInBits());
  for (Value*& element : elements) element = builder.CreateBitCast(element, bits);
  return regroup(builder, elements, width);
}

Value* from_parts(IRBuilderBase& builder, ArrayRef<Value*> parts, llvm::Type* type) {
  Value* result = PoisonValue::get(type);
  for (const auto [index, bits] : enumerate(regroup(builder, parts, type->getScalarSizeInBits()))) {
    Value* element = builder.CreateBitCast(bits, type->getScalarType());
    result = type->isVectorTy() ? builder.CreateInsertElement(result, element, index) : element;
  }
  return result;
}

WordPart::WordPart(IRBuilderBase& builder, Value* pointer, Align align, unsigned word_bytes)
    : type(builder.getIntNTy(8 * word_bytes)),
      word_align(word_bytes),
      word_pointer(pointer),
      shift(ConstantInt::get(type, 0)) {
  if (align >= word_align) return;
  Value* offset = builder.CreateAnd(builder.CreatePtrToInt(pointer, builder.getInt64Ty()), word_bytes - 1);
  word_pointer = builder.CreatePtrAdd(pointer, builder.CreateNeg(offset));
  shift = builder.CreateShl(builder.CreateTrunc(offset, type), 3);
}

Value* WordPart::extract(IRBuilderBase& builder, Value* word, llvm::Type* part) const {
  llvm::Type* bits = builder.getIntNTy(part->getPrimitiveSizeInBits());
  return builder.CreateBitCast(builder.CreateTrunc(builder.CreateLShr(word, shift), bits), part);
}

Value* WordPart::place(IRBuilderBase& builder, Value* part) const {
  Value* bits = builder.CreateBitCast(part, builder.getIntNTy(part->getType()->getPrimitiveSizeInBits()));
  return builder.CreateShl(builder.CreateZExt(bits, type), shift);
}

Value* WordPart::others(IRBuilderBase& builder, llvm::Type* part) const {
  return builder.CreateNot(place(builder, builder.getInt(APInt::getAllOnes(part->getPrimitiveSizeInBits()))));
}

llvm::Type* accessed_type(const Instruction& access) {
  return isa<LoadInst, StoreInst>(access) ? getLoadStoreType(&access) : access.getOperand(1)->getType();
}

}  // namespace lanewise::compiler::spirv
