#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>

#include "core/backend.hpp"
#include "runtime/memory/allocation.hpp"
#include "runtime/memory/pool.hpp"
#include "runtime/queue/printer.hpp"
#include "runtime/queue/queue.hpp"

namespace lanewise::detail {

/// An open device. It is never destroyed: drivers shut down in no known order at exit, and so buffers, kernels and
/// tickets can point to it without counting.
struct DeviceState {
  explicit DeviceState(std::unique_ptr<backend::Backend> opened) : backend(std::move(opened)) {}

  /// The table of live buffers, on the device, for kernels that load pointers.
  std::shared_ptr<Allocation> pointer_table();

  const std::unique_ptr<backend::Backend> backend;
  const DeviceInfo& info = backend->info();
  /// The last submission that the backend was given.
  std::atomic<backend::Serial> issued = 0;
  Pool pool{*backend, backend::Placement::Device, issued};
  Pool host_pool{*backend, backend::Placement::Host, issued};
  Registry buffers;
  Printer printer{host_pool};
  Queue queue{*this};

 private:
  std::mutex table_mutex_;
  std::uint64_t table_version_ = 0;
  std::shared_ptr<Allocation> table_;
};

/// By `DeviceKind`.
using Drivers = std::array<backend::Driver, 3>;

/// Makes later calls find their devices through other drivers, and gives the ones before. For tests.
Drivers replace_drivers(const Drivers& drivers);

}  // namespace lanewise::detail
