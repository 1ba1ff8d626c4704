// Numbers that one pass leaves on an instruction for a later one.
#pragma once

#include <llvm/IR/Constants.h>
#include <llvm/IR/Instruction.h>
#include <llvm/IR/Metadata.h>

namespace lanewise::compiler {

inline void set_numbers(llvm::Instruction& instruction, llvm::StringRef kind, llvm::ArrayRef<std::uint32_t> numbers) {
  llvm::LLVMContext& context = instruction.getContext();
  llvm::Metadata* array = llvm::ConstantAsMetadata::get(llvm::ConstantDataArray::get(context, numbers));
  instruction.setMetadata(kind, llvm::MDNode::get(context, array));
}

/// Empty if there is no such mark.
inline llvm::SmallVector<std::uint32_t> numbers_of(const llvm::Instruction& instruction, llvm::StringRef kind) {
  llvm::SmallVector<std::uint32_t> numbers;
  const llvm::MDNode* mark = instruction.getMetadata(kind);
  const auto* array = mark != nullptr ? llvm::mdconst::extract<llvm::Constant>(mark->getOperand(0)) : nullptr;
  for (unsigned i = 0; array != nullptr && i < array->getType()->getArrayNumElements(); ++i)
    numbers.push_back(llvm::cast<llvm::ConstantInt>(array->getAggregateElement(i))->getZExtValue());
  return numbers;
}

/// For what a proof has shown to be so throughout one block.
inline void replace_in_block(llvm::Value& old, llvm::Value* value, const llvm::BasicBlock& block) {
  old.replaceUsesWithIf(value, [&](llvm::Use& use) {
    return !llvm::isa<llvm::PHINode>(use.getUser()) &&
           llvm::cast<llvm::Instruction>(use.getUser())->getParent() == &block;
  });
}

}  // namespace lanewise::compiler
