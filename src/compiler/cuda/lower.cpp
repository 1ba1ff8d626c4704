#include "compiler/cuda/lower.hpp"

#include <clang/AST/Decl.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InlineAsm.h>

#include "compiler/cuda/types.hpp"
#include "compiler/passes/steps.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::cuda {
namespace {

using namespace llvm;

/// Leaves only what the kernel reaches, and returns the kernel.
Function& take_kernel(KernelForm& kernel) {
  remove_unused(kernel);
  Function& finder = kernel.entry();
  auto* function = dyn_cast<Function>(cast<ReturnInst>(finder.back().getTerminator())->getReturnValue());
  if (function == nullptr || function->isDeclaration()) {
    fail(ErrorKind::EntryPoint, "the entry point is not a kernel that this source defines");
  }
  finder.eraseFromParent();
  return *function;
}

void forget_target(Module& module) {
  module.setDataLayout(kDataLayout);
  module.setTargetTriple({});
  for (NamedMDNode& node : make_early_inc_range(module.named_metadata())) {
    if (node.getName() != "llvm.dbg.cu" && node.getName() != "llvm.module.flags") module.eraseNamedMetadata(&node);
  }
  for (GlobalObject& object : module.global_objects()) object.setComdat(nullptr);
}

/// Replaces the calls that stand for an instruction.
void lower_call(CallInst& call) {
  const Function* callee = call.getCalledFunction();
  const auto* assembly = dyn_cast<InlineAsm>(call.getCalledOperand());
  const bool only_orders = assembly != nullptr && assembly->getAsmString().trim().empty() && call.getType()->isVoidTy();
  IRBuilder<> builder(&call);
  if (only_orders || (callee != nullptr && callee->getName() == "lw.cuda.block_fence")) {
    builder.CreateFence(AtomicOrdering::SequentiallyConsistent, call.getContext().getOrInsertSyncScopeID("workgroup"));
    call.eraseFromParent();
  } else if (is_contained({Intrinsic::fptosi_sat, Intrinsic::fptoui_sat}, call.getIntrinsicID())) {
    // These kept Clang from folding a constant to poison. The shared passes give plain conversions nvcc's meaning.
    const auto opcode = call.getIntrinsicID() == Intrinsic::fptosi_sat ? Instruction::FPToSI : Instruction::FPToUI;
    replace(call, builder.Insert(CastInst::Create(opcode, call.getArgOperand(0), call.getType())));
  }
}

Value* read_value(IRBuilder<>& builder, Value* copy, const Argument& parameter, const Type& type) {
  if (parameter.getType()->isPointerTy() && (type.kind != Type::Kind::Scalar || type.scalar != Scalar::Pointer))
    return copy;
  if (parameter.getType()->isIntegerTy(1))
    return builder.CreateIsNotNull(builder.CreateLoad(builder.getInt8Ty(), copy));
  return builder.CreateAlignedLoad(parameter.getType(), copy, Align(type.alignment));
}

void write_entry(KernelForm& kernel, Function& body) {
  const KernelInterface& interface = kernel.program.interface;
  IRBuilder<> builder(*kernel.context);
  const std::vector<llvm::Type*> pointers(interface.parameters.size() + (interface.result ? 1 : 0), builder.getPtrTy());
  Function* entry = Function::Create(FunctionType::get(builder.getVoidTy(), pointers, false), Function::ExternalLinkage,
                                     kEntryName, *kernel.module);
  builder.SetInsertPoint(BasicBlock::Create(*kernel.context, "", entry));
  if (const DISubprogram* original = body.getSubprogram()) {
    entry->setSubprogram(MDNode::replaceWithDistinct(original->clone()));
    builder.SetCurrentDebugLocation(DILocation::get(*kernel.context, original->getLine(), 0, entry->getSubprogram()));
  }

  std::vector<Value*> arguments;
  for (const Argument& parameter : body.args()) {
    const Parameter& described = interface.parameters[parameter.getArgNo()];
    Value* pointer = entry->getArg(parameter.getArgNo());
    arguments.push_back(described.kind == ParameterKind::Value ? read_value(builder, pointer, parameter, described.type)
                                                               : pointer);
    // The entry's pointer already leads to the invocation's own copy.
    body.removeParamAttr(parameter.getArgNo(), Attribute::ByVal);
  }
  Value* result = builder.CreateCall(&body, arguments);
  if (interface.result) {
    if (result->getType()->isIntegerTy(1)) result = builder.CreateZExt(result, builder.getInt8Ty());
    builder.CreateAlignedStore(result, entry->getArg(pointers.size() - 1), Align(size_of(*interface.result)));
  }
  builder.CreateRetVoid();
}

}  // namespace

void lower(KernelForm& kernel, clang::CodeGenerator& generator) {
  kernel.module = generator.ReleaseModule();
  Function& body = take_kernel(kernel);
  const auto& declaration =
      *cast<clang::FunctionDecl>(generator.GetDeclForMangledName(body.getName()))->getDefinition();
  kernel.program.interface = describe(declaration);
  if (!declaration.getReturnType()->isVoidType() && !kernel.program.interface.result) {
    refuse(body.front().front(), "a kernel can return only a number", ErrorKind::Compile);
  }
  if (body.arg_size() != declaration.getNumParams() || body.isVarArg()) {
    refuse(body.front().front(), "a kernel must have a fixed list of parameters", ErrorKind::Compile);
  }

  forget_target(*kernel.module);
  adopt_declarations(*kernel.module);
  lower_builtin_variables(*kernel.module);
  for (Function& function : *kernel.module) {
    for (CallInst* call : all_of_kind<CallInst>(function)) lower_call(*call);
  }
  const std::vector<GlobalVariable*> variables = sort_globals(kernel, generator);
  write_entry(kernel, body);
  if (!variables.empty()) bind_variables(kernel, variables);
}

}  // namespace lanewise::compiler::cuda
