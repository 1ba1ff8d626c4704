// Waiting that spins first: putting a thread to sleep and waking it costs more than a small kernel.
#pragma once

#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>
#include <mutex>

#include "core/backend.hpp"

namespace lanewise::backend {

using Clock = Deadline::clock;

inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Polls until `ready()` or `end`, and says whether it became ready.
template <typename Ready>
bool spin_until(Deadline end, const Ready& ready) {
  while (!ready()) {
    if (Clock::now() >= end) return false;
    relax();
  }
  return true;
}

/// Makes `value` at least `least`, and gives what it then is.
inline Serial raise_to(std::atomic<Serial>& value, Serial least) {
  Serial known = value;
  while (known < least) {
    if (value.compare_exchange_weak(known, least)) return least;
  }
  return known;
}

/// A mutex for sections of a few nanoseconds.
class EagerMutex {
 public:
  void lock() {
    for (int tries = 0; tries < 200; ++tries) {
      if (mutex_.try_lock()) return;
      relax();
    }
    mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

/// An event count. Read `epoch()`, test the condition, then `await`: no notification after the read is lost.
class Signal {
 public:
  std::uint32_t epoch() const { return epoch_.load(); }
  /// Releases every thread that spins and up to `sleepers` of those that sleep. Without sleepers it makes no system
  /// call.
  void notify(int sleepers = INT_MAX);
  /// May return early.
  void await(std::uint32_t seen, Clock::duration spin, Deadline deadline = Deadline::max());

 private:
  alignas(64) std::atomic<std::uint32_t> epoch_ = 0;
  std::atomic<std::uint32_t> sleepers_ = 0;
};

}  // namespace lanewise::backend
