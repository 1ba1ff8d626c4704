#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <span>
#include <vector>

#include "devices/common/work_queue.hpp"
#include "devices/vulkan/encoder.hpp"

namespace lanewise::backend::vulkan {

/// A device's one queue. A timeline semaphore counts its serials.
///
/// Handing work to the driver costs more than a small kernel, so small submissions are held back: until somebody
/// waits, more has gathered, or a timer's next tick. A small copy or fill joins the command buffer before it.
class Queue {
 public:
  explicit Queue(Device& device);
  ~Queue();

  Serial submit(std::span<const Command> commands, bool joins);

  /// A command buffer to submit many times, until it is given to `release`.
  VkCommandBuffer keep(std::span<const Command> commands);
  Serial submit(VkCommandBuffer kept);
  void release(VkCommandBuffer kept);

  void start_timer();
  double stop_timer();

  Serial submitted() const { return submitted_; }
  Serial completed();
  bool wait(Serial serial, Deadline deadline);

 private:
  using Lock = std::unique_lock<std::mutex>;
  class FlushTask;

  /// A command buffer, and the last submission that uses it.
  struct Used {
    VkCommandBuffer buffer;
    Serial serial;
  };

  Lock lock_with_room();
  // These need the lock.
  VkCommandBuffer begin(VkCommandBufferUsageFlags usage);
  VkCommandBuffer append(bool join);
  void close();
  void recycle(const Used& used) noexcept;
  void flush();

  void flush_later();
  static void close_all_at_exit();

  Device& device_;
  Encoder encoder_;
  VkQueue handle_ = VK_NULL_HANDLE;
  Owned<VkSemaphore, &Device::vkDestroySemaphore> timeline_;
  Owned<VkCommandPool, &Device::vkDestroyCommandPool> pool_;
  Owned<VkQueryPool, &Device::vkDestroyQueryPool> timestamps_;

  std::mutex mutex_;
  /// Not yet handed to the driver. If `open_`, the last is still being recorded.
  std::vector<Used> held_;
  bool open_ = false;
  bool timing_ = false;
  bool flush_is_due_ = false;
  /// To reuse, oldest first.
  std::deque<Used> spent_;
  std::vector<VkSubmitInfo> batches_;
  std::vector<VkTimelineSemaphoreSubmitInfo> signals_;

  std::atomic<Serial> submitted_ = 0;
  std::atomic<Serial> flushed_ = 0;
  std::atomic<Serial> completed_ = 0;
  /// Held work that the driver refuses has already been promised, so the queue cannot go on.
  std::atomic<bool> lost_ = false;

  /// Nobody waits on this, so its tasks run at the ticks of its standby thread.
  WorkQueue timer_{1};
};

}  // namespace lanewise::backend::vulkan
