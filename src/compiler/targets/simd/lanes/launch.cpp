#include "compiler/targets/simd/lanes/launch.hpp"

#include <llvm/IR/MDBuilder.h>

#include "core/abi.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::simd {

using namespace llvm;

Launch::Launch(Gang& gang, std::optional<Dim3> known_size)
    : gang_(gang), entry_(*gang.builder.GetInsertBlock()), cancelled_(gang.new_block()) {
  IRBuilderBase& builder = gang.builder;
  IRBuilder<>(cancelled_).CreateRetVoid();
  Value* launch = entry_.getParent()->getArg(0);
  arguments_ = read(launch, offsetof(abi::CpuLaunch, arguments), builder.getPtrTy());
  cancel_ = read(launch, offsetof(abi::CpuLaunch, cancel), builder.getPtrTy());
  for (unsigned axis = 0; axis < 3; ++axis) {
    grid[axis] = read(launch, offsetof(abi::CpuLaunch, grid) + 4 * axis, builder.getInt32Ty());
    size[axis] = known_size ? builder.getInt32((*known_size)[axis])
                            : read(launch, offsetof(abi::CpuLaunch, block) + 4 * axis, builder.getInt32Ty());
  }
}

Value* Launch::read(Value* from, std::uint64_t offset, llvm::Type* type) {
  IRBuilder<> builder(&entry_);
  if (Instruction* last = entry_.getTerminator()) builder.SetInsertPoint(last);
  return builder.CreateAlignedLoad(type, builder.CreatePtrAdd(from, builder.getInt64(offset)), Align(4));
}

Value* Launch::answer(const CallInst& call) {
  const std::uint32_t operand = constant_operand(call, 0);
  switch (*op_of(&call)) {
    case Op::GroupId:
      return group[operand];
    case Op::GroupSize:
      return size[operand];
    case Op::GridSize:
      return grid[operand];
    case Op::Argument:
      return read(arguments_, operand, call.getType());
    default:
      internal_error(call.getCalledFunction()->getName().str() + " is left for the CPU");
  }
}

void Launch::poll() {
  IRBuilderBase& builder = gang_.builder;
  BasicBlock* going_on = gang_.new_block();
  builder.CreateCondBr(builder.CreateIsNull(builder.CreateLoad(builder.getInt32Ty(), cancel_, true)), going_on,
                       cancelled_, MDBuilder(builder.getContext()).createLikelyBranchWeights());
  builder.SetInsertPoint(going_on);
}

void Launch::report_fault() {
  if (gang_.fault() == nullptr) return;
  IRBuilderBase& builder = gang_.builder;
  llvm::Type* word = builder.getInt32Ty();
  Value* fault = builder.CreateLoad(builder.getInt64Ty(), gang_.fault(), true);
  gang_.rarely(builder.CreateIsNotNull(fault), [&] {
    const auto header = [&](std::uint64_t offset, llvm::Type* type) {
      return builder.CreateLoad(type, builder.CreatePtrAdd(arguments_, builder.getInt64(offset)));
    };
    builder.CreateStore(builder.getInt64(0), gang_.fault(), true);
    Value* record =
        builder.CreateIntToPtr(header(offsetof(abi::Header, fault_record), builder.getInt64Ty()), builder.getPtrTy());
    Value* swap = builder.CreateAtomicCmpXchg(record, builder.getInt32(0),
                                              builder.CreateTrunc(builder.CreateLShr(fault, 32), word), Align(4),
                                              AtomicOrdering::Monotonic, AtomicOrdering::Monotonic);
    gang_.when(builder.CreateExtractValue(swap, 1), [&] {
      const auto write = [&](std::uint64_t offset, Value* value) {
        builder.CreateStore(value, builder.CreatePtrAdd(record, builder.getInt64(offset)));
      };
      write(offsetof(abi::FaultRecord, tag), header(offsetof(abi::Header, tag), word));
      Value* index = builder.CreateTrunc(fault, word);
      for (unsigned axis = 0; axis < 3; ++axis) {
        write(offsetof(abi::FaultRecord, group) + 4 * axis, group[axis]);
        write(offsetof(abi::FaultRecord, local) + 4 * axis, builder.CreateURem(index, size[axis]));
        index = builder.CreateUDiv(index, size[axis]);
      }
    });
  });
}

}  // namespace lanewise::compiler::simd
