#include "compiler/targets/simd/lanes/launch.hpp"

#include <llvm/IR/MDBuilder.h>

#include "compiler/passes/arguments_in_place.hpp"
#include "core/abi.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::simd {

using namespace llvm;

namespace {

Value* round_up(IRBuilderBase& builder, Value* value, std::uint32_t step) {
  Value* unit = ConstantInt::get(value->getType(), step);
  return builder.CreateMul(
      builder.CreateUDiv(builder.CreateAdd(value, ConstantInt::get(value->getType(), step - 1)), unit), unit);
}

}  // namespace

Launch::Launch(Gang& gang, const Scratch& scratch, std::optional<Dim3> known_size, std::optional<Strips> strips)
    : gang_(gang),
      scratch_(scratch),
      strips_(strips),
      entry_(*gang.builder.GetInsertBlock()),
      cancelled_(gang.new_block()) {
  IRBuilderBase& builder = gang.builder;
  IRBuilder<>(cancelled_).CreateRetVoid();
  if (strips) known_size = strips->size;
  Value* launch = entry_.getParent()->getArg(0);
  arguments_ = read(launch, offsetof(abi::CpuLaunch, arguments), builder.getPtrTy());
  cancel_ = read(launch, offsetof(abi::CpuLaunch, cancel), builder.getPtrTy());
  for (unsigned axis = 0; axis < 3; ++axis) {
    grid_[axis] = read(launch, offsetof(abi::CpuLaunch, grid) + 4 * axis, builder.getInt32Ty());
    size_[axis] = known_size ? builder.getInt32((*known_size)[axis])
                             : read(launch, offsetof(abi::CpuLaunch, block) + 4 * axis, builder.getInt32Ty());
  }
}

Value* Launch::read(Value* from, std::uint64_t offset, llvm::Type* type) {
  auto* source = dyn_cast<Instruction>(from);
  IRBuilder<> builder(&entry_, source != nullptr ? std::next(source->getIterator()) : entry_.begin());
  return builder.CreateAlignedLoad(type, builder.CreatePtrAdd(from, builder.getInt64(offset)), Align(4));
}

/// The workgroups that fill a gang all belong to the call that is given the first of them.
Value* Launch::first_group() {
  IRBuilderBase& builder = gang_.builder;
  Value* first = entry_.getParent()->getArg(1);
  if (!strips_ || strips_->unit == 1) return first;
  Value* row = builder.CreateZExt(builder.CreateBinaryIntrinsic(Intrinsic::umax, grid_[0], builder.getInt32(1)),
                                  first->getType());
  Value* x = builder.CreateURem(first, row);
  Value* start = builder.CreateBinaryIntrinsic(Intrinsic::umin, round_up(builder, x, strips_->unit), row);
  return builder.CreateAdd(first, builder.CreateSub(start, x));
}

/// Returns the strip's number of workgroups. `left` is how many the call has still to run.
Value* Launch::run_strip(Value* left, function_ref<void(Value*)> body) {
  IRBuilderBase& builder = gang_.builder;
  Value* wanted = builder.CreateTrunc(
      builder.CreateBinaryIntrinsic(Intrinsic::umin, left, builder.getInt64(strips_->most)), builder.getInt32Ty());
  Value* count = builder.CreateBinaryIntrinsic(Intrinsic::umin, round_up(builder, wanted, strips_->unit),
                                               builder.CreateSub(grid_[0], group_[0]));
  Value* length = builder.CreateMul(count, size_[0]);
  gang_.count_to(size_[2], 1, [&](Value* z) {
    gang_.count_to(size_[1], 1, [&](Value* y) {
      group_[kRowAxes + 1] = y;
      group_[kRowAxes + 2] = z;
      body(length);
      report_fault();
    });
  });
  return count;
}

void Launch::for_each_group(function_ref<void(Value*)> body) {
  IRBuilderBase& builder = gang_.builder;
  Value* first = first_group();
  Value* end = entry_.getParent()->getArg(2);
  gang_.when(builder.CreateICmpULT(first, end), [&] {
    // The workgroup's number, and then its id on each axis.
    ValueList starts{first};
    for (Value* rest = first; Value* size : grid_) {
      Value* wide = builder.CreateZExt(size, rest->getType());
      starts.push_back(builder.CreateTrunc(builder.CreateURem(rest, wide), size->getType()));
      rest = builder.CreateUDiv(rest, wide);
    }
    gang_.repeat(starts, [&](MutableArrayRef<Value*> counters) {
      copy(drop_begin(counters), group_.begin());
      poll();
      Value* step = builder.getInt32(1);
      if (strips_) {
        step = run_strip(builder.CreateSub(end, counters[0]), body);
      } else {
        body(builder.CreateMul(builder.CreateMul(size_[0], size_[1]), size_[2]));
        report_fault();
      }
      counters[0] = builder.CreateAdd(counters[0], builder.CreateZExt(step, end->getType()));
      for (auto [id, size] : zip_equal(drop_begin(counters), grid_)) {
        Value* next = builder.CreateAdd(id, step);
        Value* carries = builder.CreateICmpEQ(next, size);
        id = builder.CreateSelect(carries, builder.getInt32(0), next);
        step = builder.CreateZExt(carries, step->getType());
      }
      return builder.CreateICmpULT(counters[0], end);
    });
  });
}

Value* Launch::answer(const CallInst& call) {
  const std::uint32_t operand = constant_operand(call, 0);
  switch (*op_of(&call)) {
    case Op::GroupId:
      return group_[operand];
    case Op::GroupSize:
      return size_[operand];
    case Op::GridSize:
      return grid_[operand];
    case Op::Argument:
      if (operand == kBlockAddress) return gang_.builder.CreatePtrToInt(arguments_, call.getType());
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
        Value* extent = axis == 0 ? scratch_.pitch(builder) : size_[axis];
        Value* local = strips_ && axis != 0 ? group_[kRowAxes + axis] : builder.CreateURem(index, extent);
        index = builder.CreateUDiv(index, extent);
        write(offsetof(abi::FaultRecord, local) + 4 * axis, local);
        write(offsetof(abi::FaultRecord, group) + 4 * axis,
              strips_ && axis == 0 ? builder.CreateAdd(group_[0], index) : group_[axis]);
      }
    });
  });
}

}  // namespace lanewise::compiler::simd
