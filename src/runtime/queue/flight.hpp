#pragma once

#include <atomic>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "core/backend.hpp"
#include "runtime/queue/printer.hpp"

namespace lanewise::detail {

/// The launches that the backend has and that may not have ended: what they keep alive, and how they went.
class Flight {
 public:
  struct Entry {
    backend::Serial serial = 0;
    abi::FaultRecord* record = nullptr;
    bool prints = false;
    std::shared_ptr<const void> work;
  };

  struct Place {
    abi::FaultRecord* record;
    std::uint64_t record_address;
  };

  Flight(backend::Backend& backend, Pool& host_pool, Printer& printer);

  /// Under the queue's lock. Makes room for one entry, waiting if need be, and gives a fault record that it may use.
  Place reserve();
  /// Under the queue's lock, after `reserve`.
  void push(Entry entry);

  /// Waits, and then looks at what has ended. It reports nothing. False if the deadline came first.
  bool wait(backend::Serial serial, backend::Deadline deadline = backend::Deadline::max());
  bool cancel(backend::Serial serial);

  /// Adds a failure that did not come from a kernel, for the first wait that reaches `serial`.
  void add_failure(backend::Serial serial, const std::exception_ptr& error);
  /// The first failure up to `serial` that no wait has reported; the others up to there count as reported with it.
  std::exception_ptr take_failure(backend::Serial serial);
  /// The fault or cancellation of that very submission, reported or not.
  std::exception_ptr failure_of(backend::Serial serial);

 private:
  using Failures = std::map<backend::Serial, std::exception_ptr>;
  static constexpr std::size_t kCapacity = 1024;

  Entry& at(std::uint64_t position) { return entries_[position % kCapacity]; }
  void retire(backend::Serial completed);
  void collect_fault(const Entry& entry);
  void mark(Failures& marks) noexcept;
  void add_unreported(backend::Serial serial, const std::exception_ptr& error) noexcept;

  backend::Backend& backend_;
  Printer& printer_;
  const std::shared_ptr<Block> records_;

  std::mutex mutex_;
  /// A ring, of which `[first_, end_)` is in use.
  std::vector<Entry> entries_{kCapacity};
  std::atomic<std::uint64_t> first_ = 0;
  std::atomic<std::uint64_t> end_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::multimap<backend::Serial, std::exception_ptr> unreported_;
  /// An unreported failure that the host had no memory to list.
  std::exception_ptr unlisted_;
  Failures failed_;
};

std::exception_ptr cancellation();

}  // namespace lanewise::detail
