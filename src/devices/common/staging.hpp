#pragma once

#include <deque>
#include <memory>

#include "core/backend.hpp"
#include "devices/common/memory_tasks.hpp"
#include "devices/common/work_queue.hpp"

namespace lanewise::backend {

/// Moves ordinary host memory to and from a GPU, through pinned memory. Several threads copy one chunk while the
/// device moves the others. All calls are in order.
class Staging {
 public:
  explicit Staging(Backend& device);

  /// `last` is the newest submission.
  Serial write(Range to, const std::byte* from, Serial last);
  void read(std::byte* to, Range from, Serial last);

 private:
  /// Pinned memory that is handed out in a circle, and allocated on first use.
  class Ring {
   public:
    Ring(Backend& device, std::uint64_t capacity) : device_(device), capacity_(capacity) {}

    /// Waits until the device has finished with the bytes.
    Range take(std::uint64_t size);
    /// What `take` gave last is in use until `serial` completes.
    void hold(Serial serial) { held_.back().serial = serial; }

   private:
    struct Held {
      std::uint64_t start;
      Serial serial;
    };

    Backend& device_;
    const std::uint64_t capacity_;
    std::unique_ptr<Memory> memory_;
    /// Positions count on past the capacity.
    std::uint64_t start_ = 0;
    std::uint64_t end_ = 0;
    std::deque<Held> held_;
  };

  Ring& ring_for(std::uint64_t size);
  Serial send(Ring& ring, Range to, Range from);
  void copy(void* to, const void* from, std::uint64_t size, Caching caching);

  Backend& device_;
  Ring small_;
  Ring large_;
  WorkQueue threads_;
};

}  // namespace lanewise::backend
