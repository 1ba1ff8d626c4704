#include "compiler/passes/arguments_in_place.hpp"
#include "compiler/targets/spirv/writer/writer.hpp"
#include "core/abi.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::spirv {
namespace {

using namespace llvm;

/// For integers and for floats, in the order of `Reduction`.
constexpr spv::Op kReductions[][2] = {
    {spv::OpGroupNonUniformIAdd, spv::OpGroupNonUniformFAdd},
    {spv::OpGroupNonUniformIMul, spv::OpGroupNonUniformFMul},
    {spv::OpGroupNonUniformSMin, spv::OpGroupNonUniformFMin},
    {spv::OpGroupNonUniformSMax, spv::OpGroupNonUniformFMax},
    {spv::OpGroupNonUniformUMin},
    {spv::OpGroupNonUniformUMax},
    {spv::OpGroupNonUniformBitwiseAnd},
    {spv::OpGroupNonUniformBitwiseOr},
    {spv::OpGroupNonUniformBitwiseXor},
};

}  // namespace

/// For a kernel that gets its size when the pipeline is made.
Id Writer::workgroup_size() {
  Id& size = builtins_[spv::BuiltInWorkgroupSize];
  if (size != 0) return size;
  Words extents;
  for (std::uint32_t axis = 0; axis < 3; ++axis) {
    extents.push_back(out_.distinct(spv::OpSpecConstant, integer_type(32), {1}));
    out_.decorate({extents.back(), spv::DecorationSpecId, axis});
  }
  size = out_.distinct(spv::OpSpecConstantComposite, vector_type(integer_type(32), 3), extents);
  out_.decorate({size, spv::DecorationBuiltIn, spv::BuiltInWorkgroupSize});
  return size;
}

Id Writer::builtin(spv::BuiltIn which, std::optional<unsigned> axis) {
  const Id word = integer_type(32);
  const Id type = axis ? vector_type(word, 3) : word;
  Id& variable = builtins_[which];
  if (variable == 0) {
    variable = out_.variable(spv::StorageClassInput, type);
    out_.decorate({variable, spv::DecorationBuiltIn, which});
  }
  const Id value = out_.compute(spv::OpLoad, type, {variable});
  return axis ? out_.compute(spv::OpCompositeExtract, word, {value, *axis}) : value;
}

Id Writer::pushed(unsigned offset, unsigned bits) {
  const Id word = integer_type(32);
  if (bits == 64) {
    const Id pair =
        out_.compute(spv::OpCompositeConstruct, vector_type(word, 2), {pushed(offset, 32), pushed(offset + 4, 32)});
    return out_.compute(spv::OpBitcast, integer_type(64), {pair});
  }
  if (push_constants_ == 0) {
    const unsigned bytes = sizeof(abi::VulkanPrefix) + (binary_.spills_arguments ? 8 : kernel_.program.layout.size);
    push_constants_ =
        out_.variable(spv::StorageClassPushConstant, block_type(strided_array(word, out_.word(bytes / 4), 4)));
  }
  const Id pointer = out_.compute(spv::OpAccessChain, out_.pointer_type(spv::StorageClassPushConstant, word),
                                  {push_constants_, out_.word(0), out_.word(offset / 4)});
  return out_.compute(spv::OpLoad, word, {pointer});
}

Id Writer::write_argument(CallInst& call) {
  const unsigned offset = constant_operand(call, 0);
  const unsigned bits = width_of(&call);
  if (!binary_.spills_arguments) return pushed(sizeof(abi::VulkanPrefix) + offset, bits);
  const Id block = pushed(sizeof(abi::VulkanPrefix), 64);
  if (offset == kBlockAddress) return block;
  const Id address = out_.compute(spv::OpIAdd, integer_type(64), {block, integer(64, offset)});
  const Id pointer = buffer_pointer(address, integer_type(bits), spv::DecorationNonWritable);
  return out_.compute(spv::OpLoad, integer_type(bits), {pointer, spv::MemoryAccessAlignedMask, bits / 8});
}

