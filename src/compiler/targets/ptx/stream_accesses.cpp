// LLVM's back end ignores `nontemporal`. PTX's `.cs` marks a line as the first to evict, which leaves the cache to the
// data that is still wanted.
#include <llvm/IR/InlineAsm.h>

#include "compiler/targets/ptx/steps.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::ptx {

using namespace llvm;

namespace {

/// `{$first, ...}`.
std::string operand_list(unsigned first, unsigned count) {
  std::string text;
  for (unsigned index = first; index < first + count; ++index) text += fmt::format(",${}", index);
  return '{' + text.substr(1) + '}';
}

std::string repeated(std::string_view text, unsigned count) {
  std::string all;
  while (count-- != 0) all += text;
  return all;
}

std::string suffix(unsigned words) { return words == 1 ? ".b32" : fmt::format(".v{}.b32", words); }

CallInst* emit_assembly(IRBuilder<>& builder, llvm::Type* result, const std::string& text,
                        const std::string& constraints, ArrayRef<Value*> operands) {
  const auto types = to_vector(map_range(operands, [](Value* operand) { return operand->getType(); }));
  return builder.CreateCall(
      InlineAsm::get(FunctionType::get(result, types, false), text, constraints + ",~{memory}", true), operands);
}

void stream(LoadInst& load, unsigned words) {
  IRBuilder<> builder(&load);
  llvm::Type* const word = builder.getInt32Ty();
  Value* loaded =
      emit_assembly(builder, words == 1 ? word : StructType::get(load.getContext(), SmallVector(words, word)),
                    fmt::format("ld.global.cs{} {}, [${}];", suffix(words), operand_list(0, words), words),
                    repeated("=r,", words) + "l", {load.getPointerOperand()});
  Value* all = PoisonValue::get(FixedVectorType::get(word, words));
  for (unsigned index = 0; index < words; ++index) {
    all = builder.CreateInsertElement(all, words == 1 ? loaded : builder.CreateExtractValue(loaded, index), index);
  }
  replace(load, builder.CreateBitCast(all, load.getType()));
}

void stream(StoreInst& store, unsigned words) {
  IRBuilder<> builder(&store);
  Value* all = builder.CreateBitCast(store.getValueOperand(), FixedVectorType::get(builder.getInt32Ty(), words));
  SmallVector<Value*> operands{store.getPointerOperand()};
  for (unsigned index = 0; index < words; ++index) operands.push_back(builder.CreateExtractElement(all, index));
  emit_assembly(builder, builder.getVoidTy(),
                fmt::format("st.global.cs{} [$0], {};", suffix(words), operand_list(1, words)),
                "l" + repeated(",r", words), operands);
  store.eraseFromParent();
}

template <typename Access>
void stream_all(KernelForm& kernel) {
  for (Access* access : all_of_kind<Access>(kernel.entry())) {
    if (!access->hasMetadata(LLVMContext::MD_nontemporal) || !access->isSimple()) continue;
    const std::uint64_t bits = getLoadStoreType(access)->getPrimitiveSizeInBits();
    const bool is_one_access = (bits == 32 || bits == 64 || bits == 128) && access->getAlign().value() >= bits / 8;
    if (is_one_access && access->getPointerAddressSpace() == kBuffer) stream(*access, bits / 32);
  }
}

}  // namespace

void stream_accesses(KernelForm& kernel) {
  stream_all<LoadInst>(kernel);
  stream_all<StoreInst>(kernel);
}

}  // namespace lanewise::compiler::ptx
