#include "runtime/queue/queue.hpp"

#include <cstring>

#include "core/diagnostics.hpp"
#include "runtime/access.hpp"
#include "runtime/device_state.hpp"
#include "runtime/memory/transfers.hpp"
#include "runtime/trace_log.hpp"

namespace lanewise::detail {
namespace {

using analysis::EventKind;

/// Up to this size, a transfer's cost is its latency.
constexpr std::uint64_t kSmallBytes = 64 << 10;

TraceSpan span_for(const Operation& operation, const DeviceInfo& device) {
  if (const auto* copy = std::get_if<backend::Copy>(&operation.work)) {
    return {EventKind::Copy, "copy", &device, copy->to.size};
  }
  if (const auto* fill = std::get_if<backend::Fill>(&operation.work)) {
    return {EventKind::Fill, "fill", &device, fill->to.size};
  }
  return {EventKind::Launch, operation.variant->entry, &device};
}

}  // namespace

Queue::Queue(DeviceState& device)
    : device_(device), backend_(*device.backend), flight_(backend_, device.host_pool, device.printer) {}

void Queue::accept(Footprint footprint) {
  for (const Use& use : footprint.uses) use.allocation->require_live();
  if (!is_tracing()) return;
  for (const Use& use : footprint.uses) {
    if (use.read) trace_buffer(EventKind::Read, *use.allocation, use.size);
    if (use.written) trace_buffer(EventKind::Write, *use.allocation, use.size);
  }
}

/// What a host function submits belongs at that function's place in the order, which is now.
bool Queue::must_hold(Footprint footprint) const {
  return !held_.empty() && !on_own_thread() && held_claims_.conflicts_with(Claims(footprint));
}

template <typename Submit>
backend::Serial Queue::launch(Flight::Entry entry, Submit submit) {
  if (entry.prints) device_.printer.started();
  try {
    entry.serial = watching(submit);
  } catch (...) {
    if (entry.prints) device_.printer.ended(nullptr);
    // The window has forgotten the work before a barrier that was never issued.
    hazards_.close(Hazard::Requested);
    throw;
  }
  const backend::Serial serial = entry.serial;
  if (entry.record != nullptr) flight_.push(std::move(entry));
  // After the push, so that whoever waits for this serial also finds the entry.
  device_.issued.store(serial, std::memory_order_release);
  return serial;
}

Flight::Entry Queue::entry_for(Operation& operation) {
  if (!operation.variant) return {};
  const Flight::Place place = flight_.reserve();
  operation.set_fault_record(place.record_address);
  return {0, place.record, operation.prints(), operation.variant};
}

backend::Serial Queue::issue(Operation& operation) {
  Flight::Entry entry = entry_for(operation);
  if (is_watched())
    return issue_alone(std::move(entry), std::array{&std::as_const(operation)}, inspector_.load()).serial;
  return launch(std::move(entry), [&] {
    const backend::Command command = operation.command(hazards_.add(operation.footprint()).has_value());
    return backend_.submit({&command, 1});
  });
}

backend::Serial Queue::issue(const DeviceStep& segment) {
  flight_.reserve();
  hazards_.close(Hazard::Requested);
  auto* record = reinterpret_cast<abi::FaultRecord*>(segment->fault_record->host());
  Flight::Entry entry{0, record, segment->prints, segment};
  if (is_watched()) {
    std::vector<const Operation*> operations;
    operations.reserve(segment->operations.size());
    for (const auto& operation : segment->operations) operations.push_back(operation.get());
    return issue_alone(std::move(entry), operations, inspector_.load()).serial;
  }
  return launch(std::move(entry), [&] {
    return segment->replay ? segment->replay->issue(backend_, segment) : backend_.submit(segment->commands);
  });
}

backend::Serial Queue::issue_write(const Use& to, const void* from) {
  const TraceSpan span(EventKind::Copy, "to device", &device_.info, to.size);
  hazards_.clear();
  hazards_.add({{&to, 1}});
  return launch({}, [&] { return std::max(backend_.write(to.range(), from), device_.issued.load()); });
}

Ticket Queue::submit(Operation& operation) {
  const std::lock_guard lock(order_);
  accept(operation.footprint());
  if (!must_hold(operation.footprint())) return Access::ticket(*this, issue(operation), nullptr);

  const auto segment = std::make_shared<Segment>();
  segment->fault_record = make_fault_record(device_.host_pool);
  operation.set_fault_record(segment->fault_record->address());
  segment->append(std::make_shared<const Operation>(operation), true);
  return Access::ticket(*this, 0, hold({segment}, operation.footprint()));
}

Ticket Queue::submit(std::span<const Step> steps, Footprint footprint) {
  const auto* only = steps.size() == 1 ? std::get_if<DeviceStep>(steps.data()) : nullptr;
  if (!steps.empty() && only == nullptr && on_own_thread()) {
    fail(ErrorKind::Argument, "a host function cannot submit a batch that has host functions or timelines of its own");
  }
  const std::lock_guard lock(order_);
  accept(footprint);
  if (steps.empty()) return {};
  if (only != nullptr && !must_hold(footprint)) return Access::ticket(*this, issue(*only), nullptr);
  return Access::ticket(*this, 0, hold({steps.begin(), steps.end()}, footprint));
}

void Queue::write(const Use& to, const void* from) {
  const Footprint footprint{{&to, 1}};
  {
    const std::lock_guard lock(order_);
    if (!must_hold(footprint)) {
      accept(footprint);
      if (to.size != 0) issue_write(to, from);
      return;
    }
  }
  Operation copy = copy_from_host(device_, to, from);
  submit(copy);
}

void Queue::initialize(const Allocation& allocation, const void* contents) {
  const Block& block = *allocation.block;
  const Use all = whole(allocation, false, true);
  if (contents == nullptr && block.zeroed()) return;
  // The backend moves much memory faster, but its write waits for whatever the device is doing.
  const bool is_busy_cpu = contents != nullptr && !backend_.info().is_gpu && backend_.completed() < device_.issued;
  if (block.host() != nullptr && (all.size <= kSmallBytes || is_busy_cpu)) {
    const TraceSpan span(contents == nullptr ? EventKind::Fill : EventKind::Copy,
                         contents == nullptr ? "fill" : "to device", &device_.info, all.size);
    contents == nullptr ? std::memset(block.host(), 0, all.size) : std::memcpy(block.host(), contents, all.size);
    return;
  }
  const std::lock_guard lock(order_);
  if (contents != nullptr) {
    issue_write(all, contents);
  } else {
    Operation clear = fill_operation(all, 0, 1);
    issue(clear);
  }
}

void Queue::read(void* to, const Use& from) {
  in_turn({{&from, 1}}, [&] { read_now(to, from); });
}

/// The backend reads under the lock, so the wait for earlier work is made outside it.
void Queue::read_now(void* to, const Use& from) {
  const Footprint footprint{{&from, 1}};
  if (backend_.info().is_gpu && from.size != 0 && from.size <= kSmallBytes && !is_tracing()) {
    // A copy behind the earlier work needs one round trip to the GPU; waiting and then reading needs two.
    const std::shared_ptr<Block> staging = device_.host_pool.allocate(from.size);
    const Allocation target(device_, Allocation::Kind::Temporary, staging, from.size);
    Operation copy = copy_operation(whole(target, false, true), from);
    std::unique_lock lock(order_);
    accept(footprint);
    const backend::Serial serial = issue(copy);
    lock.unlock();
    conclude(serial);
    std::memcpy(to, staging->host(), from.size);
    return;
  }
  from.allocation->require_live();
  conclude(device_.issued);
  const std::lock_guard lock(order_);
  accept(footprint);
  const TraceSpan span(EventKind::Copy, "to host", &device_.info, from.size);
  if (from.size != 0) watching([&] { backend_.read(to, from.range()); });
}

void Queue::call_on_host(Footprint footprint, const std::function<void()>& function) {
  in_turn(footprint, [&] {
    std::vector<std::shared_ptr<Block>> kept;
    kept.reserve(footprint.uses.size());
    std::unique_lock lock(order_);
    accept(footprint);
    for (const Use& use : footprint.uses) kept.push_back(use.allocation->block);
    lock.unlock();
    conclude(device_.issued);
    function();
  });
}

bool Queue::hand_to_stream(const Use& use, std::uintptr_t stream) {
  bool handed = false;
  in_turn({{&use, 1}}, [&] {
    const std::lock_guard lock(order_);
    handed = watching([&] { return backend_.hand_to_stream(stream); });
  });
  return handed;
}

bool Queue::is_watched() const { return is_tracing() || inspector_.load(std::memory_order_relaxed) != nullptr; }

double Queue::run_alone(const Operation& operation, const Inspector& inspector, std::exception_ptr& failure) {
  if (const backend::Serial earlier = device_.issued; earlier != 0) backend_.wait(earlier);
  const double start = trace_clock();
  TraceSpan span = span_for(operation, device_.info);
  const Inspection seen = inspector && operation.variant ? inspector(device_, operation) : Inspection();
  if (!failure) failure = seen.failure;
  const backend::Command command = operation.command(true);
  const double seconds = seen.has_run ? trace_clock() - start : backend_.time({&command, 1});
  span.set_duration(seconds);
  return seconds;
}

Queue::Watched Queue::issue_alone(Flight::Entry entry, std::span<const Operation* const> operations,
                                  const Inspector& inspector) {
  Watched result;
  std::exception_ptr failure;
  hazards_.close(Hazard::Requested);
  result.serial = launch(std::move(entry), [&] {
    for (const Operation* operation : operations) result.seconds += run_alone(*operation, inspector, failure);
    return std::max(backend_.completed(), device_.issued.load());
  });
  if (failure) flight_.add_failure(result.serial, failure);
  return result;
}

double Queue::time(Operation& operation, const Inspector& inspector) {
  Watched result;
  in_turn(operation.footprint(), [&] {
    conclude(device_.issued);
    std::unique_lock lock(order_);
    accept(operation.footprint());
    result = issue_alone(entry_for(operation), std::array{&std::as_const(operation)}, inspector);
    lock.unlock();
    conclude(result.serial);
  });
  return result.seconds;
}

}  // namespace lanewise::detail
