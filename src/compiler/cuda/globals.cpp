#include <clang/AST/Attr.h>
#include <clang/AST/Decl.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/ReplaceConstant.h>

#include <cstring>

#include "compiler/cuda/limits.hpp"
#include "compiler/cuda/lower.hpp"
#include "compiler/cuda/problems.hpp"
#include "compiler/cuda/types.hpp"
#include "compiler/passes/steps.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::cuda {
namespace {

using namespace llvm;

constexpr std::pair<StringLiteral, Op> kBuiltinVariables[] = {{"lw.cuda.threadIdx", Op::LocalId},
                                                              {"lw.cuda.blockIdx", Op::GroupId},
                                                              {"lw.cuda.blockDim", Op::GroupSize},
                                                              {"lw.cuda.gridDim", Op::GridSize}};

/// Makes each instruction that uses the global use its function's `pointer` instead, unless that is null.
void redirect(GlobalVariable& global, function_ref<Value*(Function&)> pointer) {
  convertUsersOfConstantsToInstructions(&global);
  for (Use& use : make_early_inc_range(global.uses())) {
    auto* user = dyn_cast<Instruction>(use.getUser());
    Value* flat = user != nullptr ? pointer(*user->getFunction()) : nullptr;
    if (flat == nullptr) continue;
    if (isa<AddrSpaceCastInst>(user) && user->getType() == flat->getType()) {
      replace(*user, flat);
    } else {
      Instruction* place = isa<PHINode>(user) ? cast<PHINode>(user)->getIncomingBlock(use)->getTerminator() : user;
      use.set(IRBuilder<>(place).CreateAddrSpaceCast(flat, global.getType()));
    }
  }
}

/// Replaces a global by a private one whose words are `word(0)`, `word(1)` and so on.
void make_private(GlobalVariable* global, unsigned words, function_ref<Value*(IRBuilder<>&, unsigned)> word) {
  if (global == nullptr) return;
  DenseMap<Function*, Value*> copies;
  redirect(*global, [&](Function& function) {
    Value*& copy = copies[&function];
    if (copy != nullptr) return copy;
    IRBuilder<> builder(&function.front(), function.front().begin());
    copy = builder.CreateAlloca(ArrayType::get(builder.getInt32Ty(), words));
    for (unsigned i = 0; i < words; ++i)
      builder.CreateStore(word(builder, i), builder.CreateConstGEP1_32(builder.getInt32Ty(), copy, i));
    return copy;
  });
}

[[noreturn]] void refuse_variable(const clang::VarDecl& variable, const std::string& reason) {
  refuse_at(variable.getASTContext().getSourceManager(), variable.getLocation(),
            fmt::format("'{}' {}", variable.getNameAsString(), reason));
}

std::vector<std::byte> initial_bytes(GlobalVariable& global, const clang::VarDecl& declaration, std::uint64_t size) {
  if (!global.hasInitializer() || global.getInitializer()->isNullValue()) return {};
  std::vector<std::byte> bytes(size);
  for (std::uint64_t at = 0; at < size;) {
    const unsigned width = size - at >= 8 ? 8 : 1;
    Constant* part =
        ConstantFoldLoadFromConst(global.getInitializer(), IntegerType::get(global.getContext(), 8 * width),
                                  APInt(64, at), global.getDataLayout());
    if (!isa_and_nonnull<ConstantInt, UndefValue>(part))
      refuse_variable(declaration, "starts with an address, which is not supported");
    const std::uint64_t bits = isa<ConstantInt>(part) ? cast<ConstantInt>(part)->getZExtValue() : 0;
    std::memcpy(&bytes[at], &bits, width);
    at += width;
  }
  return bytes;
}

/// The kernels of a source share a variable by this name, so it must not depend on which others a kernel reaches.
std::string full_name(const clang::NamedDecl& declaration) {
  const auto* function = dyn_cast<clang::FunctionDecl>(declaration.getDeclContext());
  std::string name = function != nullptr ? full_name(*function) + "::" : "";
  clang::PrintingPolicy policy = declaration.getASTContext().getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  raw_string_ostream stream(name);
  declaration.getNameForDiagnostic(stream, policy, /*Qualified=*/true);
  return name;
}

void add_variable(KernelInterface& interface, GlobalVariable& global, const clang::VarDecl& declaration) {
  Parameter variable{.name = full_name(declaration),
                     .kind = ParameterKind::Variable,
                     .type = describe(declaration.getASTContext(), declaration.getType()),
                     .writable = !declaration.hasAttr<clang::CUDAConstantAttr>()};
  const auto is_namesake = [&](const Parameter& other) { return other.name == variable.name; };
  while (any_of(interface.parameters, is_namesake)) variable.name.insert(0, "::");
  if (variable.type.size > kMaxVariableBytes)
    refuse_variable(declaration, fmt::format("is larger than {} MiB, which is the limit", kMaxVariableBytes >> 20));
  variable.initial = initial_bytes(global, declaration, variable.type.size);
  interface.parameters.push_back(std::move(variable));
}

void replace_global(GlobalVariable& old, GlobalVariable& fresh) {
  fresh.setAlignment(std::max(old.getAlign().valueOrOne(), fresh.getAlign().valueOrOne()));
  old.replaceAllUsesWith(ConstantExpr::getPointerBitCastOrAddrSpaceCast(&fresh, old.getType()));
  old.eraseFromParent();
}

GlobalVariable& dynamic_shared(Module& module) {
  return *module.getOrInsertGlobal(kDynamicSharedName, nullptr, [&] {
    auto* global = new GlobalVariable(module, ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), 0), false,
                                      GlobalValue::ExternalLinkage, nullptr, kDynamicSharedName, nullptr,
                                      GlobalValue::NotThreadLocal, kWorkgroup);
    global->setAlignment(Align(16));
    return global;
  });
}

