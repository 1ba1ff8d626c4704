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

/// Each instruction is its opcode and its operands.
Binary assemble(std::uint32_t id_bound, std::initializer_list<std::initializer_list<std::uint32_t>> instructions) {
  std::vector<std::uint32_t> words = {spv::MagicNumber, kVersion, 0, id_bound, 0};
  for (const auto& instruction : instructions) {
    *words.insert(words.end(), instruction) |= instruction.size() << spv::WordCountShift;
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

Binary word_mover() {
  using namespace spv;
  // clang-format off
  enum Id : std::uint32_t {
    Void = 1, Function, Bool, U32, U64, U32x3, IdPointer, WordPointer, Block, BlockPointer, Zero, Four, ThreadId,
    Constants, Main, Start, Move, To, Source, Count, Copies, Ids, Index, Inside, Moving, Wide, Offset, Pattern, Loads,
    Loading, FromAddress, From, Loaded, Storing, Word, ToAddress, Target, End, IdBound,
  };
  return assemble(IdBound, {
      {OpCapability, CapabilityShader},
      {OpCapability, CapabilityInt64},
      {OpCapability, CapabilityPhysicalStorageBufferAddresses},
      {OpMemoryModel, AddressingModelPhysicalStorageBuffer64, MemoryModelGLSL450},
      {OpEntryPoint, ExecutionModelGLCompute, Main, kMainName, 0, Constants, ThreadId},
      {OpExecutionMode, Main, ExecutionModeLocalSize, kMoverThreads, 1, 1},
      {OpDecorate, ThreadId, DecorationBuiltIn, BuiltInGlobalInvocationId},
      {OpDecorate, Block, DecorationBlock},
      {OpMemberDecorate, Block, 0, DecorationOffset, offsetof(WordMove, to)},
      {OpMemberDecorate, Block, 1, DecorationOffset, offsetof(WordMove, source)},
      {OpMemberDecorate, Block, 2, DecorationOffset, offsetof(WordMove, count)},
      {OpMemberDecorate, Block, 3, DecorationOffset, offsetof(WordMove, copies)},
      {OpTypeVoid, Void},
      {OpTypeFunction, Function, Void},
      {OpTypeBool, Bool},
      {OpTypeInt, U32, 32, 0},
      {OpTypeInt, U64, 64, 0},
      {OpTypeVector, U32x3, U32, 3},
      {OpTypePointer, IdPointer, StorageClassInput, U32x3},
      {OpTypePointer, WordPointer, StorageClassPhysicalStorageBuffer, U32},
      {OpTypeStruct, Block, U64, U64, U32, U32},
      {OpTypePointer, BlockPointer, StorageClassPushConstant, Block},
      {OpConstant, U32, Zero, 0},
      {OpConstant, U64, Four, 4, 0},
      {OpVariable, IdPointer, ThreadId, StorageClassInput},
      {OpVariable, BlockPointer, Constants, StorageClassPushConstant},
      {OpFunction, Void, Main, FunctionControlMaskNone, Function},
      {OpLabel, Start},
      {OpLoad, Block, Move, Constants},
      {OpCompositeExtract, U64, To, Move, 0},
      {OpCompositeExtract, U64, Source, Move, 1},
      {OpCompositeExtract, U32, Count, Move, 2},
      {OpCompositeExtract, U32, Copies, Move, 3},
      {OpLoad, U32x3, Ids, ThreadId},
      {OpCompositeExtract, U32, Index, Ids, 0},
      {OpULessThan, Bool, Inside, Index, Count},
      {OpSelectionMerge, End, SelectionControlMaskNone},
      {OpBranchConditional, Inside, Moving, End},
      {OpLabel, Moving},
      {OpUConvert, U64, Wide, Index},
      {OpIMul, U64, Offset, Wide, Four},
      {OpUConvert, U32, Pattern, Source},
      {OpINotEqual, Bool, Loads, Copies, Zero},
      {OpSelectionMerge, Storing, SelectionControlMaskNone},
      {OpBranchConditional, Loads, Loading, Storing},
      {OpLabel, Loading},
      {OpIAdd, U64, FromAddress, Source, Offset},
      {OpConvertUToPtr, WordPointer, From, FromAddress},
      {OpLoad, U32, Loaded, From, MemoryAccessAlignedMask, 4},
      {OpBranch, Storing},
      {OpLabel, Storing},
      {OpPhi, U32, Word, Pattern, Moving, Loaded, Loading},
      {OpIAdd, U64, ToAddress, To, Offset},
      {OpConvertUToPtr, WordPointer, Target, ToAddress},
      {OpStore, Target, Word, MemoryAccessAlignedMask, 4},
      {OpBranch, End},
      {OpLabel, End},
      {OpReturn},
      {OpFunctionEnd},
  });
  // clang-format on
}

}  // namespace lanewise::backend::vulkan
