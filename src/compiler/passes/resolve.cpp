#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Operator.h>

#include "compiler/passes/arguments.hpp"
#include "compiler/passes/guards.hpp"
#include "compiler/passes/llvm_passes.hpp"
#include "compiler/passes/steps.hpp"
#include "core/abi.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

/// What CUDA allows a thread.
constexpr std::uint64_t kMaxPrivateBytes = 512 << 10;
/// SROA walks a block once for each variable in it.
constexpr std::size_t kLongBlock = 10000;

void refuse_calls(KernelForm& kernel) {
  for (CallBase* call : all_of_kind<CallBase>(kernel.entry())) {
    if (op_of(call) == Op::Unsupported) {
      refuse(*call, literal_at(call->getArgOperand(0)).value_or("this is not supported"), ErrorKind::Compile);
    }
    if (call->isInlineAsm() || isa<IntrinsicInst>(call) || op_of(call) || math_of(call)) continue;
    const Function* callee = call->getCalledFunction();
    if (callee == nullptr || !callee->isDeclaration()) {
      refuse(*call, "calls through a function pointer or a virtual function are not supported", ErrorKind::Compile);
    }
    refuse(*call, fmt::format("'{}' has no definition for the device in this file", demangle(callee->getName())),
           ErrorKind::Compile);
  }
}

struct Failure {
  CallInst* report;
  FaultKind kind;
  std::string text;
};

std::vector<Failure> collect_failures(KernelForm& kernel) {
  std::vector<Failure> failures;
  for (CallInst* report : calls_to(kernel.entry(), Op::Report)) {
    if (kernel.faults == Faults::Report) {
      failures.push_back({report, FaultKind::DivisionByZero, ""});
    } else {
      report->eraseFromParent();
    }
  }
  for (CallInst* call : calls_to(kernel.entry(), Op::Fail)) {
    IRBuilder<> builder(call);
    failures.push_back({emit(builder, Op::Report, {builder.getTrue(), builder.getInt32(0)}),
                        static_cast<FaultKind>(constant_operand(*call, 0)),
                        literal_at(call->getArgOperand(1)).value_or("")});
    call->eraseFromParent();
  }
  return failures;
}

void set_float_flags(KernelForm& kernel) {
  FastMathFlags flags;
  flags.setAllowContract(!kernel.program.strict_float);
  for (Instruction& instruction : instructions(kernel.entry())) {
    if (!isa<FPMathOperator>(instruction)) continue;
    // LLVM reads `contract` on anything else as leave to approximate, as in `1 / sqrt(x)`.
    const bool fuses =
        is_contained<unsigned>({Instruction::FAdd, Instruction::FSub, Instruction::FMul}, instruction.getOpcode());
    instruction.copyFastMathFlags(fuses ? flags : FastMathFlags());
    instruction.setMetadata(LLVMContext::MD_fpmath, nullptr);
  }
  // CUDA's `__fmul_rn` and its kin mark their result so, and never fuse.
  for (IntrinsicInst* fence : all_of_kind<IntrinsicInst>(kernel.entry())) {
    if (fence->getIntrinsicID() != Intrinsic::arithmetic_fence) continue;
    if (auto* operation = dyn_cast<BinaryOperator>(fence->getArgOperand(0))) operation->setHasAllowContract(false);
    replace(*fence, fence->getArgOperand(0));
  }
}

void drop_parameters(KernelForm& kernel) {
  Function& old = kernel.entry();
  auto* type = FunctionType::get(llvm::Type::getVoidTy(*kernel.context), false);
  Function* entry = Function::Create(type, Function::ExternalLinkage, "", *kernel.module);
  entry->takeName(&old);
  entry->setSubprogram(old.getSubprogram());
  entry->setConvergent();
  entry->setDoesNotThrow();
  entry->addFnAttr(Attribute::NullPointerIsValid);
  entry->addFnAttr("no-builtins");
  entry->splice(entry->end(), &old);
  old.eraseFromParent();
  pin_reported_loads(*entry);
  run_llvm_passes(*entry, "instsimplify");
  fold_guards(*entry);
  cut_long_blocks(*entry, kLongBlock);
  run_llvm_passes(*entry, "sroa<preserve-cfg>,early-cse,adce");
  unpin_reported_loads(*entry);
  remove_unused(kernel);
}

