// Where the runtime notes what the trace lists.
#pragma once

#include <atomic>
#include <string>

#include "lanewise/analysis.hpp"

namespace lanewise::detail {

struct Allocation;

inline std::atomic<bool> tracing = false;
inline bool is_tracing() { return tracing.load(std::memory_order_relaxed); }

/// Seconds since the library was loaded.
double trace_clock();
/// Fills in the thread.
void trace(analysis::TraceEvent event);
/// Does nothing unless the trace is on.
void trace_buffer(analysis::EventKind kind, const Allocation& allocation, std::uint64_t bytes);

/// An event that lasts as long as this object, if the trace is on.
class TraceSpan {
 public:
  TraceSpan(analysis::EventKind kind, std::string_view name, const DeviceInfo* device, std::uint64_t bytes = 0);
  ~TraceSpan();
  TraceSpan(const TraceSpan&) = delete;
  TraceSpan& operator=(const TraceSpan&) = delete;

  /// Gives it the time on a device's own clock instead.
  void set_duration(double seconds);

 private:
  std::optional<analysis::TraceEvent> event_;
  std::optional<double> duration_;
};

}  // namespace lanewise::detail
