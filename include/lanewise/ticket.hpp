#pragma once

#include <chrono>
#include <cstdint>
#include <memory>

#include "lanewise/export.hpp"

namespace lanewise {

namespace detail {
struct Access;
struct Job;
class Queue;
class TimelineState;
}  // namespace detail

/// A time limit. Any `std::chrono` duration converts to it.
using Seconds = std::chrono::duration<double>;

/// Stands for submitted work. Dropping it neither waits nor cancels.
class LANEWISE_API Ticket {
 public:
  /// Work that has already ended.
  Ticket() = default;

  /// Whether `wait` would return, or throw, at once.
  bool ready() const;
  /// Throws if this work failed or was cancelled, or if earlier work failed and no wait has said so yet.
  void wait() const;
  /// As `wait`, but false if the limit comes first.
  [[nodiscard]] bool wait_for(Seconds limit) const;
  /// Ends the work early, leaving its results unfinished. False if it has ended, or is already on a GPU.
  bool cancel() const;

 private:
  friend detail::Access;

  detail::Queue* queue_ = nullptr;
  std::uint64_t serial_ = 0;
  std::shared_ptr<detail::Job> job_;
};

/// A counter that only rises, for ordering the host and batches on any devices. Copies of the handle share it.
class LANEWISE_API Timeline {
 public:
  explicit Timeline(std::uint64_t value = 0);

  std::uint64_t value() const;
  std::uint64_t signal_count() const;
  bool reached(std::uint64_t value) const { return this->value() >= value; }

  /// Throws `Argument` unless `value` is above the present one.
  void signal(std::uint64_t value) const;
  void wait(std::uint64_t value) const;
  [[nodiscard]] bool wait_for(std::uint64_t value, Seconds limit) const;

 private:
  friend detail::Access;

  std::shared_ptr<detail::TimelineState> state_;
};

}  // namespace lanewise
