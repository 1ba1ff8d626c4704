#pragma once

#include <pthread.h>

#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "devices/common/signal.hpp"
#include "devices/common/task.hpp"

namespace lanewise::backend {

/// Runs tasks on `threads` cores: `threads - 1` workers, and one leader.
///
/// The leader is a thread in `wait`, so a small task runs where it was submitted and wakes nobody. Workers are called
/// only for what is expected to take longer than calling them. A standby thread looks at the queue on a timer while it
/// is in use, and leads when nobody waits.
class WorkQueue {
 public:
  explicit WorkQueue(std::uint32_t threads);
  ~WorkQueue();

  /// Takes the tasks. It waits only when very many are queued.
  Serial submit(std::span<std::unique_ptr<Task>> tasks);
  Serial submit(std::unique_ptr<Task> task) { return submit({&task, 1}); }

  Serial submitted() const { return submitted_; }
  Serial completed() const { return completed_; }
  /// False if the deadline came first. Throws what a task threw.
  bool wait(Serial serial, Deadline deadline = Deadline::max());
  bool cancel(Serial serial);

 private:
  using Lock = std::unique_lock<EagerMutex>;
  static constexpr Serial kAll = UINT64_MAX;

  struct Chunk {
    std::uint64_t first = 0;
    std::uint64_t end = 0;
    explicit operator bool() const { return first != end; }
  };

  // These need the lock.
  void start_threads();
  bool may_start(std::size_t index);
  Task* next_task();
  void retire();
  bool worth_sharing(std::uint64_t kept_units);
  bool run_next(Lock& lock, Serial limit);
  void lead(Lock& lock, Serial serial);
  void follow(Lock& lock, Serial serial, Deadline deadline);

  Chunk claim(Task& task) const;
  void run_chunks(Task& task, Chunk chunk);
  void work();
  void stand_by();

  static void watch_forks();
  void recover_from_fork();

  const std::uint32_t thread_count_;
  const std::function<void()> worker_body_ = [this] { work(); };
  const std::function<void()> standby_body_ = [this] { stand_by(); };

  EagerMutex mutex_;
  std::vector<pthread_t> threads_;
  /// Oldest first. Those before `cursor_` have no units left to claim.
  std::deque<std::unique_ptr<Task>> tasks_;
  std::size_t cursor_ = 0;
  std::atomic<Serial> submitted_ = 0;
  std::atomic<Serial> completed_ = 0;
  /// The earliest submission that a thread in `follow` waits for.
  Serial awaited_ = kAll;
  std::exception_ptr failure_;
  /// Set before the work counts as completed.
  std::atomic<bool> has_failure_ = false;
  bool has_leader_ = false;
  bool standby_ticks_ = false;
  bool stopping_ = false;
  bool lost_in_fork_ = false;

  Signal workers_;
  Signal leader_;
  Signal followers_;
  Signal standby_;
};

}  // namespace lanewise::backend
