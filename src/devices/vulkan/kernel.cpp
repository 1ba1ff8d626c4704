#include "devices/vulkan/kernel.hpp"

#include <spirv/unified1/spirv.hpp>

#include <algorithm>
#include <vector>

#include "core/abi.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::backend::vulkan {
namespace {

constexpr std::size_t kHeaderWords = 5;
static_assert(abi::kSpecDynamicSharedBytes == 3);

}  // namespace

Kernel::Kernel(const Device& device, const Binary& binary)
    : device_(device),
      subgroup_size_(binary.subgroup_size),
      spills_arguments_(binary.spills_arguments),
      module_(device) {
  device.require_usable();
  std::vector<std::uint32_t> words(binary.code.size() / sizeof(std::uint32_t));
  std::copy_n(binary.code.data(), std::span(words).size_bytes(), reinterpret_cast<char*>(words.data()));
  if (words.size() < kHeaderWords || words[0] != spv::MagicNumber) {
    fail(ErrorKind::Unsupported, "cannot load a kernel's code: it is not SPIR-V");
  }
  scan(std::span(words).subspan(kHeaderWords));
  const VkShaderModuleCreateInfo info{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                      .codeSize = std::span(words).size_bytes(),
                                      .pCode = words.data()};
  check(device.vkCreateShaderModule(device.handle, &info, nullptr, module_.out()), "load the kernel");
  // With nothing left open, compiling now keeps that time and its errors out of the first launch.
  if (std::ranges::count(has_constant_, true) == 0) pipeline({}, 0);
}

void Kernel::scan(std::span<const std::uint32_t> words) {
  while (!words.empty() && (words[0] & spv::OpCodeMask) != spv::OpFunction) {
    const std::uint32_t opcode = words[0] & spv::OpCodeMask;
    const std::size_t length = std::clamp<std::size_t>(words[0] >> spv::WordCountShift, 1, words.size());
    if (length > 5 && opcode == spv::OpExecutionMode && words[2] == spv::ExecutionModeLocalSize)
      block_ = {words[3], words[4], words[5]};
    if (length > 3 && opcode == spv::OpDecorate && words[2] == spv::DecorationSpecId &&
        words[3] < has_constant_.size()) {
      has_constant_[words[3]] = true;
    }
    words = words.subspan(length);
  }
}

VkPipeline Kernel::pipeline(const Dim3& block, std::uint32_t dynamic_shared_bytes) const {
  Constants constants{block.x, block.y, block.z, dynamic_shared_bytes};
  for (std::size_t id = 0; id < constants.size(); ++id) constants[id] *= has_constant_[id];
  auto& variant = variants_.try_emplace(constants, device_).first->second;
  if (!variant) compile(constants, variant.out());
  return variant;
}

void Kernel::compile(const Constants& constants, VkPipeline* pipeline) const {
  std::array<VkSpecializationMapEntry, Constants{}.size()> entries;
  for (std::uint32_t id = 0; id < entries.size(); ++id) entries[id] = {id, id * 4, 4};
  const VkSpecializationInfo specialization{entries.size(), entries.data(), sizeof constants, constants.data()};
  VkPipelineShaderStageCreateInfo stage{.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                        .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                        .module = module_,
                                        .pName = "main",
                                        .pSpecializationInfo = &specialization};
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfo width{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = subgroup_size_};
  const Adapter& adapter = device_.adapter;
  if (subgroup_size_ != 0 && adapter.target.min_subgroup_size != adapter.target.max_subgroup_size) {
    chain(stage, width);
    const Dim3 block = has_constant_[0] ? Dim3{constants[0], constants[1], constants[2]} : block_;
    if (const std::uint64_t most = std::uint64_t{subgroup_size_} * adapter.max_subgroups; block.volume() > most) {
      fail(ErrorKind::Unsupported,
           "with subgroup or warp operations, a workgroup on this Vulkan device has at most {} threads, not {}", most,
           block.volume());
    }
    if (adapter.requires_full_subgroups && block.x % subgroup_size_ == 0) {
      stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    }
  }
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .stage = stage, .layout = device_.layout};
  check(device_.vkCreateComputePipelines(device_.handle, VK_NULL_HANDLE, 1, &info, nullptr, pipeline),
        "compile the kernel");
}

}  // namespace lanewise::backend::vulkan
