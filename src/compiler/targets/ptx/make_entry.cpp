#include <llvm/Analysis/Utils/Local.h>

#include "compiler/passes/arguments_in_place.hpp"
#include "compiler/targets/ptx/steps.hpp"
#include "core/abi.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::ptx {

using namespace llvm;

namespace {

/// Parameters start up to 896 bytes into a bank of constants. NVIDIA's assembler adds that to the constant part of an
/// indexed address, and the load gives 0 if the sum no longer fits in a signed 16-bit field.
constexpr std::uint32_t kLongestFoldable = INT16_MAX - 896;

/// Leaves the assembler no constant part to find, with a zero that it cannot see through.
void hide_offsets(Function& entry) {
  for (LoadInst* load : all_of_kind<LoadInst>(entry)) {
    if (load->getPointerAddressSpace() != kParameterSpace) continue;
    IRBuilder<> builder(load);
    Value* size = emit_at(builder, Op::Argument, offsetof(abi::Header, dynamic_shared_bytes), builder.getInt32Ty());
    Value* zero = builder.CreateSExt(builder.CreateAShr(size, 31), builder.getInt64Ty());
    Value* base = load->getPointerOperand();
    Value* offset = builder.getInt64(0);
    for (; auto* step = dyn_cast<GetElementPtrInst>(base); base = step->getPointerOperand()) {
      offset = builder.CreateAdd(offset, emitGEPOffset(&builder, entry.getDataLayout(), step));
    }
    load->setOperand(0, builder.CreatePtrAdd(base, builder.CreateXor(offset, zero)));
  }
}

}  // namespace

void make_entry(KernelForm& kernel) {
  LLVMContext& context = *kernel.context;
  Function& body = kernel.entry();
  auto* type = FunctionType::get(llvm::Type::getVoidTy(context), PointerType::get(context, 0), false);
  Function* entry = Function::Create(type, Function::ExternalLinkage, abi::kPtxEntry, *kernel.module);
  entry->copyAttributesFrom(&body);
  entry->setSubprogram(body.getSubprogram());
  entry->setCallingConv(CallingConv::PTX_Kernel);
  entry->addParamAttr(0, Attribute::getWithByValType(
                             context, ArrayType::get(llvm::Type::getInt8Ty(context), kernel.program.layout.size)));
  entry->addParamAttr(0, Attribute::getWithAlignment(context, Align(8)));
  entry->splice(entry->end(), &body);
  body.eraseFromParent();

  // The bound keeps the driver from using so many registers that a block no longer fits.
  const KernelInterface& interface = kernel.program.interface;
  if (const std::optional<Dim3> size = interface.workgroup_size) {
    entry->addFnAttr("nvvm.reqntid", fmt::format("{},{},{}", size->x, size->y, size->z));
  } else {
    entry->addFnAttr("nvvm.maxntid", std::to_string(interface.max_threads != 0 ? interface.max_threads : 1024));
  }
  if (interface.min_groups_per_multiprocessor != 0) {
    entry->addFnAttr("nvvm.minctasm", std::to_string(interface.min_groups_per_multiprocessor));
  }

  if (kernel.program.layout.size > kLongestFoldable) hide_offsets(*entry);
  for (CallInst* argument : calls_to(*entry, Op::Argument)) {
    IRBuilder<> builder(argument);
    const std::uint32_t offset = constant_operand(*argument, 0);
    if (offset == kBlockAddress) {
      replace(*argument, builder.CreateAddrSpaceCast(entry->getArg(0), argument->getType()));
      continue;
    }
    Value* place = builder.CreateInBoundsPtrAdd(entry->getArg(0), builder.getInt64(offset));
    replace(*argument, builder.CreateAlignedLoad(argument->getType(), place, commonAlignment(Align(8), offset)));
  }
}

}  // namespace lanewise::compiler::ptx