void make_table(GlobalVariable& global) {
  auto* table = new GlobalVariable(*global.getParent(), global.getValueType(), true, GlobalValue::InternalLinkage,
                                   global.getInitializer(), "", nullptr, GlobalValue::NotThreadLocal, kConstant);
  table->takeName(&global);
  replace_global(global, *table);
}

}  // namespace

void lower_builtin_variables(Module& module) {
  for (const auto& [name, op] : kBuiltinVariables) {
    make_private(module.getNamedGlobal(name), 3,
                 [op](IRBuilder<>& builder, unsigned axis) { return emit_at(builder, op, axis); });
  }
  make_private(module.getNamedGlobal("lw.cuda.local_id_x"), 1,
               [](IRBuilder<>& builder, unsigned) { return emit_at(builder, Op::LocalId, 0); });
  make_private(module.getNamedGlobal("lw.cuda.global_id_x"), 1, [](IRBuilder<>& builder, unsigned) {
    Value* group = emit_at(builder, Op::GroupId, 0);
    Value* first = builder.CreateMul(group, emit_at(builder, Op::GroupSize, 0));
    return builder.CreateAdd(first, emit_at(builder, Op::LocalId, 0));
  });
}

std::vector<GlobalVariable*> sort_globals(KernelForm& kernel, clang::CodeGenerator& generator) {
  // Renaming one could hide another's symbol, so all are looked up first.
  std::vector<std::pair<GlobalVariable*, const clang::VarDecl*>> globals;
  for (GlobalVariable& global : kernel.module->globals()) {
    if (global.getName().starts_with("lw.")) continue;
    globals.emplace_back(&global, dyn_cast_or_null<clang::VarDecl>(generator.GetDeclForMangledName(global.getName())));
  }

  std::vector<GlobalVariable*> variables;
  for (const auto& [global, declaration] : globals) {
    // A fault names the variable.
    if (declaration != nullptr) {
      StringRef name = declaration->getName();
      name.consume_front("__lw_room_");
      global->setName(name);
    }
    const bool is_fixed = declaration == nullptr || declaration->getType().isConstant(declaration->getASTContext());
    if (global->getAddressSpace() == kWorkgroup && global->isDeclaration()) {
      replace_global(*global, dynamic_shared(*kernel.module));
    } else if (global->getAddressSpace() == kWorkgroup) {
      global->setLinkage(GlobalValue::InternalLinkage);
      if (global->getName().starts_with("__lw_zeroed"))
        global->setInitializer(Constant::getNullValue(global->getValueType()));
    } else if (is_fixed && global->hasInitializer()) {
      make_table(*global);
    } else if (declaration != nullptr) {
      if (declaration->isStaticDataMember() && declaration->hasInit())
        refuse_variable(*declaration, "needs a definition outside its class");
      add_variable(kernel.program.interface, *global, *declaration);
      variables.push_back(global);
    }
  }
  return variables;
}

void bind_variables(KernelForm& kernel, ArrayRef<GlobalVariable*> variables) {
  const std::vector<WeakVH> handles(variables.begin(), variables.end());
  define_behaviour(kernel);
  flatten(kernel);

  const std::vector<Parameter>& parameters = kernel.program.interface.parameters;
  for (std::size_t index = parameters.size() - handles.size(); Value* handle : handles) {
    Argument* argument = kernel.entry().getArg(index++);
    if (handle == nullptr) continue;
    auto& global = cast<GlobalVariable>(*handle);
    redirect(global, [&](Function& function) { return &function == &kernel.entry() ? argument : nullptr; });
    global.removeDeadConstantUsers();
    if (!global.use_empty()) {
      refuse(kernel.entry().front().front(),
             fmt::format("'{}' is reached through a table of addresses or a function pointer, which is not supported",
                         global.getName().str()),
             ErrorKind::Compile);
    }
    global.eraseFromParent();
  }
}

}  // namespace lanewise::compiler::cuda
