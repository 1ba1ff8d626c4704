#include "devices/vulkan/encoder.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "core/abi.hpp"
#include "devices/common/commands.hpp"
#include "devices/vulkan/memory.hpp"
#include "devices/vulkan/moves.hpp"

namespace lanewise::backend::vulkan {
namespace {

constexpr std::uint64_t kScratchBytes = 512 << 10;
/// The most that one command can take from the scratch memory.
constexpr std::uint64_t kScratchPerCommand = abi::kMaxArgumentBytes + 2 * kAlignment;

/// Every device can dispatch this many workgroups.
constexpr std::uint64_t kItemsPerMove = std::uint64_t{65535} * kMoverThreads;

template <typename Value>
std::span<const std::byte> bytes_of(const Value& value) {
  return std::as_bytes(std::span(&value, 1));
}

const Kernel& kernel_of(const Launch& launch) { return static_cast<const Kernel&>(*launch.pipeline); }

/// The move of `count` items that starts `offset` bytes in.
Move move_of(const Copy& copy, std::uint64_t offset, std::uint32_t count) {
  return {address_of(copy.to) + offset, address_of(copy.from) + offset, count, 1};
}
Move move_of(const Fill& fill, std::uint64_t offset, std::uint32_t count) {
  return {address_of(fill.to) + offset, widened_pattern(fill), count, 0};
}

}  // namespace

constexpr Encoder::Use Encoder::kCompute{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                                         VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
constexpr Encoder::Use Encoder::kTransfer{VK_PIPELINE_STAGE_TRANSFER_BIT,
                                          VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT};
constexpr Encoder::Use Encoder::kIndirect{VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT, VK_ACCESS_INDIRECT_COMMAND_READ_BIT};
constexpr Encoder::Use Encoder::kAnything{kCompute.stages | kTransfer.stages | kIndirect.stages,
                                          kCompute.access | kTransfer.access | kIndirect.access};

Encoder::Encoder(Device& device)
    : device_(device), scratch_(allocate_memory(device, kScratchBytes, Placement::Device)) {
  if (device.adapter.info.is_gpu) word_mover_.emplace(device, mover(kWordBytes));
}

void Encoder::prepare(std::span<const Command> commands) {
  for (const Command& command : commands) {
    std::visit([this](const auto& work) { prepare_for(work); }, command.work);
  }
}

void Encoder::prepare_for(const Launch& launch) {
  kernel_of(launch).pipeline(launch.block, launch.dynamic_shared_bytes);
  if (launch.grid_from && !guard_) guard_.emplace(device_, grid_guard());
}

template <typename Work>
void Encoder::prepare_for(const Work& work) {
  if (word_mover_ && !wide_mover_ && work.to.size > kBriefBytes) wide_mover_.emplace(device_, mover(kWideItemBytes));
}

void Encoder::encode(VkCommandBuffer buffer, std::span<const Command> commands) {
  if (std::exchange(buffer_, buffer) != buffer) {
    bound_ = VK_NULL_HANDLE;
    scratch_used_ = kScratchBytes;
  }
  const auto computes = [this](const Command& command) {
    return std::visit([this](const auto& work) { return this->only_computes(work); }, command.work);
  };
  const Use use = std::ranges::all_of(commands, computes) ? kCompute : kAnything;
  for (const Command& command : commands) {
    const bool restarts_scratch = scratch_used_ + kScratchPerCommand > kScratchBytes;
    if (restarts_scratch) scratch_used_ = 0;
    if (restarts_scratch || (use.stages & ~held_back_) != 0 || command.barrier) {
      const bool after_computing = !restarts_scratch && held_back_ == kCompute.stages && use.stages == kCompute.stages;
      barrier(after_computing ? kCompute : kAnything, use);
      held_back_ = use.stages;
    }
    std::visit([this](const auto& work) { add(work); }, command.work);
  }
}

void Encoder::finish(VkCommandBuffer buffer) {
  buffer_ = buffer;
  barrier(kAnything, {VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT});
  check(device_.vkEndCommandBuffer(buffer), "record commands");
  buffer_ = VK_NULL_HANDLE;
}

bool Encoder::only_computes(const Launch& launch) { return !launch.grid_from && !kernel_of(launch).spills_arguments(); }

template <typename Work>
bool Encoder::only_computes(const Work& work) const {
  return word_mover_ && std::ranges::all_of(pieces_of(work), [](const Piece<Work>& piece) {
           return piece.item_bytes != 0 || piece.work.to.size == 0;
         });
}

template <typename Work>
void Encoder::add(const Work& whole) {
  for (const auto& [work, item_bytes] : word_mover_ ? pieces_of(whole) : std::array<Piece<Work>, 3>{{{whole}}}) {
    if (work.to.size == 0) continue;
    if (item_bytes == 0) {
      transfer(work);
      continue;
    }
    bind((item_bytes == kWordBytes ? word_mover_ : wide_mover_)->pipeline({}, 0));
    const std::uint64_t items = work.to.size / item_bytes;
    for (std::uint64_t done = 0; done < items; done += kItemsPerMove) {
      const std::uint32_t count = std::min(kItemsPerMove, items - done);
      push(0, bytes_of(move_of(work, done * item_bytes, count)));
      device_.vkCmdDispatch(buffer_, round_up(count, kMoverThreads) / kMoverThreads, 1, 1);
    }
  }
}

void Encoder::add(const Launch& launch) {
  const Kernel& kernel = kernel_of(launch);
  const Range grid = launch.grid_from ? guard_grid(*launch.grid_from) : Range{};
  bind(kernel.pipeline(launch.block, launch.dynamic_shared_bytes));
  if (kernel.spills_arguments()) {
    push(sizeof(abi::VulkanPrefix), bytes_of(address_of(upload(launch.arguments, kCompute))));
  } else {
    push(sizeof(abi::VulkanPrefix), launch.arguments);
  }
  if (launch.grid_from) {
    push(0, bytes_of(abi::VulkanPrefix{}));
    const Location at = locate(grid);
    device_.vkCmdDispatchIndirect(buffer_, at.buffer, at.offset);
    return;
  }
  const std::uint32_t widest = std::min(device_.adapter.limits.maxComputeWorkGroupCount[0], kMaxGrid.x);
  for (std::uint32_t first = 0; first < launch.grid.x; first += widest) {
    push(0, bytes_of(abi::VulkanPrefix{first, launch.grid.x > widest ? launch.grid.x : 0}));
    device_.vkCmdDispatch(buffer_, std::min(widest, launch.grid.x - first), launch.grid.y, launch.grid.z);
  }
}

void Encoder::transfer(const Copy& copy) {
  const Location from = locate(copy.from);
  const Location to = locate(copy.to);
  const VkBufferCopy region{from.offset, to.offset, copy.to.size};
  device_.vkCmdCopyBuffer(buffer_, from.buffer, to.buffer, 1, &region);
}

/// Vulkan fills only whole words, with one word.
void Encoder::transfer(const Fill& fill) {
  const auto& [memory, offset, size] = fill.to;
  const std::uint64_t pattern = widened_pattern(fill);
  if (pattern != std::rotl(pattern, 32)) {
    fill_by_copying(fill.to, pattern);
    return;
  }
  const std::uint64_t head = std::min(size, -offset % 4);
  const std::uint64_t words = (size - head) / 4 * 4;
  fill_by_copying({memory, offset, head}, pattern);
  fill_by_copying({memory, offset + head + words, size - head - words}, pattern);
  const Location at = locate(fill.to);
  if (words != 0) device_.vkCmdFillBuffer(buffer_, at.buffer, at.offset + head, words, pattern);
}

void Encoder::fill_by_copying(const Range& to, std::uint64_t pattern) {
  if (to.size == 0) return;
  std::array<std::uint64_t, 512> seed;
  seed.fill(pattern);
  std::uint64_t done = std::min<std::uint64_t>(to.size, sizeof seed);
  transfer(Copy{{to.memory, to.offset, done}, upload(bytes_of(seed).first(round_up(done, 4)), kTransfer)});
  for (; done < to.size; done *= 2) {
    barrier(kTransfer, kTransfer);
    transfer(Copy{{to.memory, to.offset + done, std::min(done, to.size - done)}, to});
  }
}

void Encoder::barrier(Use before, Use after) {
  const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                               before.access & (VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT),
                               after.access};
  device_.vkCmdPipelineBarrier(buffer_, before.stages, after.stages, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

void Encoder::bind(VkPipeline pipeline) {
  if (pipeline != bound_) device_.vkCmdBindPipeline(buffer_, VK_PIPELINE_BIND_POINT_COMPUTE, bound_ = pipeline);
}

void Encoder::push(std::uint32_t offset, std::span<const std::byte> bytes) {
  device_.vkCmdPushConstants(buffer_, device_.layout, VK_SHADER_STAGE_COMPUTE_BIT, offset, bytes.size(), bytes.data());
}

Range Encoder::take_scratch(std::uint64_t size) {
  const Range range{scratch_.get(), scratch_used_, size};
  scratch_used_ += round_up(size, kAlignment);
  return range;
}

Range Encoder::upload(std::span<const std::byte> bytes, Use reader) {
  const Range range = take_scratch(bytes.size());
  const Location at = locate(range);
  device_.vkCmdUpdateBuffer(buffer_, at.buffer, at.offset, bytes.size(), bytes.data());
  barrier(kTransfer, reader);
  return range;
}

Range Encoder::guard_grid(const Range& grid) {
  const Range guarded = take_scratch(sizeof(Dim3));
  bind(guard_->pipeline({}, 0));
  push(0, bytes_of(std::array{address_of(grid), address_of(guarded)}));
  device_.vkCmdDispatch(buffer_, 1, 1, 1);
  barrier(kCompute, kIndirect);
  return guarded;
}

}  // namespace lanewise::backend::vulkan