Id Writer::write_grid_value(Op op, unsigned axis) {
  const Id word = integer_type(32);
  const Id own = builtin(op == Op::GroupId ? spv::BuiltInWorkgroupId : spv::BuiltInNumWorkgroups, axis);
  if (axis != 0) return own;
  if (op == Op::GroupId)
    return out_.compute(spv::OpIAdd, word, {own, pushed(offsetof(abi::VulkanPrefix, first_group_x), 32)});
  return out_.compute(GLSLstd450UMax, word, {own, pushed(offsetof(abi::VulkanPrefix, grid_x), 32)});
}

Id Writer::collective(spv::Op opcode, Id type, Words operands) {
  uses_collectives_ = true;
  operands.insert(operands.begin(), out_.word(spv::ScopeSubgroup));
  return out_.compute(opcode, type, operands);
}

Id Writer::ballot(Id predicate) {
  need(Feature::SubgroupBallot, "subgroup ballots");
  out_.require(spv::CapabilityGroupNonUniformBallot);
  return collective(spv::OpGroupNonUniformBallot, vector_type(integer_type(32), 4), {predicate});
}

Id Writer::write_reduction(CallInst& call, spv::GroupOperation extent) {
  out_.require(spv::CapabilityGroupNonUniformArithmetic);
  const spv::Op opcode = kReductions[constant_operand(call, 1)][call.getType()->isFloatingPointTy() ? 1 : 0];
  return collective(opcode, type_of(call.getType()), {extent, id(call.getArgOperand(0))});
}

Id Writer::write_operation(CallInst& call, Op op) {
  const Id word = integer_type(32);
  switch (op) {
    case Op::LocalId:
      return builtin(spv::BuiltInLocalInvocationId, constant_operand(call, 0));
    case Op::LocalIndex:
      return builtin(spv::BuiltInLocalInvocationIndex);
    case Op::GroupId:
    case Op::GridSize:
      return write_grid_value(op, constant_operand(call, 0));
    case Op::GroupSize:
      return out_.compute(spv::OpCompositeExtract, word, {workgroup_size(), constant_operand(call, 0)});
    case Op::SubgroupId:
    case Op::LaneId:
      out_.require(spv::CapabilityGroupNonUniform);
      return builtin(op == Op::LaneId ? spv::BuiltInSubgroupLocalInvocationId : spv::BuiltInSubgroupId);
    case Op::Argument:
      return write_argument(call);
    case Op::Opaque:
      return id(call.getArgOperand(0));
    case Op::Barrier:
      write_barrier(spv::ScopeWorkgroup, constant_operand(call, 0));
      return 0;
    case Op::SubgroupBarrier:
      uses_collectives_ = true;
      out_.require(spv::CapabilityGroupNonUniform);
      write_barrier(spv::ScopeSubgroup, kWorkgroupMemory | kBufferMemory);
      return 0;
    case Op::Ballot:
      return out_.compute(spv::OpCompositeExtract, word,
                          {ballot(id(call.getArgOperand(1))), constant_operand(call, 2)});
    case Op::FirstLane:
      return collective(spv::OpGroupNonUniformBallotFindLSB, word,
                        {ballot(id(ConstantInt::getTrue(call.getContext())))});
    case Op::Shuffle: {
      need(Feature::SubgroupShuffle, "subgroup shuffles");
      out_.require(spv::CapabilityGroupNonUniformShuffle);
      const Id lane =
          out_.compute(spv::OpBitwiseAnd, word, {id(call.getArgOperand(2)), out_.word(binary_.subgroup_size - 1)});
      return collective(spv::OpGroupNonUniformShuffle, word, {id(call.getArgOperand(1)), lane});
    }
    case Op::MatrixMultiply:
      return write_matrix_multiply(call);
    case Op::Reduce:
      return write_reduction(call, spv::GroupOperationReduce);
    case Op::InclusiveScan:
      return write_reduction(call, spv::GroupOperationInclusiveScan);
    case Op::ExclusiveScan:
      return write_reduction(call, spv::GroupOperationExclusiveScan);
    default:
      internal_error(call.getCalledFunction()->getName().str() + " reached the SPIR-V writer");
  }
}

}  // namespace lanewise::compiler::spirv
