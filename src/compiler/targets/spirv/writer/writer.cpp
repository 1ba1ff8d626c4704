#include "compiler/targets/spirv/writer/writer.hpp"

#include <fmt/core.h>

#include "core/diagnostics.hpp"

namespace lanewise::compiler::spirv {
namespace {

using namespace llvm;

/// Newer than Debian 12's headers.
constexpr std::uint32_t kMaximallyReconverges = 6023;

struct FloatMode {
  Feature feature;
  unsigned width;
  spv::Capability capability;
  spv::ExecutionMode mode;
};

constexpr FloatMode keeps_specials(Feature feature, unsigned width) {
  return {feature, width, spv::CapabilitySignedZeroInfNanPreserve, spv::ExecutionModeSignedZeroInfNanPreserve};
}
constexpr FloatMode keeps_subnormals(Feature feature, unsigned width) {
  return {feature, width, spv::CapabilityDenormPreserve, spv::ExecutionModeDenormPreserve};
}

constexpr FloatMode kFloatModes[] = {
    keeps_specials(Feature::PreservesSpecialsF16, 16),
    keeps_specials(Feature::PreservesSpecialsF32, 32),
    keeps_specials(Feature::PreservesSpecialsF64, 64),
    keeps_subnormals(Feature::PreservesSubnormalsF16, 16),
    keeps_subnormals(Feature::PreservesSubnormalsF32, 32),
    keeps_subnormals(Feature::PreservesSubnormalsF64, 64),
    {Feature::RoundsToEvenF16, 16, spv::CapabilityRoundingModeRTE, spv::ExecutionModeRoundingModeRTE},
};

Words literal(unsigned bits, std::uint64_t value) {
  return bits > 32 ? Words{Lo_32(value), Hi_32(value)} : Words{Lo_32(value)};
}

}  // namespace

Writer::Writer(KernelForm& kernel, const Target& target, Binary& binary)
    : kernel_(kernel), target_(target), binary_(binary) {}

void Writer::run(const Sequence& body) {
  survey_memory();
  const Id first = out_.fresh();
  out_.execute(spv::OpBranch, {first});
  start_block(first);
  write_sequence(body);
  out_.execute(spv::OpReturn);
  complete_phis();
  set_modes();
  binary_.code = out_.finish(uses_memory_model_ ? spv::MemoryModelVulkan : spv::MemoryModelGLSL450);
}

void Writer::set_modes() {
  const Dim3 size = kernel_.program.interface.workgroup_size.value_or(Dim3{1, 1, 1});
  out_.set_mode({spv::ExecutionModeLocalSize, size.x, size.y, size.z});
  if (!kernel_.program.interface.workgroup_size) workgroup_size();
  for (const FloatMode& mode : kFloatModes) {
    if (!float_widths_.contains(mode.width) || !target_.has(mode.feature)) continue;
    out_.require(mode.capability);
    out_.set_mode({mode.mode, mode.width});
  }
  if (uses_collectives_ && target_.has(Feature::MaximalReconvergence)) {
    out_.require("SPV_KHR_maximal_reconvergence");
    out_.set_mode({kMaximallyReconverges});
  }
}

void Writer::need(Feature feature, StringRef what) {
  if (!target_.has(feature)) refuse(*current_, "this Vulkan device has no " + what.str());
}

Id Writer::type_of(llvm::Type* type) {
  if (type->isIntegerTy(1)) return bool_type();
  if (type->isIntegerTy()) return integer_type(type->getIntegerBitWidth());
  if (type->isPointerTy()) return integer_type(64);
  if (auto* vector = dyn_cast<FixedVectorType>(type)) {
    return vector_type(type_of(vector->getElementType()), vector->getNumElements());
  }
  if (type->isStructTy()) {
    Words members;
    for (llvm::Type* member : type->subtypes()) members.push_back(type_of(member));
    return out_.shared(spv::OpTypeStruct, 0, members);
  }
  if (type->isHalfTy()) {
    need(Feature::Float16, "16-bit floats");
    out_.require(spv::CapabilityFloat16);
  } else if (type->isDoubleTy()) {
    need(Feature::Float64, "64-bit floats");
    out_.require(spv::CapabilityFloat64);
  } else if (!type->isFloatTy()) {
    refuse(*current_, "Vulkan has no such type");
  }
  float_widths_.insert(type->getScalarSizeInBits());
  return out_.shared(spv::OpTypeFloat, 0, {type->getScalarSizeInBits()});
}

Id Writer::integer(unsigned bits, std::uint64_t value) {
  return out_.shared(spv::OpConstant, integer_type(bits), literal(bits, value));
}

Id Writer::constant(Constant* value) {
  const Id type = type_of(value->getType());
  if (isa<UndefValue>(value)) return constant(Constant::getNullValue(value->getType()));
  if (!value->getType()->isSingleValueType() || value->getType()->isVectorTy()) {
    Words elements;
    while (Constant* element = value->getAggregateElement(elements.size())) elements.push_back(id(element));
    return out_.shared(spv::OpConstantComposite, type, elements);
  }
  if (const auto* whole = dyn_cast<ConstantInt>(value)) {
    if (whole->getBitWidth() == 1)
      return out_.shared(whole->isOne() ? spv::OpConstantTrue : spv::OpConstantFalse, type);
    return integer(whole->getBitWidth(), whole->getZExtValue());
  }
  if (const auto* real = dyn_cast<ConstantFP>(value)) {
    return out_.shared(spv::OpConstant, type,
                       literal(width_of(real), real->getValue().bitcastToAPInt().getZExtValue()));
  }
  if (!value->getType()->isPointerTy()) refuse(*current_, "Vulkan cannot compute this constant");
  APInt offset(64, 0);
  const auto* base =
      dyn_cast<ConstantExpr>(value->stripAndAccumulateConstantOffsets(current_->getDataLayout(), offset, true));
  return integer(64, offset.getZExtValue() + (base ? cast<ConstantInt>(base->getOperand(0))->getZExtValue() : 0));
}

Id Writer::id(Value* value) {
  if (const Id known = ids_.lookup(value)) return known;
  if (!isa<Constant>(value)) internal_error("a value is used before it is written");
  const Id made = constant(cast<Constant>(value));
  return ids_[value] = made;
}

Id Writer::write(Instruction& instruction) {
  const auto operand = [&](unsigned index) { return id(instruction.getOperand(index)); };
  const auto index = [&](unsigned at) { return Lo_32(cast<ConstantInt>(instruction.getOperand(at))->getZExtValue()); };
  const auto compute = [&](spv::Op opcode, const Words& operands) {
    return out_.compute(opcode, type_of(instruction.getType()), operands);
  };
  if (auto* operation = dyn_cast<BinaryOperator>(&instruction)) return write_binary(*operation);
  if (auto* compare = dyn_cast<CmpInst>(&instruction)) return write_compare(*compare);
  if (auto* conversion = dyn_cast<CastInst>(&instruction)) return write_cast(*conversion);
  switch (instruction.getOpcode()) {
    case Instruction::Alloca:
      return 0;
    case Instruction::Freeze:
      return operand(0);
    case Instruction::FNeg:
      // It rounds nothing, and `NoContraction` would keep it from being folded into its user.
      return compute(spv::OpFNegate, {operand(0)});
    case Instruction::Select:
      return compute(spv::OpSelect, {operand(0), operand(1), operand(2)});
    case Instruction::ExtractElement:
      return compute(spv::OpCompositeExtract, {operand(0), index(1)});
    case Instruction::InsertElement:
      return compute(spv::OpCompositeInsert, {operand(1), operand(0), index(2)});
    case Instruction::ExtractValue:
      return compute(spv::OpCompositeExtract, {operand(0), cast<ExtractValueInst>(instruction).getIndices()[0]});
    case Instruction::InsertValue:
      return compute(spv::OpCompositeInsert,
                     {operand(1), operand(0), cast<InsertValueInst>(instruction).getIndices()[0]});
    case Instruction::GetElementPtr:
      return write_offset(cast<GetElementPtrInst>(instruction));
    case Instruction::Load:
      return write_load(cast<LoadInst>(instruction));
    case Instruction::Store:
      write_store(cast<StoreInst>(instruction));
      return 0;
    case Instruction::AtomicRMW:
      return write_update(cast<AtomicRMWInst>(instruction));
    case Instruction::AtomicCmpXchg:
      return write_swap(cast<AtomicCmpXchgInst>(instruction));
    case Instruction::Fence:
      write_fence(cast<FenceInst>(instruction));
      return 0;
    case Instruction::Call:
      return write_call(cast<CallInst>(instruction));
    default:
      refuse(instruction, fmt::format("Vulkan has no '{}' instruction", instruction.getOpcodeName()));
  }
}

Id Writer::write_call(CallInst& call) {
  if (const std::optional<Op> op = op_of(&call)) return write_operation(call, *op);
  if (const std::optional<Math> function = math_of(&call)) return write_math(call, *function);
  if (auto* intrinsic = dyn_cast<IntrinsicInst>(&call)) return write_intrinsic(*intrinsic);
  // The access that follows writes its own pointer.
  if (call.getCalledOperand()->getName().starts_with(kElementName)) return 0;
  refuse(call, fmt::format("'{}' is not available on Vulkan", call.getCalledOperand()->getName().str()));
}

void write_module(KernelForm& kernel, const Target& target, const Sequence& body, Binary& binary) {
  Writer(kernel, target, binary).run(body);
}

}  // namespace lanewise::compiler::spirv
