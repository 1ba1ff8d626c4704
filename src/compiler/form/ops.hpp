// Creating and recognizing calls to the operations of ops.def and the functions of math.def.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace lanewise::compiler {

enum class Op : std::uint8_t {
#define LW_OP(name, ...) name,
#include "compiler/form/ops.def"
};

enum class Math : std::uint8_t {
#define LW_MATH(name, ...) name,
#include "compiler/form/math.def"
};

/// The widest set of invocations that get the same result from one call.
enum class Spread : std::uint8_t {
  Workgroup,
  Subgroup,
  Invocation,
  Operands,  ///< Those that pass the same operands.
};

enum class Reduction : std::uint8_t { Add, Multiply, Min, Max, UnsignedMin, UnsignedMax, And, Or, Xor };

/// Bits of a barrier's operand.
enum MemoryScope : std::uint8_t { kWorkgroupMemory = 1, kBufferMemory = 2 };

/// Front ends use flat pointers. In the resolved form, space 0 is private memory alone.
enum AddressSpace : std::uint8_t { kPrivate = 0, kBuffer = 1, kWorkgroup = 3, kConstant = 4 };

Spread spread_of(Op op);
llvm::StringRef name_of(Math function);

/// `overload` is the signature's T. It is needed only where no operand has that type.
llvm::CallInst* emit(llvm::IRBuilderBase& builder, Op op, llvm::ArrayRef<llvm::Value*> operands = {},
                     llvm::Type* overload = nullptr);
/// An operation whose only operand is a constant, such as an axis.
llvm::CallInst* emit_at(llvm::IRBuilderBase& builder, Op op, std::uint32_t constant, llvm::Type* overload = nullptr);
llvm::CallInst* emit(llvm::IRBuilderBase& builder, Math function, llvm::ArrayRef<llvm::Value*> operands);

/// A shuffle of any scalar or vector of scalars, as shuffles of words.
llvm::Value* emit_shuffle(llvm::IRBuilderBase& builder, llvm::Value* members, llvm::Value* value, llvm::Value* lane);

llvm::Value* emit_reduction(llvm::IRBuilderBase& builder, Reduction reduction, llvm::Value* a, llvm::Value* b);
llvm::Constant* identity_of(Reduction reduction, llvm::Type* type);

std::optional<Op> op_of(const llvm::Value* value);
std::optional<Math> math_of(const llvm::Value* value);
/// The call, if `value` is a call to `op`.
llvm::CallInst* as_op(llvm::Value* value, Op op);
std::uint32_t constant_operand(const llvm::CallInst& call, unsigned index);

std::vector<llvm::CallInst*> calls_to(llvm::Function& function, Op op);

/// Gives the table's attributes to every `lw.` function that the module declares. Names are `lw.SYMBOL`, followed by
/// `.i32`, `.f32`, `.p1` and so on where there is a T. Source text can declare them with an assembler label.
void adopt_declarations(llvm::Module& module);

}  // namespace lanewise::compiler
