#pragma once

#include <atomic>
#include <cstdint>

#include "core/backend.hpp"

namespace lanewise::backend {

/// How long one unit of some kind of task took when it last ran, in nanoseconds.
using UnitCost = std::atomic<float>;

/// Work for a `WorkQueue`, made of units that may run in any order and on any thread.
class Task {
 public:
  Task(UnitCost& cost, bool barrier) : cost_(cost), barrier_(barrier) {}
  virtual ~Task() = default;

 private:
  friend class WorkQueue;

  /// Gives the number of units. It is called once, when the task may start.
  virtual std::uint64_t prepare() = 0;
  virtual void run(std::uint64_t first, std::uint64_t end) = 0;
  /// May come from any thread, during `run` too.
  virtual void cancel() {}

  UnitCost& cost_;
  const bool barrier_;
  bool prepared_ = false;
  std::uint32_t runners_ = 0;
  Serial serial_ = 0;
  std::uint64_t units_ = 0;
  std::uint64_t smallest_chunk_ = 1;
  std::atomic<std::uint64_t> claimed_ = 0;
};

}  // namespace lanewise::backend
