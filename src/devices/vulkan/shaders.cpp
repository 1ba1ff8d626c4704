#include "devices/vulkan/shaders.hpp"

#include <spirv/unified1/spirv.hpp>

#include <cstddef>
#include <initializer_list>
#include <vector>

#include "lanewise/device_info.hpp"

namespace lanewise::backend::vulkan {
namespace {

constexpr std::uint32_t kVersion = 0x00010500;
constexpr std::uint32_t kMainName = 'm' | 'a' << 8 | 'i' << 16 | 'n' << 24;

/// An opcode and its operands.
using Instruction = std::vector<std::uint32_t>;

Binary assemble(std::uint32_t id_bound, std::initializer_list<Instruction> instructions) {
  std::vector<std::uint32_t> words = {spv::MagicNumber, kVersion, 0, id_bound, 0};
  for (const Instruction& instruction : instructions) {
    *words.insert(words.end(), instruction.begin(), instruction.end()) |= instruction.size() << spv::WordCountShift;
  }
  return {.code = {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(std::uint32_t)}};
}

}  // namespace

Binary grid_guard() {
  using namespace spv;
  // clang-format off
  enum Id : std::uint32_t {
    Void = 1, Function, Bool, Bool3, U32, Grid, GridPointer, Block, BlockPointer, MemberPointer,
    Zero, One, MaxX, MaxY, MaxZ, MaxGrid, NoGrid, Constants,
    Main, Start, FromMember, ToMember, From, To, Wanted, Fits, Guarded, IdBound,
  };
  return assemble(IdBound, {
      {OpCapability, CapabilityShader},
      {OpCapability, CapabilityPhysicalStorageBufferAddresses},
      {OpMemoryModel, AddressingModelPhysicalStorageBuffer64, MemoryModelGLSL450},
      {OpEntryPoint, ExecutionModelGLCompute, Main, kMainName, 0, Constants},
      {OpExecutionMode, Main, ExecutionModeLocalSize, 1, 1, 1},
      {OpDecorate, Block, DecorationBlock},
      {OpMemberDecorate, Block, 0, DecorationOffset, 0},
      {OpMemberDecorate, Block, 1, DecorationOffset, 8},
      {OpTypeVoid, Void},
      {OpTypeFunction, Function, Void},
      {OpTypeBool, Bool},
      {OpTypeVector, Bool3, Bool, 3},
      {OpTypeInt, U32, 32, 0},
      {OpTypeVector, Grid, U32, 3},
      {OpTypePointer, GridPointer, StorageClassPhysicalStorageBuffer, Grid},
      {OpTypeStruct, Block, GridPointer, GridPointer},
      {OpTypePointer, BlockPointer, StorageClassPushConstant, Block},
      {OpTypePointer, MemberPointer, StorageClassPushConstant, GridPointer},
      {OpConstant, U32, Zero, 0},
      {OpConstant, U32, One, 1},
      {OpConstant, U32, MaxX, kMaxGrid.x},
      {OpConstant, U32, MaxY, kMaxGrid.y},
      {OpConstant, U32, MaxZ, kMaxGrid.z},
      {OpConstantComposite, Grid, MaxGrid, MaxX, MaxY, MaxZ},
      {OpConstantNull, Grid, NoGrid},
      {OpVariable, BlockPointer, Constants, StorageClassPushConstant},
      {OpFunction, Void, Main, FunctionControlMaskNone, Function},
      {OpLabel, Start},
      {OpAccessChain, MemberPointer, FromMember, Constants, Zero},
      {OpAccessChain, MemberPointer, ToMember, Constants, One},
      {OpLoad, GridPointer, From, FromMember},
      {OpLoad, GridPointer, To, ToMember},
      {OpLoad, Grid, Wanted, From, MemoryAccessAlignedMask, 4},
      {OpULessThanEqual, Bool3, Fits, Wanted, MaxGrid},
      {OpSelect, Grid, Guarded, Fits, Wanted, NoGrid},
      {OpStore, To, Guarded, MemoryAccessAlignedMask, 4},
      {OpReturn},
      {OpFunctionEnd},
  });
  // clang-format on
}

Binary mover(std::uint32_t item_bytes) {
  using namespace spv;
  // clang-format off
  enum Id : std::uint32_t {
    Void = 1, Function, Bool, U32, U64, U32x2, U32x3, U32x4, IdPointer, ItemPointer, Block, BlockPointer, Zero, One,
    ItemBytes, ThreadId, Constants, Main, Start, Given, To, Source, Count, Copies, Ids, Index, Inside, Moving, Wide,
    Offset, Halves, Parity, Pattern, Loads, Loading, FromAddress, From, Loaded, Storing, Value, ToAddress, Target, End,
    IdBound,
  };
  const Id item = item_bytes == kWordBytes ? U32 : U32x4;
  return assemble(IdBound, {
      {OpCapability, CapabilityShader},
      {OpCapability, CapabilityInt64},
      {OpCapability, CapabilityPhysicalStorageBufferAddresses},
      {OpMemoryModel, AddressingModelPhysicalStorageBuffer64, MemoryModelGLSL450},
      {OpEntryPoint, ExecutionModelGLCompute, Main, kMainName, 0, Constants, ThreadId},
      {OpExecutionMode, Main, ExecutionModeLocalSize, kMoverThreads, 1, 1},
      {OpDecorate, ThreadId, DecorationBuiltIn, BuiltInGlobalInvocationId},
      {OpDecorate, Block, DecorationBlock},
      {OpMemberDecorate, Block, 0, DecorationOffset, offsetof(Move, to)},
      {OpMemberDecorate, Block, 1, DecorationOffset, offsetof(Move, source)},
      {OpMemberDecorate, Block, 2, DecorationOffset, offsetof(Move, count)},
      {OpMemberDecorate, Block, 3, DecorationOffset, offsetof(Move, copies)},
      {OpTypeVoid, Void},
      {OpTypeFunction, Function, Void},
      {OpTypeBool, Bool},
      {OpTypeInt, U32, 32, 0},
      {OpTypeInt, U64, 64, 0},
      {OpTypeVector, U32x2, U32, 2},
      {OpTypeVector, U32x3, U32, 3},
      {OpTypeVector, U32x4, U32, 4},
      {OpTypePointer, IdPointer, StorageClassInput, U32x3},
      {OpTypePointer, ItemPointer, StorageClassPhysicalStorageBuffer, item},
      {OpTypeStruct, Block, U64, U64, U32, U32},
      {OpTypePointer, BlockPointer, StorageClassPushConstant, Block},
      {OpConstant, U32, Zero, 0},
      {OpConstant, U32, One, 1},
      {OpConstant, U64, ItemBytes, item_bytes, 0},
      {OpVariable, IdPointer, ThreadId, StorageClassInput},
      {OpVariable, BlockPointer, Constants, StorageClassPushConstant},
      {OpFunction, Void, Main, FunctionControlMaskNone, Function},
      {OpLabel, Start},
      {OpLoad, Block, Given, Constants},
      {OpCompositeExtract, U64, To, Given, 0},
      {OpCompositeExtract, U64, Source, Given, 1},
      {OpCompositeExtract, U32, Count, Given, 2},
      {OpCompositeExtract, U32, Copies, Given, 3},
      {OpLoad, U32x3, Ids, ThreadId},
      {OpCompositeExtract, U32, Index, Ids, 0},
      {OpULessThan, Bool, Inside, Index, Count},
      {OpSelectionMerge, End, SelectionControlMaskNone},
      {OpBranchConditional, Inside, Moving, End},
      {OpLabel, Moving},
      {OpUConvert, U64, Wide, Index},
      {OpIMul, U64, Offset, Wide, ItemBytes},
      {OpBitcast, U32x2, Halves, Source},
      {OpBitwiseAnd, U32, Parity, Index, One},
      item == U32 ? Instruction{OpVectorExtractDynamic, U32, Pattern, Halves, Parity}
                  : Instruction{OpVectorShuffle, U32x4, Pattern, Halves, Halves, 0, 1, 0, 1},
      {OpINotEqual, Bool, Loads, Copies, Zero},
      {OpSelectionMerge, Storing, SelectionControlMaskNone},
      {OpBranchConditional, Loads, Loading, Storing},
      {OpLabel, Loading},
      {OpIAdd, U64, FromAddress, Source, Offset},
      {OpConvertUToPtr, ItemPointer, From, FromAddress},
      {OpLoad, item, Loaded, From, MemoryAccessAlignedMask, item_bytes},
      {OpBranch, Storing},
      {OpLabel, Storing},
      {OpPhi, item, Value, Pattern, Moving, Loaded, Loading},
      {OpIAdd, U64, ToAddress, To, Offset},
      {OpConvertUToPtr, ItemPointer, Target, ToAddress},
      {OpStore, Target, Value, MemoryAccessAlignedMask, item_bytes},
      {OpBranch, End},
      {OpLabel, End},
      {OpReturn},
      {OpFunctionEnd},
  });
  // clang-format on
}

}  // namespace lanewise::backend::vulkan
