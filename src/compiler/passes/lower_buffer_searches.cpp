#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/passes/arguments.hpp"
#include "compiler/passes/steps.hpp"
#include "core/abi.hpp"

namespace lanewise::compiler {

using namespace llvm;

/// A binary search for the last buffer that starts at or before the address. The offset's own check then finds an
/// address that lies past that buffer's end.
void lower_buffer_searches(KernelForm& kernel) {
  for (CallInst* search : calls_to(kernel.entry(), Op::FindBuffer)) {
    IRBuilder<> builder(search);
    const BufferValues table = read_buffer_slot(builder, *kernel.program.layout.live_buffers);
    Value* count = builder.CreateTrunc(builder.CreateUDiv(table.size, builder.getInt64(sizeof(abi::LiveBuffer))),
                                       builder.getInt32Ty());
    const auto read = [&](Value* index, std::uint64_t field, Value* ok) {
      Value* offset =
          builder.CreateMul(builder.CreateZExt(index, builder.getInt64Ty()), builder.getInt64(sizeof(abi::LiveBuffer)));
      Value* place = builder.CreatePtrAdd(table.address, builder.CreateAdd(offset, builder.getInt64(field)));
      return builder.CreateAlignedLoad(builder.getInt64Ty(), emit(builder, Op::Guard, {place, ok, builder.getInt32(0)}),
                                       Align(8));
    };
    Value* any = builder.CreateIsNotNull(count);

    BasicBlock* before = search->getParent();
    BasicBlock* loop = SplitBlock(before, search);
    BasicBlock* after = SplitBlock(loop, search);
    loop->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(loop);
    PHINode* first = builder.CreatePHI(builder.getInt32Ty(), 2);
    PHINode* length = builder.CreatePHI(builder.getInt32Ty(), 2);
    Value* half = builder.CreateLShr(length, 1);
    Value* middle = builder.CreateAdd(first, half);
    Value* reached =
        builder.CreateICmpULE(read(middle, offsetof(abi::LiveBuffer, address), any), search->getArgOperand(0));
    Value* found = builder.CreateSelect(reached, middle, first);
    Value* left = builder.CreateSub(length, half);
    builder.CreateCondBr(builder.CreateICmpUGT(left, builder.getInt32(1)), loop, after);
    first->addIncoming(builder.getInt32(0), before);
    first->addIncoming(found, loop);
    length->addIncoming(count, before);
    length->addIncoming(left, loop);

    builder.SetInsertPoint(search);
    Value* result = builder.CreateInsertElement(search->getType(), read(found, offsetof(abi::LiveBuffer, address), any),
                                                std::uint64_t{0});
    replace(*search, builder.CreateInsertElement(result, read(found, offsetof(abi::LiveBuffer, size), any), 1));
  }
}

}  // namespace lanewise::compiler
