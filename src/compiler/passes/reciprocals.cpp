#include "compiler/passes/reciprocals.hpp"

#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/marks.hpp"
#include "compiler/passes/steady_values.hpp"
#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

constexpr StringLiteral kNote = "lw.reciprocal";

Value* quotient_of(IRBuilder<>& builder, Value* dividend, std::uint32_t offset, bool is_small) {
  const auto wide = [&](Value* value) { return builder.CreateZExt(value, builder.getInt64Ty()); };
  llvm::Type* word = builder.getInt32Ty();
  Value* multiplier = emit_at(builder, Op::Argument, offset + offsetof(Reciprocal, multiplier), word);
  Value* shift = emit_at(builder, Op::Argument, offset + offsetof(Reciprocal, shift), word);
  Value* high = builder.CreateLShr(builder.CreateNUWMul(wide(dividend), wide(multiplier)), 32);
  if (is_small) return builder.CreateLShr(builder.CreateNUWAdd(builder.CreateTrunc(high, word), dividend), shift);
  return builder.CreateTrunc(builder.CreateLShr(builder.CreateNUWAdd(high, wide(dividend)), wide(shift)), word);
}

Value* divide(BinaryOperator& division, std::uint32_t offset, bool is_small) {
  IRBuilder<> builder(&division);
  const unsigned opcode = division.getOpcode();
  Value* dividend = builder.CreateTrunc(division.getOperand(0), builder.getInt32Ty());
  Value* quotient = nullptr;
  if (is_small || opcode == Instruction::UDiv || opcode == Instruction::URem) {
    quotient = quotient_of(builder, dividend, offset, is_small);
  } else {
    Value* size = builder.CreateBinaryIntrinsic(Intrinsic::abs, dividend, builder.getFalse());
    quotient = quotient_of(builder, size, offset, true);
    quotient = builder.CreateSelect(builder.CreateIsNeg(dividend), builder.CreateNeg(quotient), quotient);
  }
  Value* result = quotient;
  if (opcode == Instruction::URem || opcode == Instruction::SRem) {
    Value* divisor = emit_at(builder, Op::Argument, offset + offsetof(Reciprocal, divisor), builder.getInt32Ty());
    result = builder.CreateSub(dividend, builder.CreateMul(quotient, divisor));
  }
  return builder.CreateZExt(result, division.getType(), "", true);
}

/// As an argument that decides a loop's length may. A select makes the division safe.
bool has_become_constant(Value* divisor) {
  using namespace PatternMatch;
  return match(divisor, m_CombineOr(m_Constant(), m_Select(m_Value(), m_One(), m_Constant())));
}

}  // namespace

Value* steady_divisor(const Program& program, Instruction& instruction) {
  llvm::Type* type = instruction.getType();
  if (!instruction.isIntDivRem() || !(type->isIntegerTy(32) || type->isIntegerTy(64))) return nullptr;
  Value* divisor = written_divisor(instruction.getOperand(1));
  return launch_inputs_of(program, divisor).any() ? divisor : nullptr;
}

void note_reciprocal(Instruction& division, std::uint32_t offset, bool is_small) {
  set_numbers(division, kNote, {offset, is_small ? 1U : 0U});
}

void multiply_by_reciprocals(KernelForm& kernel) {
  for (BinaryOperator* division : all_of_kind<BinaryOperator>(kernel.entry())) {
    const SmallVector<std::uint32_t> note = numbers_of(*division, kNote);
    if (!note.empty() && !has_become_constant(division->getOperand(1)))
      replace(*division, divide(*division, note[0], note[1] != 0));
  }
}

}  // namespace lanewise::compiler
