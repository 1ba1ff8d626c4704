#include "devices/common/signal.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

namespace lanewise::backend {

void Signal::notify(int sleepers) {
  ++epoch_;
  if (sleepers_ != 0) syscall(SYS_futex, &epoch_, FUTEX_WAKE_PRIVATE, sleepers);
}

void Signal::await(std::uint32_t seen, Clock::duration spin, Deadline deadline) {
  if (spin_until(std::min(Clock::now() + spin, deadline), [&] { return epoch_ != seen; })) return;
  const Deadline now = Clock::now();
  if (deadline <= now) return;
  const auto left = std::chrono::nanoseconds(deadline - now).count();
  const timespec timeout{left / std::nano::den, left % std::nano::den};
  ++sleepers_;
  syscall(SYS_futex, &epoch_, FUTEX_WAIT_PRIVATE, seen, deadline == Deadline::max() ? nullptr : &timeout);
  --sleepers_;
}

}  // namespace lanewise::backend