/// Every value is copied into a variable at first, so only the cleaned-up code shows which are used.
void note_read_values(KernelForm& kernel) {
  const std::vector<CallInst*> reads = calls_to(kernel.entry(), Op::Argument);
  for (auto [parameter, slot] : zip(kernel.program.interface.parameters, kernel.program.layout.slots)) {
    if (parameter.kind != ParameterKind::Value) continue;
    parameter.read = any_of(reads, [first = slot.offset, size = parameter.type.size](const CallInst* read) {
      return constant_operand(*read, 0) - first < size;
    });
  }
}

void measure(KernelForm& kernel) {
  Function& entry = kernel.entry();
  KernelInterface& interface = kernel.program.interface;
  for (GlobalVariable& global : kernel.module->globals()) {
    if (global.getAddressSpace() != kWorkgroup) continue;
    interface.uses_dynamic_shared |= global.isDeclaration();
    interface.workgroup_bytes += alignTo(entry.getDataLayout().getTypeAllocSize(global.getValueType()), 16);
  }
  std::uint64_t private_bytes = 0;
  for (AllocaInst* variable : all_of_kind<AllocaInst>(entry))
    private_bytes += *variable->getAllocationSize(entry.getDataLayout());
  if (private_bytes > kMaxPrivateBytes) {
    refuse(entry.front().front(),
           fmt::format("each invocation needs {} bytes of private memory; the limit is {}", private_bytes,
                       kMaxPrivateBytes),
           ErrorKind::Compile);
  }
}

void finish_layout(KernelForm& kernel) {
  ArgumentLayout& layout = kernel.program.layout;
  if (!calls_to(kernel.entry(), Op::FindBuffer).empty()) layout.live_buffers = add_buffer_slot(kernel);
  layout.size = static_cast<std::uint32_t>(alignTo(std::max<std::uint64_t>(layout.size, sizeof(abi::Header)), 8));
}

}  // namespace

/// A function that was passed as a pointer is called directly once the pointer has left memory.
void flatten(KernelForm& kernel) {
  const auto is_inlinable = [](CallBase* call) {
    return call->getCalledFunction() != nullptr && !call->getCalledFunction()->isDeclaration();
  };
  constexpr int kMaxRounds = 8;
  for (int round = 0; round == 0 || (round < kMaxRounds && any_of(all_of_kind<CallBase>(kernel.entry()), is_inlinable));
       ++round) {
    LW_PASS(inline_calls, kernel);
    for (UnreachableInst* end : all_of_kind<UnreachableInst>(kernel.entry())) {
      IRBuilder<>(end).CreateRetVoid();
      end->eraseFromParent();
    }
    LW_PASS(promote_pointers, kernel);
  }
}

void refuse_assembly(KernelForm& kernel) {
  for (const CallInst* call : all_of_kind<CallInst>(kernel.entry())) {
    if (!call->isInlineAsm()) continue;
    std::string what = "inline PTX";
    for (const DILocation* at = call->getDebugLoc(); at != nullptr && at->getFilename().starts_with(kBuiltinFilePrefix);
         at = at->getInlinedAt()) {
      what = fmt::format("'{}'", at->getScope()->getSubprogram()->getName().str());
    }
    refuse(*call, what + " runs only on CUDA devices");
  }
}

void resolve(KernelForm& kernel) {
  LW_PASS(define_behaviour, kernel);
  LW_PASS(copy_value_parameters, kernel);
  flatten(kernel);
  LW_PASS(refuse_calls, kernel);
  LW_PASS(split_aggregates, kernel);
  LW_PASS(number_print_strings, kernel);
  const std::vector<Failure> failures = collect_failures(kernel);
  LW_PASS(check_memory, kernel);
  // Of an invocation's faults, the lowest site is reported. A zero that was read out of range often causes the others.
  for (const Failure& failure : failures) {
    failure.report->setArgOperand(
        1, IRBuilder<>(*kernel.context).getInt32(kernel.site(failure.kind, *failure.report, failure.text)));
  }
  LW_PASS(lower_prints, kernel);
  LW_PASS(set_float_flags, kernel);
  LW_PASS(drop_parameters, kernel);
  LW_PASS(note_read_values, kernel);
  LW_PASS(measure, kernel);
  LW_PASS(state_claims, kernel);
  LW_PASS(finish_layout, kernel);
}

}  // namespace lanewise::compiler
