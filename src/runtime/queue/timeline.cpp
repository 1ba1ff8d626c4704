#include "runtime/queue/timeline.hpp"

#include <algorithm>

#include "core/diagnostics.hpp"

namespace lanewise {
namespace detail {

backend::Deadline deadline_after(Seconds limit) {
  constexpr Seconds kForever = std::chrono::years(100);
  if (limit >= kForever) return backend::Deadline::max();
  return std::chrono::steady_clock::now() +
         std::chrono::ceil<backend::Deadline::duration>(std::max(Seconds::zero(), limit));
}

void Bell::ring() {
  rung_ = 1;
  rung_.notify_one();
}

void Bell::sleep() {
  while (rung_.exchange(0) == 0) rung_.wait(0);
}

std::uint64_t TimelineState::value() const {
  const std::lock_guard lock(mutex_);
  return value_;
}

std::uint64_t TimelineState::signal_count() const {
  const std::lock_guard lock(mutex_);
  return signal_count_;
}

void TimelineState::signal(std::uint64_t value) {
  const std::lock_guard lock(mutex_);
  if (value <= value_) {
    fail(ErrorKind::Argument, "a timeline only rises: it is at {}, and cannot be signalled with {}", value_, value);
  }
  value_ = value;
  ++signal_count_;
  changed_.notify_all();
  for (Bell* bell : bells_) bell->ring();
  bells_.clear();
}

bool TimelineState::wait(std::uint64_t value, backend::Deadline deadline) {
  std::unique_lock lock(mutex_);
  return wait_until(changed_, lock, deadline, [&] { return value_ >= value; });
}

bool TimelineState::reached_or_ring(std::uint64_t value, Bell& bell) {
  const std::lock_guard lock(mutex_);
  if (value_ < value) bells_.insert(&bell);
  return value_ >= value;
}

}  // namespace detail

Timeline::Timeline(std::uint64_t value) : state_(std::make_shared<detail::TimelineState>(value)) {}

std::uint64_t Timeline::value() const { return state_->value(); }

std::uint64_t Timeline::signal_count() const { return state_->signal_count(); }

void Timeline::signal(std::uint64_t value) const { state_->signal(value); }

void Timeline::wait(std::uint64_t value) const { state_->wait(value, backend::Deadline::max()); }

bool Timeline::wait_for(std::uint64_t value, Seconds limit) const {
  return state_->wait(value, detail::deadline_after(limit));
}

}  // namespace lanewise
