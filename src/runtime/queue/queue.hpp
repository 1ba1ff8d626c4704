#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <thread>

#include "core/backend.hpp"
#include "runtime/queue/flight.hpp"
#include "runtime/queue/hazards.hpp"
#include "runtime/queue/job.hpp"

namespace lanewise::detail {

/// How a look at a launch went.
struct Inspection {
  /// If so, the device does not run it again.
  bool has_run = false;
  /// For the next wait.
  std::exception_ptr failure;
};

/// Is given a launch once all earlier work has ended, under the queue's lock.
using InspectorFunction = Inspection(DeviceState& device, const Operation& launch);
using Inspector = std::function<InspectorFunction>;

/// What a device has when it is opened.
inline InspectorFunction* first_inspector = nullptr;

/// For a short step that has nobody to report to, and that changes nothing when it fails.
template <typename Call>
auto until_there_is_memory(Call call) {
  for (;;) {
    try {
      return call();
    } catch (const std::bad_alloc&) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
}

/// Puts all of a device's work in order. Work goes straight to the backend from the caller's thread, unless it has host
/// or timeline steps or conflicts with work that does: then it is held as a `Job`, which the queue's own thread issues.
///
/// queue.cpp submits, held_work.cpp is that thread, and waiting.cpp waits.
class Queue {
 public:
  explicit Queue(DeviceState& device);

  /// Nothing is accepted while this is held.
  [[nodiscard]] std::unique_lock<std::mutex> lock() { return std::unique_lock(order_); }

  /// These throw `Freed` before they do anything.
  Ticket submit(Operation& operation);
  Ticket submit(std::span<const Step> steps, Footprint footprint);
  void write(const Use& to, const void* from);
  void read(void* to, const Use& from);
  double time(Operation& operation) { return time(operation, inspector_.load()); }
  double time(Operation& operation, const Inspector& inspector);
  void call_on_host(Footprint footprint, const std::function<void()>& function);
  /// False where the backend has no streams.
  bool hand_to_stream(const Use& use, std::uintptr_t stream);
  /// Fills an allocation that nothing has used yet with `contents`, or with zeros if that is null.
  void initialize(const Allocation& allocation, const void* contents);

  /// A ticket is a job, or else a submission.
  bool is_ready(backend::Serial serial, Job* job);
  bool wait(backend::Serial serial, Job* job, backend::Deadline deadline);
  bool cancel(backend::Serial serial, Job* job);
  bool wait_for_all(backend::Deadline deadline);
  void cancel_all();
  /// Leaves failures for the next wait.
  void wait_until_unused(const Allocation& allocation) noexcept;
  /// Lets issued work end, and prints its output and any failure that nobody waited for.
  void finish_at_exit() noexcept;

  bool is_lost() noexcept;
  /// For every later launch; may be null.
  void set_inspector(InspectorFunction* inspector) { inspector_ = inspector; }

 private:
  struct Watched {
    backend::Serial serial = 0;
    double seconds = 0;
  };

  bool is_watched() const;

  // These need the lock.
  void accept(Footprint footprint);
  bool must_hold(Footprint footprint) const;
  std::shared_ptr<Job> hold(std::vector<Step> steps, Footprint footprint);
  Flight::Entry entry_for(Operation& operation);
  backend::Serial issue(Operation& operation);
  backend::Serial issue(const DeviceStep& segment);
  backend::Serial issue_write(const Use& to, const void* from);
  template <typename Submit>
  backend::Serial launch(Flight::Entry entry, Submit submit);
  Watched issue_alone(Flight::Entry entry, std::span<const Operation* const> operations, const Inspector& inspector);
  double run_alone(const Operation& operation, const Inspector& inspector, std::exception_ptr& failure);

  /// Calls `work` once no held work conflicts with the footprint, before any later work that does, and waits for it.
  template <typename Work>
  void in_turn(Footprint footprint, Work work);
  void run_as_job(std::unique_lock<std::mutex>& lock, Footprint footprint, const std::function<void()>& work);
  void read_now(void* to, const Use& from);
  std::vector<std::shared_ptr<Job>> held_jobs();

  /// Waits for a submission, passes on what was printed, and throws the first failure that is unreported.
  bool conclude(backend::Serial serial, backend::Deadline deadline = backend::Deadline::max());
  /// True on a lost device too, where a wait throws at once.
  bool has_ended(backend::Serial serial) noexcept;
  /// Notes a lost device on the way out.
  template <typename Call>
  auto watching(Call call);

  // The queue's thread.
  bool on_own_thread() const;
  void start_serving();
  void serve();
  std::shared_ptr<Job> next_job();
  void take_step(Job& job);
  void issue_step(Job& job, const DeviceStep& segment);
  void catch_up(Job& job);
  void advance(const std::shared_ptr<Job>& job);

  DeviceState& device_;
  backend::Backend& backend_;
  Flight flight_;
  std::atomic<bool> lost_ = false;
  std::atomic<InspectorFunction*> inspector_ = first_inspector;

  std::mutex order_;
  HazardWindow hazards_{32};
  /// Oldest first.
  std::list<std::shared_ptr<Job>> held_;
  std::atomic<bool> has_held_ = false;
  Claims held_claims_;
  /// The process that the queue's thread runs in. A forked child needs its own.
  pid_t thread_process_ = 0;
  std::atomic<bool> has_cancelled_ = false;
  Bell bell_;
};

template <typename Call>
auto Queue::watching(Call call) {
  try {
    return call();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::DeviceLost) lost_ = true;
    throw;
  }
}

template <typename Work>
void Queue::in_turn(Footprint footprint, Work work) {
  if (has_held_) {
    std::unique_lock lock(order_);
    if (must_hold(footprint)) return run_as_job(lock, footprint, work);
  }
  work();
}

}  // namespace lanewise::detail
