#include "runtime/queue/flight.hpp"

#include <utility>
#include "runtime/queue/operation.hpp"

namespace lanewise::detail {
namespace {

/// A program that ignores its failures must not fill memory with them.
constexpr std::size_t kMaxFailures = 4096;

}  // namespace

std::exception_ptr cancellation() {
  return std::make_exception_ptr(Error(ErrorKind::Cancelled, "the work was cancelled, and its results are unfinished"));
}

Flight::Flight(backend::Backend& backend, Pool& host_pool, Printer& printer)
    : backend_(backend), printer_(printer), records_(make_fault_record(host_pool, kCapacity)) {}

Flight::Place Flight::reserve() {
  if (end_ - first_ == kCapacity) {
    // Only a quarter, so that the device has work while the ring fills again. Serials change only under our caller's
    // lock.
    wait(at(end_ - kCapacity + kCapacity / 4).serial);
  }
  const std::uint64_t index = end_ % kCapacity;
  return {reinterpret_cast<abi::FaultRecord*>(records_->host()) + index,
          records_->address() + index * sizeof(abi::FaultRecord)};
}

void Flight::push(Entry entry) {
  at(end_) = std::move(entry);
  end_.store(end_ + 1, std::memory_order_release);
}

bool Flight::wait(backend::Serial serial, backend::Deadline deadline) {
  if (serial != 0 && !backend_.wait(serial, deadline)) return false;
  const std::lock_guard lock(mutex_);
  retire(serial);
  printer_.collect();
  return true;
}

void Flight::retire(backend::Serial completed) {
  while (first_ != end_ && at(first_).serial <= completed) {
    Entry& entry = at(first_);
    if (std::atomic_ref(entry.record->site).load(std::memory_order_relaxed) != 0) collect_fault(entry);
    if (entry.prints) printer_.ended(entry.work);
    entry.work.reset();
    first_.store(first_ + 1, std::memory_order_release);
  }
}

void Flight::collect_fault(const Entry& entry) {
  // Runs of one batch share a record. Any of them may be the one that wrote it, and may still be writing.
  std::vector<backend::Serial> sharing;
  for (std::uint64_t position = first_, end = end_; position != end; ++position) {
    if (at(position).record == entry.record) sharing.push_back(at(position).serial);
  }
  backend_.wait(sharing.back());
  const std::exception_ptr error = std::make_exception_ptr(fault_error(*entry.record));
  Failures marks;
  for (const backend::Serial serial : sharing) marks.emplace(serial, error);

  // Only now, so that the next wait finds the fault again if the host had no memory for it.
  std::atomic_ref(entry.record->site).store(0);
  add_unreported(entry.serial, error);
  mark(marks);
}

void Flight::mark(Failures& marks) noexcept {
  failed_.merge(marks);
  while (failed_.size() > kMaxFailures) failed_.erase(failed_.begin());
  has_failed_ = true;
}

void Flight::add_unreported(backend::Serial serial, const std::exception_ptr& error) noexcept {
  try {
    unreported_.emplace(serial, error);
  } catch (const std::bad_alloc&) {
    unlisted_ = error;
  }
  if (unreported_.size() > kMaxFailures) unreported_.erase(std::next(unreported_.begin()));
  has_failed_ = true;
}

bool Flight::cancel(backend::Serial serial) {
  Failures marks{{serial, cancellation()}};
  // Under the lock, so that a waiter who sees the work end also sees why.
  const std::lock_guard lock(mutex_);
  if (!backend_.cancel(serial)) return false;
  mark(marks);
  return true;
}

void Flight::add_failure(backend::Serial serial, const std::exception_ptr& error) {
  const std::lock_guard lock(mutex_);
  add_unreported(serial, error);
}

std::exception_ptr Flight::take_failure(backend::Serial serial) {
  if (!has_failed_) return nullptr;
  const std::lock_guard lock(mutex_);
  const auto end = unreported_.upper_bound(serial);
  std::exception_ptr first = end == unreported_.begin() ? nullptr : unreported_.begin()->second;
  unreported_.erase(unreported_.begin(), end);
  return first ? first : std::exchange(unlisted_, nullptr);
}

std::exception_ptr Flight::failure_of(backend::Serial serial) {
  if (!has_failed_) return nullptr;
  const std::lock_guard lock(mutex_);
  const auto found = failed_.find(serial);
  return found == failed_.end() ? nullptr : found->second;
}

}  // namespace lanewise::detail
