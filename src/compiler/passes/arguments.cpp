#include "compiler/passes/arguments.hpp"

#include <cstddef>

#include "compiler/passes/steps.hpp"
#include "core/abi.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

constexpr std::uint64_t kMaxInlineUniform = 128;
/// Vulkan devices have 128 or 256 bytes of push constants, and a longer block costs each launch a copy.
constexpr std::uint64_t kInlineBudget = 1024;

bool is_read_at_fixed_places(const Value& pointer) {
  return all_of(pointer.users(), [](const User* user) {
    const auto* step = dyn_cast<GetElementPtrInst>(user);
    return step != nullptr ? step->hasAllConstantIndices() && is_read_at_fixed_places(*step) : isa<LoadInst>(user);
  });
}

bool holds_pointer(const Type& type) {
  if (type.kind == Type::Kind::Scalar) return type.scalar == Scalar::Pointer;
  return any_of(type.members, [](const Member& member) { return holds_pointer(member.type); });
}

}  // namespace

std::uint32_t add_slot(KernelForm& kernel, std::uint64_t size, std::uint32_t alignment) {
  std::uint32_t& end = kernel.program.layout.size;
  const std::uint64_t offset =
      alignTo(std::max<std::uint64_t>(end, sizeof(abi::Header)), std::clamp(alignment, 4U, 8U));
  if (offset + size > abi::kMaxArgumentBytes) {
    refuse(kernel.entry().front().front(),
           fmt::format("the kernel's parameters take more than {} bytes; pass the large ones in a buffer",
                       abi::kMaxArgumentBytes - sizeof(abi::Header)),
           ErrorKind::Compile);
  }
  end = static_cast<std::uint32_t>(alignTo(offset + size, 4));
  return static_cast<std::uint32_t>(offset);
}

std::uint32_t add_buffer_slot(KernelForm& kernel) {
  return add_slot(kernel, sizeof(abi::BufferSlot), alignof(abi::BufferSlot));
}

void copy_value_parameters(KernelForm& kernel) {
  Function& entry = kernel.entry();
  const std::vector<Parameter>& parameters = kernel.program.interface.parameters;
  kernel.program.layout.slots.resize(parameters.size());
  for (unsigned i = 0; i < parameters.size(); ++i) {
    if (parameters[i].kind != ParameterKind::Value) continue;
    const Type& type = parameters[i].type;
    const std::uint32_t slot = kernel.program.layout.slots[i].offset = add_slot(kernel, type.size, type.alignment);

    IRBuilder<> builder(&entry.front(), entry.front().begin());
    const bool wide = type.alignment >= 8 && type.size % 8 == 0;
    llvm::Type* word = builder.getIntNTy(wide ? 64 : 32);
    const unsigned step = wide ? 8 : 4;
    const std::uint64_t count = divideCeil(type.size, step);
    // The variable's type tells `promote_pointers` whether to take it apart.
    AllocaInst* copy = builder.CreateAlloca(
        ArrayType::get(wide && holds_pointer(type) ? builder.getPtrTy() : word, count), nullptr, parameters[i].name);
    copy->setAlignment(Align(std::max(type.alignment, step)));
    builder.SetInsertPoint(entry.front().getFirstNonPHIOrDbgOrAlloca());
    for (unsigned offset = 0; offset < type.size; offset += step) {
      builder.CreateAlignedStore(emit_at(builder, Op::Argument, slot + offset, word),
                                 builder.CreatePtrAdd(copy, builder.getInt64(offset)), Align(step));
    }
    entry.getArg(i)->replaceAllUsesWith(copy);
  }
}

void place_buffer_parameters(KernelForm& kernel) {
  KernelInterface& interface = kernel.program.interface;
  ArgumentLayout& layout = kernel.program.layout;
  for (unsigned i = 0; i < interface.parameters.size(); ++i) {
    const Parameter& parameter = interface.parameters[i];
    Slot& slot = layout.slots[i];
    if (parameter.kind == ParameterKind::Value) continue;
    slot.can_inline = parameter.kind == ParameterKind::Uniform && parameter.type.size <= kMaxInlineUniform &&
                      layout.size < kInlineBudget && is_read_at_fixed_places(*kernel.entry().getArg(i));
    slot.offset =
        add_slot(kernel, std::max<std::uint64_t>(slot.can_inline ? parameter.type.size : 0, sizeof(abi::BufferSlot)),
                 alignof(abi::BufferSlot));
  }
  if (interface.result) layout.result = add_buffer_slot(kernel);
}

std::optional<unsigned> parameter_at(const Program& program, Value* base) {
  const CallInst* argument = as_op(base, Op::Argument);
  for (unsigned i = 0; argument != nullptr && i < program.layout.slots.size(); ++i) {
    if (program.layout.slots[i].offset == constant_operand(*argument, 0) &&
        program.interface.parameters[i].kind != ParameterKind::Value)
      return i;
  }
  return std::nullopt;
}

std::optional<std::uint32_t> inlined_place(const Program& program, LoadInst& load) {
  APInt offset(64, 0);
  Value* base = load.getPointerOperand()->stripAndAccumulateConstantOffsets(load.getDataLayout(), offset, true);
  const std::optional<unsigned> parameter = parameter_at(program, base);
  if (!parameter || !program.layout.slots[*parameter].can_inline) return std::nullopt;
  return program.layout.slots[*parameter].offset + offset.getZExtValue();
}

BufferValues read_buffer_slot(IRBuilderBase& builder, std::uint32_t offset) {
  return {emit_at(builder, Op::Argument, offset, builder.getPtrTy(kBuffer)),
          emit_at(builder, Op::Argument, offset + offsetof(abi::BufferSlot, size), builder.getInt64Ty())};
}

Value* read_argument(IRBuilderBase& builder, std::uint32_t offset, llvm::Type* type) {
  const unsigned bits = type->getScalarSizeInBits();
  if (auto* vector = dyn_cast<FixedVectorType>(type)) {
    Value* result = PoisonValue::get(type);
    for (unsigned i = 0; i < vector->getNumElements(); ++i) {
      result =
          builder.CreateInsertElement(result, read_argument(builder, offset + i * bits / 8, type->getScalarType()), i);
    }
    return result;
  }
  IntegerType* whole = builder.getIntNTy(bits);
  if (bits < 32) {
    Value* word = emit_at(builder, Op::Argument, offset & ~3U, builder.getInt32Ty());
    return builder.CreateBitCast(builder.CreateTrunc(builder.CreateLShr(word, 8 * (offset & 3)), whole), type);
  }
  if (bits == 32 || (bits == 64 && offset % 8 == 0))
    return builder.CreateBitCast(emit_at(builder, Op::Argument, offset, whole), type);
  return builder.CreateBitCast(read_argument(builder, offset, FixedVectorType::get(builder.getInt32Ty(), bits / 32)),
                               type);
}

}  // namespace lanewise::compiler
