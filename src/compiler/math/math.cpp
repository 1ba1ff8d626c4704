// Decides what stands in for each call and instruction that the device lacks.
#include "compiler/math/math.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/math/library.hpp"
#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

using IsNative = function_ref<bool(Math, llvm::Type*)>;
using ScalarCode = function_ref<Value*(IRBuilderBase&, ArrayRef<Value*>)>;

/// Runs code for f32 and f64 scalars on any operands: vectors go an element at a time, and f16 by way of f32.
Value* apply(IRBuilderBase& builder, llvm::Type* result, ArrayRef<Value*> operands, ScalarCode code) {
  if (auto* vector = dyn_cast<FixedVectorType>(result)) {
    Value* whole = PoisonValue::get(vector);
    for (unsigned i = 0; i < vector->getNumElements(); ++i) {
      SmallVector<Value*> elements;
      for (Value* operand : operands) elements.push_back(builder.CreateExtractElement(operand, i));
      whole = builder.CreateInsertElement(whole, apply(builder, vector->getElementType(), elements, code), i);
    }
    return whole;
  }
  SmallVector<Value*> widened;
  for (Value* operand : operands) {
    widened.push_back(operand->getType()->isHalfTy() ? builder.CreateFPExt(operand, builder.getFloatTy()) : operand);
  }
  Value* value = code(builder, widened);
  return result->isHalfTy() ? builder.CreateFPTrunc(value, result) : value;
}

/// The function that serves where a device has no approximation of its own.
Math precise_form(Math function) {
  switch (function) {
    case Math::fast_sin:
      return Math::sin;
    case Math::fast_cos:
      return Math::cos;
    case Math::fast_exp2:
      return Math::exp2;
    case Math::fast_log2:
      return Math::log2;
    default:
      return function;
  }
}

class MathLowering {
 public:
  MathLowering(KernelForm& kernel, const MathSupport& support, IsNative is_native)
      : kernel_(kernel), support_(support), is_native_(is_native), library_(*kernel.module, support) {}

  void run() {
    lower(kernel_.entry(), kernel_.program.strict_float && !support_.exact_divide);
    // A routine may need others in turn. Its own divisions need not be exact.
    std::vector<Function*> routines = library_.link();
    if (routines.empty()) return;
    for (; !routines.empty(); routines = library_.link()) {
      for (Function* routine : routines) lower(*routine, false);
    }
    inline_calls(kernel_);
  }

 private:
  void lower(Function& function, bool exact_divisions) {
    for (Instruction& instruction : make_early_inc_range(instructions(function))) {
      if (const std::optional<Math> math = math_of(&instruction)) {
        if (is_native_(*math, instruction.getOperand(0)->getType())) continue;
        rewrite(instruction,
                [&](IRBuilderBase& builder, ArrayRef<Value*> operands) { return math_call(builder, *math, operands); });
      } else if (const StringRef name = routine_for(instruction, exact_divisions); !name.empty()) {
        rewrite(instruction, [&](IRBuilderBase& builder, ArrayRef<Value*> operands) {
          return call(builder, name, operands.front()->getType(), operands);
        });
      }
    }
  }

  /// Empty where the device has the instruction.
  StringRef routine_for(const Instruction& instruction, bool exact_divisions) const {
    if (instruction.getOpcode() == Instruction::FRem) return "fmod";
    if (instruction.getOpcode() == Instruction::FDiv) return exact_divisions ? "divide" : "";
    const auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction);
    if (intrinsic == nullptr) return "";
    if (intrinsic->getIntrinsicID() == Intrinsic::sqrt) return exact_divisions ? "sqrt" : "";
    const llvm::Type& type = *instruction.getType()->getScalarType();
    if (intrinsic->getIntrinsicID() != Intrinsic::fma || support_.fuses(type)) return "";
    if (type.isDoubleTy() && support_.leaves_f64_fma) return "";
    if (type.isHalfTy()) return "fma_of_halves";
    return type.isFloatTy() && support_.has_f64 ? "fma_through_double" : "fma";
  }

  Value* math_call(IRBuilderBase& builder, Math function, ArrayRef<Value*> operands) {
    Value* x = operands.front();
    if (is_native_(function, x->getType())) return emit(builder, function, operands);
    if (function == Math::fast_sqrt) return builder.CreateUnaryIntrinsic(Intrinsic::sqrt, x);
    if (function == Math::fast_divide) return builder.CreateFDiv(x, operands[1]);
    if (function == Math::pow && PatternMatch::match(operands[1], PatternMatch::m_SpecificFP(2)))
      return builder.CreateFMul(x, x);
    if (support_.accurate_exp2 && x->getType()->isFloatTy()) {
      if (function == Math::exp2) return emit(builder, Math::fast_exp2, operands);
      if (function == Math::exp) return call(builder, "exp_from_exp2", x->getType(), operands);
      if (function == Math::tanh) return call(builder, "tanh_from_exp2", x->getType(), operands);
    }
    llvm::Type* result = function == Math::ilogb ? builder.getInt32Ty() : x->getType();
    return call(builder, name_of(precise_form(function)), result, operands);
  }

  Value* call(IRBuilderBase& builder, StringRef name, llvm::Type* result, ArrayRef<Value*> operands) {
    const auto types = to_vector(map_range(operands, [](Value* operand) { return operand->getType(); }));
    return builder.CreateCall(library_.declare(name, FunctionType::get(result, types, false)), operands);
  }

  static void rewrite(Instruction& instruction, ScalarCode code) {
    const auto* call = dyn_cast<CallInst>(&instruction);
    const SmallVector<Value*> operands(call != nullptr ? call->args() : std::as_const(instruction).operands());
    IRBuilder<> builder(&instruction);
    replace(instruction, apply(builder, instruction.getType(), operands, code));
  }

  KernelForm& kernel_;
  const MathSupport& support_;
  IsNative is_native_;
  MathLibrary library_;
};

}  // namespace

void link_math(KernelForm& kernel, const MathSupport& support, IsNative is_native) {
  MathLowering(kernel, support, is_native).run();
}

}  // namespace lanewise::compiler
