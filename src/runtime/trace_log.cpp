#include "runtime/trace_log.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <mutex>

#include "runtime/device_state.hpp"

namespace lanewise {
namespace {

using analysis::TraceEvent;
using Clock = std::chrono::steady_clock;

const Clock::time_point kLoaded = Clock::now();

struct Log {
  std::mutex mutex;
  std::vector<TraceEvent> events;
};

/// Never destroyed, because a buffer in a global variable may outlive any static.
Log& trace_log() {
  static Log* const kLog = new Log;
  return *kLog;
}

/// Events come from destructors too, which cannot fail. A trace that ends misleads less than one with gaps.
void stop_for_lack_of_memory() {
  if (detail::tracing.exchange(false)) std::fputs("lanewise: the trace ends here; the host is out of memory\n", stderr);
}

}  // namespace

namespace detail {

double trace_clock() { return Seconds(Clock::now() - kLoaded).count(); }

void trace(TraceEvent event) {
  event.thread = ::gettid();
  const std::lock_guard lock(trace_log().mutex);
  trace_log().events.push_back(std::move(event));
}

void trace_buffer(analysis::EventKind kind, const Allocation& allocation, std::uint64_t bytes) try {
  if (!is_tracing() || allocation.kind == Allocation::Kind::Temporary) return;
  const DeviceState& device = allocation.device;
  trace({kind, device.buffers.label(allocation), device_id(device.info), allocation.id, bytes, trace_clock()});
} catch (const std::bad_alloc&) {
  stop_for_lack_of_memory();
}

TraceSpan::TraceSpan(analysis::EventKind kind, std::string_view name, const DeviceInfo* device, std::uint64_t bytes) {
  if (!is_tracing()) return;
  event_ = TraceEvent{kind, std::string(name), device != nullptr ? device_id(*device) : "", 0, bytes, trace_clock()};
}

TraceSpan::~TraceSpan() {
  if (!event_) return;
  event_->duration = duration_.value_or(trace_clock() - event_->start);
  try {
    trace(std::move(*event_));
  } catch (const std::bad_alloc&) {
    stop_for_lack_of_memory();
  }
}

void TraceSpan::set_duration(double seconds) { duration_ = seconds; }

}  // namespace detail

namespace analysis {

void set_tracing(bool on) { detail::tracing = on; }

std::vector<TraceEvent> trace_events(const TraceQuery& query) {
  std::vector<TraceEvent> found;
  const std::lock_guard lock(trace_log().mutex);
  std::ranges::copy_if(trace_log().events, std::back_inserter(found), [&](const TraceEvent& event) {
    return query.kind.value_or(event.kind) == event.kind && query.buffer.value_or(event.buffer) == event.buffer &&
           (!query.device || *query.device == event.device);
  });
  return found;
}

void clear_trace() {
  const std::lock_guard lock(trace_log().mutex);
  trace_log().events = std::vector<TraceEvent>();
}

}  // namespace analysis
}  // namespace lanewise
