#pragma once

#include <array>
#include <map>

#include "core/backend.hpp"
#include "devices/vulkan/device.hpp"

namespace lanewise::backend::vulkan {

/// A shader, and a pipeline for each set of specialization constants that it has been launched with.
class Kernel final : public Pipeline {
 public:
  Kernel(const Device& device, const Binary& binary);

  /// In order. The driver compiles a variant when it is first asked for.
  VkPipeline pipeline(const Dim3& block, std::uint32_t dynamic_shared_bytes) const;
  bool spills_arguments() const { return spills_arguments_; }

 private:
  /// By id: the block's extents, then the dynamic shared bytes.
  using Constants = std::array<std::uint32_t, 4>;

  void scan(std::span<const std::uint32_t> words);
  void compile(const Constants& constants, VkPipeline* pipeline) const;

  const Device& device_;
  const std::uint32_t subgroup_size_;
  const bool spills_arguments_;
  std::array<bool, Constants{}.size()> has_constant_{};
  /// Where the shader fixes it.
  Dim3 block_;
  Owned<VkShaderModule, &Device::vkDestroyShaderModule> module_;
  mutable std::map<Constants, Owned<VkPipeline, &Device::vkDestroyPipeline>> variants_;
};

}  // namespace lanewise::backend::vulkan
