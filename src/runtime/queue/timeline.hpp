#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <set>

#include "core/backend.hpp"
#include "lanewise/ticket.hpp"

namespace lanewise::detail {

/// When a time limit that starts now ends. A limit too long for the clock never does.
backend::Deadline deadline_after(Seconds limit);

/// False if the deadline came first.
template <typename Condition>
bool wait_until(std::condition_variable& changed, std::unique_lock<std::mutex>& lock, backend::Deadline deadline,
                Condition condition) {
  if (deadline != backend::Deadline::max()) return changed.wait_until(lock, deadline, condition);
  changed.wait(lock, condition);
  return true;
}

/// Wakes one thread. A ring before it sleeps is not lost.
class Bell {
 public:
  void ring();
  void sleep();

 private:
  /// A condition variable would count the sleeper in a forked child too, where it does not exist.
  std::atomic<int> rung_ = 0;
};

class TimelineState {
 public:
  explicit TimelineState(std::uint64_t value) : value_(value) {}

  std::uint64_t value() const;
  std::uint64_t signal_count() const;
  void signal(std::uint64_t value);
  bool wait(std::uint64_t value, backend::Deadline deadline);
  /// If the value has not been reached, the next signal rings the bell, which must live until then.
  bool reached_or_ring(std::uint64_t value, Bell& bell);

 private:
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t value_;
  std::uint64_t signal_count_ = 0;
  std::set<Bell*> bells_;
};

}  // namespace lanewise::detail
