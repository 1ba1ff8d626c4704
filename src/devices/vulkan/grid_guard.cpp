#include "devices/vulkan/grid_guard.hpp"

#include <spirv/unified1/spirv.hpp>

#include <initializer_list>
#include <vector>

#include "lanewise/device_info.hpp"

namespace lanewise::backend::vulkan {
namespace {

// clang-format off
enum Id : std::uint32_t {
  Void = 1, Function, Bool, Bool3, U32, Grid, GridPointer, Block, BlockPointer, MemberPointer,
  Zero, One, MaxX, MaxY, MaxZ, MaxGrid, NoGrid, Constants,
  Main, Start, FromMember, ToMember, From, To, Wanted, Fits, Guarded, IdBound,
};
// clang-format on

constexpr std::uint32_t kVersion = 0x00010500;
constexpr std::uint32_t kMainName = 'm' | 'a' << 8 | 'i' << 16 | 'n' << 24;

}  // namespace

// It is written out here because the compiler may be absent, and should not be loaded for this.
Binary grid_guard() {
  using namespace spv;
  const std::initializer_list<std::initializer_list<std::uint32_t>> instructions = {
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
  };
  std::vector<std::uint32_t> words = {MagicNumber, kVersion, 0, IdBound, 0};
  for (const auto& instruction : instructions) {
    *words.insert(words.end(), instruction) |= instruction.size() << WordCountShift;
  }
  return {.code = {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(std::uint32_t)}};
}

}  // namespace lanewise::backend::vulkan
