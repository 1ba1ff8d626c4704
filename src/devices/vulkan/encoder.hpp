#pragma once

#include <memory>
#include <optional>
#include <span>

#include "core/backend.hpp"
#include "devices/vulkan/kernel.hpp"
#include "devices/vulkan/shaders.hpp"

namespace lanewise::backend::vulkan {

/// Writes commands into command buffers. What it writes depends on nothing the host changes later, so it can be
/// submitted many times.
class Encoder {
 public:
  explicit Encoder(Device& device);

  /// Compiles what the commands need, after which encoding them cannot fail.
  void prepare(std::span<const Command> commands);
  /// The first command in a buffer waits for everything before it.
  void encode(VkCommandBuffer buffer, std::span<const Command> commands);
  /// Ends the buffer, with what it wrote made visible to the host.
  void finish(VkCommandBuffer buffer);

 private:
  /// Pipeline stages, and their ways to touch memory.
  struct Use {
    VkPipelineStageFlags stages;
    VkAccessFlags access;
  };
  static const Use kCompute;
  static const Use kTransfer;
  static const Use kIndirect;
  static const Use kAnything;

  // A `Work` is a `Copy` or a `Fill`.
  void prepare_for(const Launch& launch);
  template <typename Work>
  void prepare_for(const Work& work);
  static bool only_computes(const Launch& launch);
  template <typename Work>
  bool only_computes(const Work& work) const;
  void add(const Launch& launch);
  template <typename Work>
  void add(const Work& whole);

  void transfer(const Copy& copy);
  void transfer(const Fill& fill);

  void barrier(Use before, Use after);
  void bind(VkPipeline pipeline);
  void push(std::uint32_t offset, std::span<const std::byte> bytes);
  Range take_scratch(std::uint64_t size);
  Range upload(std::span<const std::byte> bytes, Use reader);
  Range guard_grid(const Range& grid);
  void fill_by_copying(const Range& to, std::uint64_t pattern);

  Device& device_;
  /// For spilled arguments, patterns and guarded grids. Each buffer starts with a barrier, and may use all of it.
  std::unique_ptr<Memory> scratch_;
  std::optional<Kernel> guard_;
  /// Only on a GPU: see moves.hpp.
  std::optional<Kernel> word_mover_;
  std::optional<Kernel> wide_mover_;
  VkCommandBuffer buffer_ = VK_NULL_HANDLE;
  VkPipeline bound_ = VK_NULL_HANDLE;
  std::uint64_t scratch_used_ = 0;
  /// The stages that the last barrier between commands holds back.
  VkPipelineStageFlags held_back_ = 0;
};

}  // namespace lanewise::backend::vulkan
