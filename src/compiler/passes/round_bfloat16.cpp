// The kernel form has LLVM's `bfloat` only between an `fptrunc` and the `bitcast` that follows it.
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

/// To nearest, ties to even. NaN becomes what NVIDIA's instruction makes of it.
Value* round_in_integers(IRBuilder<>& builder, Value* real) {
  Value* bits = builder.CreateBitCast(real, builder.getInt32Ty());
  Value* half = builder.CreateAdd(builder.CreateAnd(builder.CreateLShr(bits, 16), 1), builder.getInt32(0x7fff));
  Value* sum = builder.CreateSelect(builder.CreateFCmpUNO(real, real), builder.getInt32(INT32_MAX),
                                    builder.CreateAdd(bits, half));
  return builder.CreateTrunc(builder.CreateLShr(sum, 16), builder.getInt16Ty());
}

/// The instruction for pairs has four times the throughput of the one for single numbers.
Value* round_in_hardware(IRBuilder<>& builder, Value* real) {
  Value* pair = builder.CreateIntrinsic(Intrinsic::nvvm_ff2bf16x2_rn, {ConstantFP::get(real->getType(), 0), real});
  return builder.CreateTrunc(builder.CreateBitCast(pair, builder.getInt32Ty()), builder.getInt16Ty());
}

}  // namespace

void round_bfloat16(KernelForm& kernel, const Target& target) {
  // Both came with sm_80.
  const bool is_native = target.kind == TargetKind::Ptx && target.has_matrix_units();
  for (FPTruncInst* rounding : all_of_kind<FPTruncInst>(kernel.entry())) {
    if (!rounding->getType()->isBFloatTy()) continue;
    IRBuilder<> builder(rounding);
    Value* real = rounding->getOperand(0);
    Value* bits = is_native ? round_in_hardware(builder, real) : round_in_integers(builder, real);
    for (User* user : SmallVector<User*>(rounding->users())) {
      if (!isa<BitCastInst>(user)) refuse(*cast<Instruction>(user), "__bf16 is not supported; use __nv_bfloat16");
      replace(*cast<Instruction>(user), builder.CreateBitCast(bits, user->getType()));
    }
    rounding->eraseFromParent();
  }
}

}  // namespace lanewise::compiler
