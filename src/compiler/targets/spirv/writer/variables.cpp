#include "compiler/targets/spirv/writer/writer.hpp"
#include "core/abi.hpp"

namespace lanewise::compiler::spirv {
namespace {

using namespace llvm;

spv::StorageClass storage_of(unsigned space) {
  return space == kPrivate     ? spv::StorageClassFunction
         : space == kWorkgroup ? spv::StorageClassWorkgroup
                               : spv::StorageClassPrivate;
}

bool orders_buffers(Instruction& instruction) {
  if (const CallInst* barrier = as_op(&instruction, Op::Barrier)) {
    return (constant_operand(*barrier, 0) & kBufferMemory) != 0;
  }
  if (const Use* pointer = pointer_operand(instruction))
    return instruction.isVolatile() && space_of(*pointer) == kBuffer;
  return isa<FenceInst>(instruction);
}

}  // namespace

void Writer::survey_memory() {
  bool has_volatile = false;
  for (Instruction& instruction : instructions(kernel_.entry())) {
    shares_buffers_ |= orders_buffers(instruction) || op_of(&instruction) == Op::SubgroupBarrier;
    const Use* pointer = pointer_operand(instruction);
    if (pointer == nullptr || space_of(*pointer) != kWorkgroup) continue;
    has_volatile |= instruction.isVolatile();
    overlays_workgroup_ |=
        target_.has(Feature::ExplicitWorkgroupLayout) && !accessed_type(instruction)->isIntegerTy(32);
  }
  // The older model can only make buffers coherent across the whole device, past every cache on the way.
  uses_memory_model_ = (shares_buffers_ || has_volatile) && target_.has(Feature::MemoryModel);
  // Cooperative matrices exist only in the newer one.
  uses_memory_model_ |= !calls_to(kernel_.entry(), Op::MatrixMultiply).empty();
  if (uses_memory_model_) out_.require(spv::CapabilityVulkanMemoryModel);
  if (overlays_workgroup_) {
    out_.require("SPV_KHR_workgroup_memory_explicit_layout");
    out_.require(spv::CapabilityWorkgroupMemoryExplicitLayoutKHR);
  }
}

Id Writer::stored_type(llvm::Type* type, unsigned space) {
  const bool is_byte = type->isIntegerTy(8);
  if (!is_byte && !type->isIntegerTy(16)) return type_of(type);
  if (space == kBuffer) {
    out_.require(is_byte ? spv::CapabilityStorageBuffer8BitAccess : spv::CapabilityStorageBuffer16BitAccess);
  } else {
    out_.require(is_byte ? spv::CapabilityWorkgroupMemoryExplicitLayout8BitAccessKHR
                         : spv::CapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR);
  }
  if (target_.has(is_byte ? Feature::Int8 : Feature::Int16)) {
    out_.require(is_byte ? spv::CapabilityInt8 : spv::CapabilityInt16);
  }
  return out_.unsigned_type(type->getIntegerBitWidth());
}

Id Writer::block_type(Id member, std::optional<spv::Decoration> access) {
  Id& block = blocks_[{member, access}];
  if (block != 0) return block;
  block = out_.distinct(spv::OpTypeStruct, 0, {member});
  out_.decorate({block, spv::DecorationBlock});
  out_.decorate_member({block, 0, spv::DecorationOffset, 0});
  if (access) out_.decorate_member({block, 0, *access});
  return block;
}

Id Writer::strided_array(Id element, Id length, unsigned stride) {
  const Id array = out_.distinct(spv::OpTypeArray, 0, {element, length});
  out_.decorate({array, spv::DecorationArrayStride, stride});
  return array;
}

Id Writer::buffer_pointer(Id address, Id type, std::optional<spv::Decoration> access) {
  constexpr spv::StorageClass kStorage = spv::StorageClassPhysicalStorageBuffer;
  const Id block = out_.compute(spv::OpConvertUToPtr, out_.pointer_type(kStorage, block_type(type, access)), {address});
  return out_.compute(spv::OpAccessChain, out_.pointer_type(kStorage, type), {block, out_.word(0)});
}

Id Writer::workgroup_length(GlobalVariable& array, unsigned element_bytes) {
  const std::uint32_t rounded_up = binary_.workgroup_bytes + element_bytes - 1;
  if (array.hasInitializer()) return out_.word(std::max(rounded_up / element_bytes, 1U));
  const Id word = integer_type(32);
  if (dynamic_bytes_ == 0) {
    dynamic_bytes_ = out_.distinct(spv::OpSpecConstant, word, {0});
    out_.decorate({dynamic_bytes_, spv::DecorationSpecId, abi::kSpecDynamicSharedBytes});
  }
  const Id bytes = out_.distinct(spv::OpSpecConstantOp, word, {spv::OpIAdd, dynamic_bytes_, out_.word(rounded_up)});
  const Id length = out_.distinct(spv::OpSpecConstantOp, word, {spv::OpUDiv, bytes, out_.word(element_bytes)});
  const Id is_empty = out_.distinct(spv::OpSpecConstantOp, bool_type(), {spv::OpIEqual, length, out_.word(0)});
  return out_.distinct(spv::OpSpecConstantOp, word, {spv::OpSelect, is_empty, out_.word(1), length});
}

Id Writer::array_variable(Value* array, llvm::Type* element) {
  const unsigned space = space_of(array);
  const Id type = stored_type(element, space);
  if (space == kWorkgroup) {
    const unsigned bytes = element->getPrimitiveSizeInBits() / 8;
    const Id length = workgroup_length(*cast<GlobalVariable>(array), bytes);
    if (!overlays_workgroup_) return out_.variable(storage_of(space), out_.shared(spv::OpTypeArray, 0, {type, length}));
    const Id overlay = out_.variable(storage_of(space), block_type(strided_array(type, length, bytes)));
    out_.decorate({overlay, spv::DecorationAliased});
    return overlay;
  }
  auto* table = dyn_cast<GlobalVariable>(array);
  llvm::Type* whole = table != nullptr ? table->getValueType() : cast<AllocaInst>(array)->getAllocatedType();
  const Id contents = out_.shared(spv::OpTypeArray, 0, {type, out_.word(whole->getArrayNumElements())});
  if (table == nullptr) return out_.variable(storage_of(space), contents);
  Words words;
  while (Constant* word = table->getInitializer()->getAggregateElement(words.size())) words.push_back(id(word));
  return out_.variable(storage_of(space), contents, out_.distinct(spv::OpConstantComposite, contents, words));
}

Id Writer::pointer_for(Instruction& access) {
  Value* pointer = *pointer_operand(access);
  const unsigned space = space_of(pointer);
  llvm::Type* type = accessed_type(access);
  if (space == kBuffer) {
    std::optional<spv::Decoration> how;
    if (is_steady(access)) {
      how = spv::DecorationNonWritable;
    } else if (shares_buffers_ && !uses_memory_model_) {
      how = spv::DecorationCoherent;
    }
    return buffer_pointer(id(pointer), stored_type(type, space), how);
  }

  const auto* element = cast<CallInst>(pointer);
  Id& variable = arrays_[{element->getArgOperand(0), type}];
  if (variable == 0) variable = array_variable(element->getArgOperand(0), type);
  Words path{variable, id(element->getArgOperand(1))};
  if (space == kWorkgroup && overlays_workgroup_) path.insert(path.begin() + 1, out_.word(0));
  return out_.compute(spv::OpAccessChain, out_.pointer_type(storage_of(space), stored_type(type, space)), path);
}

}  // namespace lanewise::compiler::spirv
