#include "devices/vulkan/queue.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/diagnostics.hpp"
#include "devices/common/commands.hpp"
#include "devices/common/gpu.hpp"
#include "devices/common/registry.hpp"

namespace lanewise::backend::vulkan {
namespace {

using namespace std::chrono_literals;

constexpr Serial kMaxInFlight = 1024;
/// Joined submissions, and those of a timer.
constexpr std::size_t kMaxHeld = 2 * kMaxJoined;
/// Waking from the driver's own wait takes tens of microseconds, which matters little only to longer waits.
constexpr Clock::duration kGpuSpin = 5ms;
/// A software device needs the core.
constexpr Clock::duration kSoftwareSpin = 0ms;
constexpr auto kExitPatience = 5s;

}  // namespace

class Queue::FlushTask final : public Task {
 public:
  explicit FlushTask(Queue& queue) : Task(cost, true), queue_(queue) {}

 private:
  std::uint64_t prepare() override { return 1; }
  void run(std::uint64_t /*first*/, std::uint64_t /*end*/) override {
    const Lock lock(queue_.mutex_);
    queue_.flush_is_due_ = false;
    queue_.flush();
  }

  static inline UnitCost cost = 0;
  Queue& queue_;
};

Queue::Queue(Device& device)
    : device_(device), encoder_(device), timeline_(device), pool_(device), timestamps_(device) {
  const std::uint32_t family = device.adapter.queue_family;
  device.vkGetDeviceQueue(device.handle, family, 0, &handle_);
  const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                       VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo semaphore{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
  check(device.vkCreateSemaphore(device.handle, &semaphore, nullptr, timeline_.out()), "create a semaphore");
  const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                     VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, family};
  check(device.vkCreateCommandPool(device.handle, &pool, nullptr, pool_.out()), "create a command pool");
  const VkQueryPoolCreateInfo queries{
      .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, .queryType = VK_QUERY_TYPE_TIMESTAMP, .queryCount = 2};
  check(device.vkCreateQueryPool(device.handle, &queries, nullptr, timestamps_.out()), "create a timer");
  // Work that has been accepted must reach the driver even if the host has no memory left.
  held_.reserve(kMaxHeld);
  batches_.reserve(kMaxHeld);
  signals_.reserve(kMaxHeld);
  Registry<Queue>::get().add(this);
  // Handlers run in reverse order, so this one precedes the static destructors of the driver that has just started.
  [[maybe_unused]] static const int kRegistered = std::atexit(close_all_at_exit);
}

Queue::~Queue() {
  Registry<Queue>::get().remove(this);
  if (!device_.usable()) return;
  const Lock lock(mutex_);
  held_.clear();
  device_.vkQueueWaitIdle(handle_);
}

/// A driver whose threads still work while its static objects are destroyed may crash, and so may a later call of it.
void Queue::close_all_at_exit() {
  if (instance().origin.forked()) return;
  const std::lock_guard registered(Registry<Queue>::get().mutex);
  for (Queue* queue : Registry<Queue>::get().members) {
    try {
      queue->wait(queue->submitted_, Clock::now() + kExitPatience);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a lost device is idle.
    }
    const Lock lock(queue->mutex_);
    queue->held_.clear();
    queue->completed_ = queue->submitted_.load();
    queue->device_.closed = true;
  }
}

Serial Queue::submit(std::span<const Command> commands, bool joins) {
  const Lock lock = lock_with_room();
  const bool timed = std::exchange(timing_, false);
  encoder_.prepare(commands);
  encoder_.encode(append(joins || timed || commands.empty() || is_brief(commands)), commands);
  if (timed || ((joins || is_small(commands)) && submitted_ - flushed_ < kMaxJoined)) {
    flush_later();
  } else {
    flush();
  }
  return submitted_;
}

VkCommandBuffer Queue::keep(std::span<const Command> commands) {
  const Lock lock = lock_with_room();
  encoder_.prepare(commands);
  VkCommandBuffer buffer = begin(VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
  encoder_.encode(buffer, commands);
  encoder_.finish(buffer);
  return buffer;
}

Serial Queue::submit(VkCommandBuffer kept) {
  const Lock lock = lock_with_room();
  close();
  held_.push_back({kept, ++submitted_});
  flush();
  return submitted_;
}

void Queue::release(VkCommandBuffer kept) {
  if (!device_.usable()) return;
  const Lock lock(mutex_);
  recycle({kept, submitted_});
}

void Queue::recycle(const Used& used) noexcept try {
  spent_.push_back(used);
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the buffer stays in the pool, which frees it.
}

void Queue::start_timer() {
  if (device_.adapter.timestamp_bits == 0) fail(ErrorKind::Unsupported, "this Vulkan device has no timer");
  // A timestamp may be taken while earlier work still runs.
  wait(submitted_, Deadline::max());
  const Lock lock = lock_with_room();
  VkCommandBuffer buffer = append(false);
  device_.vkCmdResetQueryPool(buffer, timestamps_, 0, 2);
  device_.vkCmdWriteTimestamp(buffer, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps_, 0);
  timing_ = true;
}

double Queue::stop_timer() {
  {
    const Lock lock = lock_with_room();
    device_.vkCmdWriteTimestamp(append(true), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps_, 1);
    timing_ = false;
  }
  wait(submitted_, Deadline::max());
  std::uint64_t ticks[2] = {};
  check(device_.vkGetQueryPoolResults(device_.handle, timestamps_, 0, 2, sizeof ticks, ticks, sizeof ticks[0],
                                      VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
        "read a timer");
  const std::uint64_t elapsed = (ticks[1] - ticks[0]) & UINT64_MAX >> (64 - device_.adapter.timestamp_bits);
  return static_cast<double>(elapsed) * device_.adapter.limits.timestampPeriod * 1e-9;
}

Serial Queue::completed() {
  if (completed_ >= submitted_) return completed_;
  device_.require_usable();
  if (lost_) raise(VK_ERROR_DEVICE_LOST, "submit work");
  if (completed_ >= flushed_) return completed_;
  Serial value = 0;
  check(device_.vkGetSemaphoreCounterValue(device_.handle, timeline_, &value), "finish its work");
  // Some drivers release all waiters this way.
  if (value == UINT64_MAX) raise(VK_ERROR_DEVICE_LOST, "finish its work");
  return raise_to(completed_, value);
}

bool Queue::wait(Serial serial, Deadline deadline) {
  if (completed_ >= serial) return true;
  device_.require_usable();
  if (flushed_ < serial) {
    const Lock lock(mutex_);
    flush();
  }
  const Deadline spin_end = Clock::now() + (device_.adapter.info.is_gpu ? kGpuSpin : kSoftwareSpin);
  if (spin_until(std::min(spin_end, deadline), [&] { return completed() >= serial; })) return true;
  const VkSemaphore timeline = timeline_;
  const VkSemaphoreWaitInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &timeline, &serial};
  for (Deadline now = Clock::now(); now < deadline; now = Clock::now()) {
    const std::chrono::nanoseconds patience = std::min<Clock::duration>(deadline - now, 1s);
    check(device_.vkWaitSemaphores(device_.handle, &info, patience.count()), "finish its work");
    if (completed() >= serial) return true;
  }
  return false;
}

Queue::Lock Queue::lock_with_room() {
  device_.require_usable();
  if (lost_) raise(VK_ERROR_DEVICE_LOST, "submit work");
  if (submitted_ - completed_ > kMaxInFlight) wait(submitted_ - kMaxInFlight / 2, Deadline::max());
  return Lock(mutex_);
}

VkCommandBuffer Queue::begin(VkCommandBufferUsageFlags usage) {
  VkCommandBuffer buffer = VK_NULL_HANDLE;
  if (!spent_.empty() && (spent_.front().serial <= completed_ || spent_.front().serial <= completed())) {
    buffer = spent_.front().buffer;
    spent_.pop_front();
  } else {
    const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool_,
                                           VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    check(device_.vkAllocateCommandBuffers(device_.handle, &info, &buffer), "create a command buffer");
  }
  const VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr, usage};
  check(device_.vkBeginCommandBuffer(buffer, &info), "record commands");
  return buffer;
}

/// Starts a submission, and gives the buffer to record it in.
VkCommandBuffer Queue::append(bool join) {
  if (!open_ || !join) {
    close();
    held_.push_back({begin(VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT)});
    open_ = true;
  }
  held_.back().serial = ++submitted_;
  return held_.back().buffer;
}

void Queue::close() {
  if (!std::exchange(open_, false)) return;
  recycle(held_.back());
  try {
    encoder_.finish(held_.back().buffer);
  } catch (const Error&) {
    lost_ = true;
    throw;
  }
}

/// Each buffer signals its own serial, so that waiting for one never waits for a long kernel after it.
void Queue::flush() {
  if (held_.empty() || lost_) return;
  close();
  const VkSemaphore timeline = timeline_;
  signals_.resize(held_.size());
  batches_.resize(held_.size());
  for (std::size_t index = 0; index < held_.size(); ++index) {
    signals_[index] = {.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                       .signalSemaphoreValueCount = 1,
                       .pSignalSemaphoreValues = &held_[index].serial};
    batches_[index] = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                       .pNext = &signals_[index],
                       .commandBufferCount = 1,
                       .pCommandBuffers = &held_[index].buffer,
                       .signalSemaphoreCount = 1,
                       .pSignalSemaphores = &timeline};
  }
  const VkResult result = device_.vkQueueSubmit(handle_, batches_.size(), batches_.data(), VK_NULL_HANDLE);
  held_.clear();
  lost_ = result != VK_SUCCESS;
  check(result, "submit work");
  flushed_ = submitted_.load();
}

void Queue::flush_later() try {
  if (flush_is_due_) return;
  timer_.submit(std::make_unique<FlushTask>(*this));
  flush_is_due_ = true;
} catch (const std::exception&) {
  flush();
}

}  // namespace lanewise::backend::vulkan
