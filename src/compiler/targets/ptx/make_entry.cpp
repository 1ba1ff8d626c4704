#include "compiler/passes/arguments_in_place.hpp"
#include "compiler/targets/ptx/steps.hpp"
#include "core/abi.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::ptx {

using namespace llvm;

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
