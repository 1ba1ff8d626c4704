#include <cstdio>

#include "core/diagnostics.hpp"
#include "runtime/device_state.hpp"
#include "runtime/memory/transfers.hpp"
#include "runtime/queue/queue.hpp"

namespace lanewise {
namespace detail {

bool Queue::conclude(backend::Serial serial, backend::Deadline deadline) {
  if (!watching([&] { return flight_.wait(serial, deadline); })) return false;
  device_.printer.flush();
  device_.pool.reclaim();
  if (const std::exception_ptr failure = flight_.take_failure(serial)) std::rethrow_exception(failure);
  return true;
}

bool Queue::is_ready(backend::Serial serial, Job* job) {
  if (job != nullptr) {
    const std::lock_guard lock(job->mutex);
    if (!job->done) return false;
    serial = job->last_serial;
  }
  return has_ended(serial);
}

bool Queue::has_ended(backend::Serial serial) noexcept {
  try {
    return watching([&] { return backend_.completed() >= serial; });
  } catch (const std::exception&) {
    return true;
  }
}

/// The loss may have shown only in an allocation, which does not pass through the queue.
bool Queue::is_lost() noexcept {
  has_ended(0);
  return lost_;
}

bool Queue::wait(backend::Serial serial, Job* job, backend::Deadline deadline) {
  if (job != nullptr) {
    if (on_own_thread() && !job->wait_until_done(backend::Deadline{})) {
      fail(ErrorKind::Argument, "a host function cannot wait for work that is itself waiting for the function");
    }
    if (!job->wait_until_done(deadline)) return false;
  }
  if (!conclude(job == nullptr ? serial : job->last_serial, deadline)) return false;

  std::exception_ptr failure = job == nullptr ? flight_.failure_of(serial) : job->error;
  for (std::size_t index = 0; job != nullptr && !failure && index < job->serials.size(); ++index) {
    failure = flight_.failure_of(job->serials[index]);
  }
  if (failure) std::rethrow_exception(failure);
  return true;
}

bool Queue::cancel(backend::Serial serial, Job* job) {
  if (job == nullptr) return flight_.cancel(serial);
  const std::exception_ptr reason = cancellation();
  const std::lock_guard lock(job->mutex);
  bool stopped = !job->done;
  for (const backend::Serial own : job->serials) stopped = flight_.cancel(own) || stopped;
  if (!job->done) {
    if (!job->error) job->error = reason;
    job->cancelled = true;
    has_cancelled_ = true;
    bell_.ring();
  }
  return stopped;
}

/// None for a host function, which comes before all of them.
std::vector<std::shared_ptr<Job>> Queue::held_jobs() {
  if (!has_held_ || on_own_thread()) return {};
  const std::lock_guard lock(order_);
  return {held_.begin(), held_.end()};
}

bool Queue::wait_for_all(backend::Deadline deadline) {
  for (const std::shared_ptr<Job>& job : held_jobs()) {
    if (!job->wait_until_done(deadline)) return false;
  }
  return conclude(device_.issued, deadline);
}

void Queue::cancel_all() {
  // Newest first, so that nothing starts because the work before it has been cancelled.
  const std::vector<std::shared_ptr<Job>> jobs = held_jobs();
  for (auto job = jobs.rbegin(); job != jobs.rend(); ++job) cancel(0, job->get());
  const backend::Serial completed = backend_.completed();
  // A launch that is being timed runs before it counts as issued.
  const backend::Serial newest = std::max(device_.issued.load(), completed + 1);
  for (backend::Serial serial = newest; serial > completed; --serial) flight_.cancel(serial);
}

void Queue::wait_until_unused(const Allocation& allocation) noexcept {
  const Use all = whole(allocation, true, true);
  const auto wait = [&] { in_turn({{&all, 1}}, [&] { watching([&] { flight_.wait(device_.issued); }); }); };
  for (;;) {
    try {
      return until_there_is_memory(wait);
    } catch (const Error& error) {
      // Cancelling all work cancels this wait too. Any other error is the driver's, which then runs nothing more.
      if (error.kind() != ErrorKind::Cancelled) return;
    }
  }
}

void Queue::finish_at_exit() noexcept {
  try {
    // The user's sink may refer to what has been destroyed by now.
    device_.printer.set_sink(nullptr);
    if (lost_) return;
    flight_.wait(device_.issued);
    device_.printer.flush();
    if (const std::exception_ptr failure = flight_.take_failure(device_.issued)) std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "lanewise: work that nobody waited for failed: %s\n", error.what());
  } catch (...) {
    std::fputs("lanewise: a host function that nobody waited for failed\n", stderr);
  }
}

}  // namespace detail

bool Ticket::ready() const { return queue_ == nullptr || queue_->is_ready(serial_, job_.get()); }

void Ticket::wait() const {
  if (queue_ != nullptr) queue_->wait(serial_, job_.get(), backend::Deadline::max());
}

bool Ticket::wait_for(Seconds limit) const {
  return queue_ == nullptr || queue_->wait(serial_, job_.get(), detail::deadline_after(limit));
}

bool Ticket::cancel() const { return queue_ != nullptr && queue_->cancel(serial_, job_.get()); }

}  // namespace lanewise
