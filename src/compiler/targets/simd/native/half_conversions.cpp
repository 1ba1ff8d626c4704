#include "compiler/targets/simd/native/half_conversions.hpp"

#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/native/native.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

/// The gap between the two formats' exponent biases, in an f32's exponent field.
constexpr std::uint32_t kRebias = 112U << 23;
constexpr std::uint32_t kInfinity = 0x7f800000;
/// Adding one half leaves a subnormal f16's bits, rounded, at the bottom of an f32.
constexpr double kSubnormalShift = 0.5;
constexpr std::uint32_t kSubnormalShiftBits = 0x3f000000;

bool uses_half(Module& module) {
  return any_of(module, [](Function& function) {
    return any_of(instructions(function), [](Instruction& value) {
      return any_of(value.operands(), [](Value* operand) { return operand->getType()->getScalarType()->isHalfTy(); });
    });
  });
}

}  // namespace

Value* widen_half(IRBuilderBase& builder, Value* half) {
  llvm::Type* word = half->getType()->getWithNewType(builder.getInt32Ty());
  llvm::Type* real = word->getWithNewType(builder.getFloatTy());
  Value* bits = builder.CreateZExt(builder.CreateBitCast(half, word->getWithNewBitWidth(16)), word);
  Value* magnitude = builder.CreateAnd(bits, 0x7fff);
  Value* moved = builder.CreateShl(magnitude, 13);
  Value* small = builder.CreateFSub(builder.CreateBitCast(builder.CreateOr(magnitude, kSubnormalShiftBits), real),
                                    ConstantFP::get(real, kSubnormalShift));
  Value* result = builder.CreateSelect(builder.CreateICmpULT(magnitude, ConstantInt::get(word, 0x400)),
                                       builder.CreateBitCast(small, word),
                                       builder.CreateAdd(moved, ConstantInt::get(word, kRebias)));
  result = builder.CreateSelect(builder.CreateICmpUGE(magnitude, ConstantInt::get(word, 0x7c00)),
                                builder.CreateOr(moved, kInfinity), result);
  return builder.CreateBitCast(builder.CreateOr(result, builder.CreateShl(builder.CreateAnd(bits, 0x8000), 16)), real);
}

Value* narrow_to_half(IRBuilderBase& builder, Value* real) {
  llvm::Type* word = real->getType()->getWithNewType(builder.getInt32Ty());
  Value* bits = builder.CreateBitCast(real, word);
  Value* magnitude = builder.CreateAnd(bits, 0x7fffffff);
  const auto below = [&](std::uint32_t limit) {
    return builder.CreateICmpULT(magnitude, ConstantInt::get(word, limit));
  };
  Value* shifted = builder.CreateFAdd(builder.CreateBitCast(magnitude, real->getType()),
                                      ConstantFP::get(real->getType(), kSubnormalShift));
  Value* small = builder.CreateAnd(builder.CreateBitCast(shifted, bits->getType()), 0x7ff);
  Value* odd = builder.CreateAnd(builder.CreateLShr(magnitude, 13), 1);
  Value* normal = builder.CreateLShr(
      builder.CreateAdd(builder.CreateAdd(magnitude, odd), ConstantInt::get(word, 0xfff - kRebias)), 13);
  Value* special =
      builder.CreateSelect(below(kInfinity + 1), ConstantInt::get(word, 0x7c00), ConstantInt::get(word, 0x7e00));
  Value* result = builder.CreateSelect(below(kRebias + (1U << 23)), small,
                                       builder.CreateSelect(below(kRebias + (31U << 23)), normal, special));
  result = builder.CreateOr(result, builder.CreateAnd(builder.CreateLShr(bits, 16), 0x8000));
  return builder.CreateBitCast(builder.CreateTrunc(result, word->getWithNewBitWidth(16)),
                               word->getWithNewType(builder.getHalfTy()));
}

void define_half_conversions(KernelForm& kernel) {
  if (!uses_half(*kernel.module)) return;
  IRBuilder<> builder(*kernel.context);
  const auto define = [&](const char* name, llvm::Type* from, llvm::Type* to, auto convert) {
    Function* function =
        Function::Create(FunctionType::get(to, from, false), Function::ExternalLinkage, name, *kernel.module);
    function->setVisibility(GlobalValue::HiddenVisibility);
    builder.SetInsertPoint(BasicBlock::Create(*kernel.context, "", function));
    builder.CreateRet(convert(builder, function->getArg(0)));
  };
  define("__extendhfsf2", builder.getHalfTy(), builder.getFloatTy(), widen_half);
  define("__truncsfhf2", builder.getFloatTy(), builder.getHalfTy(), narrow_to_half);
}

}  // namespace lanewise::compiler::simd
