// Work that is held back above the backend, because it waits for a timeline or the host, or for other work that does.
#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <variant>
#include <vector>

#include "runtime/queue/operation.hpp"
#include "runtime/queue/timeline.hpp"

namespace lanewise::detail {

struct TimelineStep {
  std::shared_ptr<TimelineState> timeline;
  std::uint64_t value = 0;
  bool signals = false;
};

using DeviceStep = std::shared_ptr<const Segment>;
/// Shared, so that a function that changes its own state keeps it from one submission to the next.
using HostStep = std::shared_ptr<std::function<void()>>;
using Step = std::variant<DeviceStep, HostStep, TimelineStep>;

/// Which buffers some work reads and writes. Later work passes held work only if their claims do not conflict.
class Claims {
 public:
  Claims() = default;
  /// Needs the queue's lock.
  explicit Claims(Footprint footprint);

  bool conflicts_with(const Claims& other) const;
  bool covers_everything() const { return everything_ != 0; }
  void add(const Claims& other);
  /// Undoes `add`, and needs no memory.
  void remove(const Claims& other);

 private:
  struct Count {
    long users = 0;
    long writers = 0;
  };

  bool empty() const { return everything_ == 0 && blocks_.empty(); }
  void count(const Claims& other, int sign);

  long everything_ = 0;
  /// All wrapped memory is under null, because two wrapped buffers may be the same memory.
  std::unordered_map<const Block*, Count> blocks_;
};

struct Job {
  /// False if the deadline came before the last step was taken.
  bool wait_until_done(backend::Deadline deadline);
  bool has_failed();
  /// Keeps the first.
  void fail(const std::exception_ptr& failure);

  // Only the queue's thread uses these, once the job is held.
  std::vector<Step> steps;
  std::size_t next = 0;
  /// Under the queue's lock.
  Claims claims;
  /// Keeps the memory of buffers that are freed meanwhile.
  std::vector<std::shared_ptr<Block>> blocks;

  std::atomic<bool> cancelled = false;

  std::mutex mutex;
  std::condition_variable changed;
  bool done = false;
  std::vector<backend::Serial> serials;
  /// The job has ended when it is done and this submission is complete.
  backend::Serial last_serial = 0;
  std::exception_ptr error;
};

}  // namespace lanewise::detail
