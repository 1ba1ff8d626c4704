// The queue's own thread, which takes the steps of held jobs.
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <thread>

#include "core/diagnostics.hpp"
#include "runtime/device_state.hpp"
#include "runtime/queue/queue.hpp"

namespace lanewise::detail {
namespace {

thread_local const Queue* served_queue = nullptr;

const TimelineStep* as_wait(const Step& step) {
  const auto* timeline = std::get_if<TimelineStep>(&step);
  return timeline != nullptr && !timeline->signals ? timeline : nullptr;
}

}  // namespace

bool Queue::on_own_thread() const { return served_queue == this; }

void Queue::start_serving() try {
  std::thread([this] { serve(); }).detach();
  thread_process_ = ::getpid();
} catch (const std::system_error& error) {
  fail(ErrorKind::OutOfMemory, "cannot start the thread for host functions and timelines: {}", error.what());
}

std::shared_ptr<Job> Queue::hold(std::vector<Step> steps, Footprint footprint) {
  if (thread_process_ != ::getpid()) start_serving();

  const auto job = std::make_shared<Job>();
  job->steps = std::move(steps);
  job->serials.reserve(job->steps.size());
  job->claims = Claims(footprint);
  if (footprint.everything) job->blocks = device_.buffers.blocks();
  for (const Use& use : footprint.uses) job->blocks.push_back(use.allocation->block);
  std::list node{job};

  // A job that waits for another is looked at when that one ends.
  if (!held_claims_.conflicts_with(job->claims)) bell_.ring();
  held_claims_.add(job->claims);
  held_.splice(held_.end(), node);
  has_held_ = true;
  return job;
}

void Queue::run_as_job(std::unique_lock<std::mutex>& lock, Footprint footprint, const std::function<void()>& work) {
  std::exception_ptr error;
  const auto step = std::make_shared<std::function<void()>>([&] {
    try {
      work();
    } catch (...) {
      error = std::current_exception();
    }
  });
  const std::shared_ptr<Job> job = hold({step}, footprint);
  lock.unlock();
  job->wait_until_done(backend::Deadline::max());
  if (error || job->error) std::rethrow_exception(error ? error : job->error);
}

void Queue::serve() {
  served_queue = this;
  for (;;) {
    if (const std::shared_ptr<Job> job = until_there_is_memory([&] { return next_job(); })) {
      take_step(*job);
      advance(job);
    } else {
      bell_.sleep();
    }
  }
}

/// The oldest job that can take a step. Jobs therefore run in order, except past one that waits for a timeline.
std::shared_ptr<Job> Queue::next_job() {
  const std::lock_guard lock(order_);
  if (has_cancelled_.exchange(false)) {
    const auto cancelled = std::ranges::find_if(held_, [](const auto& job) { return job->cancelled.load(); });
    if (cancelled != held_.end()) {
      has_cancelled_ = true;
      return *cancelled;
    }
  }
  Claims earlier;
  for (const std::shared_ptr<Job>& job : held_) {
    if (!earlier.conflicts_with(job->claims)) {
      const TimelineStep* wait = as_wait(job->steps[job->next]);
      if (wait == nullptr || job->has_failed() || wait->timeline->reached_or_ring(wait->value, bell_)) return job;
    }
    earlier.add(job->claims);
  }
  return nullptr;
}

void Queue::take_step(Job& job) {
  const Step& step = job.steps[job.next];
  const auto attempt = [&](const auto& work) {
    try {
      work();
    } catch (...) {
      job.fail(std::current_exception());
      flight_.add_failure(device_.issued, std::current_exception());
    }
  };
  if (const auto* segment = std::get_if<DeviceStep>(&step)) {
    attempt([&] { issue_step(job, *segment); });
  } else if (const auto* function = std::get_if<HostStep>(&step)) {
    if (job.has_failed()) return;
    attempt([&] { catch_up(job); });
    if (!job.has_failed()) attempt(**function);
  } else if (const auto& timeline = std::get<TimelineStep>(step); timeline.signals) {
    attempt([&] { catch_up(job); });
    attempt([&] { timeline.timeline->signal(timeline.value); });
  } else {
    return;
  }
  const std::lock_guard lock(job.mutex);
  job.last_serial = device_.issued;
}

void Queue::issue_step(Job& job, const DeviceStep& segment) {
  if (job.has_failed()) return;
  std::unique_lock order(order_);
  const backend::Serial serial = issue(segment);
  order.unlock();
  const std::lock_guard lock(job.mutex);
  job.serials.push_back(serial);
  if (job.cancelled) flight_.cancel(serial);
}

/// Waits for all that has been issued, and stops the job if its own launches failed.
void Queue::catch_up(Job& job) {
  watching([&] { return flight_.wait(device_.issued); });
  const std::lock_guard lock(job.mutex);
  for (const backend::Serial serial : job.serials) {
    if (!job.error) job.error = flight_.failure_of(serial);
  }
  job.serials.clear();
}

void Queue::advance(const std::shared_ptr<Job>& job) {
  const auto rest = std::span(job->steps).subspan(++job->next);
  if (!std::ranges::all_of(rest, [](const Step& step) { return std::holds_alternative<TimelineStep>(step); })) return;
  {
    // Steps on timelines touch no buffer, so later work need not wait for them.
    const std::lock_guard lock(order_);
    held_claims_.remove(std::exchange(job->claims, {}));
    job->blocks.clear();
    if (!rest.empty()) return;
  }
  // Outside the lock, because a host function may own buffers.
  job->steps.clear();
  {
    const std::lock_guard lock(order_);
    held_.erase(std::ranges::find(held_, job));
    has_held_ = !held_.empty();
  }
  const std::lock_guard lock(job->mutex);
  job->done = true;
  job->changed.notify_all();
}

}  // namespace lanewise::detail
