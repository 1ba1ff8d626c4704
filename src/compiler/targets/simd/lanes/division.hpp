#pragma once

#include <llvm/IR/Constants.h>
#include <llvm/IR/InstrTypes.h>

#include <optional>

namespace lanewise::compiler::simd {

/// An instruction seen as the quotient or remainder of its first operand.
struct Division {
  bool is_quotient = false;
  /// Whether it is only right for operands that are not negative.
  bool is_signed = false;
  /// The divisor, or 0 if it is not constant. It is then the second operand, plus one for a mask.
  std::uint64_t constant = 0;
  bool is_mask = false;

  static std::optional<Division> of(const llvm::Instruction& operation) {
    using llvm::Instruction;
    if (!llvm::isa<llvm::BinaryOperator>(operation)) return std::nullopt;
    const auto* number = llvm::dyn_cast<llvm::ConstantInt>(operation.getOperand(1));
    if (number != nullptr && (number->isNegative() || number->isZero())) return std::nullopt;
    const std::uint64_t value = number != nullptr ? number->getZExtValue() : 0;
    switch (const unsigned opcode = operation.getOpcode()) {
      case Instruction::UDiv:
      case Instruction::SDiv:
        return Division{true, opcode == Instruction::SDiv, value};
      case Instruction::URem:
      case Instruction::SRem:
        return Division{false, opcode == Instruction::SRem, value};
      case Instruction::LShr:
      case Instruction::AShr:
        if (number == nullptr || value + 1 >= number->getBitWidth()) return std::nullopt;
        return Division{true, false, 1ULL << value};
      case Instruction::And:
        if (number != nullptr && !llvm::isMask_64(value)) return std::nullopt;
        return Division{false, false, number != nullptr ? value + 1 : 0, true};
      default:
        return std::nullopt;
    }
  }
};

}  // namespace lanewise::compiler::simd
