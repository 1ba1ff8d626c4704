#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/passes/steps.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

/// A chain of functions that each call the next twice would otherwise take exponential time.
constexpr std::uint64_t kMaxInlinedSize = 1'000'000;

Function* defined_callee(const CallBase& call) {
  Function* callee = call.getCalledFunction();
  return callee != nullptr && !callee->isDeclaration() ? callee : nullptr;
}

/// Zeroes the function's variables and turns the plain ones into values. Unlike SROA, this assumes nothing about
/// accesses out of range, and it makes each later copy of the function much smaller.
void promote_variables(Function& function) {
  constexpr StringLiteral kDone = "lw.promoted";
  if (function.hasFnAttribute(kDone)) return;
  function.addFnAttr(kDone);

  BasicBlock& entry = function.getEntryBlock();
  std::vector<AllocaInst*> plain;
  for (AllocaInst* variable : all_of_kind<AllocaInst>(function)) {
    if (!isa<ConstantInt>(variable->getArraySize())) refuse(*variable, "an array's length must be a constant");
    variable->moveBefore(entry, entry.begin());
    plain.push_back(variable);
  }
  IRBuilder<> builder(&entry, entry.getFirstNonPHIOrDbgOrAlloca());
  std::erase_if(plain, [&](AllocaInst* variable) {
    llvm::Type* type = variable->getAllocatedType();
    const bool promotable = type->isSingleValueType() && !variable->isArrayAllocation() && isAllocaPromotable(variable);
    if (promotable) {
      builder.CreateStore(Constant::getNullValue(type), variable);
    } else {
      builder.CreateMemSet(variable, builder.getInt8(0), *variable->getAllocationSize(function.getDataLayout()),
                           variable->getAlign());
    }
    return !promotable;
  });
  DominatorTree dominators(function);
  PromoteMemToReg(plain, dominators);
}

/// Prepares each function that the kernel reaches, and refuses recursion and a kernel that would grow too large.
void survey(Function& entry) {
  struct Frame {
    Function* function;
    std::vector<CallBase*> calls;
    std::uint64_t size;
  };
  constexpr std::uint64_t kOpen = 0;
  DenseMap<Function*, std::uint64_t> sizes;
  std::vector<Frame> stack;
  const auto open = [&](Function& function) {
    promote_variables(function);
    sizes[&function] = kOpen;
    stack.push_back({&function, all_of_kind<CallBase>(function), function.getInstructionCount()});
  };

  open(entry);
  while (!stack.empty()) {
    Frame& frame = stack.back();
    if (frame.calls.empty()) {
      sizes[frame.function] = frame.size;
      stack.pop_back();
      continue;
    }
    CallBase& call = *frame.calls.back();
    if (Function* callee = defined_callee(call)) {
      const auto known = sizes.find(callee);
      if (known == sizes.end()) {
        open(*callee);
        continue;
      }
      if (known->second == kOpen) {
        refuse(call,
               fmt::format("recursion is not supported: this call reaches '{}' again", demangle(callee->getName())),
               ErrorKind::Compile);
      }
      frame.size += known->second;
      if (frame.size > kMaxInlinedSize) {
        refuse(call, fmt::format("with its calls inlined, the kernel has more than {} instructions", kMaxInlinedSize),
               ErrorKind::Compile);
      }
    }
    frame.calls.pop_back();
  }
}

}  // namespace

void remove_unused(KernelForm& kernel) {
  Module& module = *kernel.module;
  Function& entry = kernel.entry();
  SmallPtrSet<Value*, 32> reached{&entry};
  SmallVector<User*> pending{&entry};
  const auto reach_operands = [&](User& user) {
    for (Value* operand : user.operands()) {
      if (isa_and_nonnull<Constant>(operand) && !isa<ConstantData>(operand) && reached.insert(operand).second)
        pending.push_back(cast<User>(operand));
    }
  };
  while (!pending.empty()) {
    User* user = pending.pop_back_val();
    reach_operands(*user);
    if (auto* function = dyn_cast<Function>(user)) for_each(instructions(*function), reach_operands);
  }
  for (GlobalValue& global : make_early_inc_range(module.global_values())) {
    if (reached.contains(&global)) continue;
    global.replaceAllUsesWith(PoisonValue::get(global.getType()));
    global.eraseFromParent();
  }
}

void inline_calls(KernelForm& kernel) {
  Function& entry = kernel.entry();
  survey(entry);
  // Inlining splits the caller's block at the call, which is cheap when later calls go first.
  std::vector<CallBase*> calls = all_of_kind<CallBase>(entry);
  while (!calls.empty()) {
    CallBase& call = *calls.back();
    calls.pop_back();
    if (defined_callee(call) == nullptr) continue;
    InlineFunctionInfo info;
    const InlineResult result = InlineFunction(call, info, false, nullptr, /*InsertLifetime=*/false);
    if (!result.isSuccess())
      refuse(call, fmt::format("this call is not supported ({})", result.getFailureReason()), ErrorKind::Compile);
    calls.insert(calls.end(), info.InlinedCallSites.begin(), info.InlinedCallSites.end());
  }
  remove_unused(kernel);
}

}  // namespace lanewise::compiler
