// Why a kernel is wrong or slow: the checker, the profiler, their models, and the trace. See docs/analysis.md.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lanewise/device.hpp"
#include "lanewise/error.hpp"
#include "lanewise/export.hpp"

namespace lanewise::analysis {

// ---- Checking.

enum class FindingKind : std::uint32_t {
  Race,
  OutOfRange,
  Uninitialized,
  UnevenBarrier,
  Fault,  ///< A division by zero, a failed assertion or a trap.
};

enum class Action : std::uint32_t { Read, Write, Atomic, Wait, Fail };

/// What one thread did.
struct Side {
  Action action = Action::Read;
  SourceLocation location;
  /// That line of the source.
  std::string text;
  Dim3 group;
  Dim3 thread;
};

struct Finding {
  FindingKind kind = FindingKind::Race;
  /// The kernel.
  std::string entry;
  /// Such as "data race on cells[3]".
  std::string message;
  /// Empty where there is none, or where a pointer from memory hides it.
  std::string variable;
  /// Counts elements as if the variable had one dimension.
  std::optional<std::int64_t> index;
  /// Two for a race or a barrier, the earlier first, and otherwise one.
  std::vector<Side> sides;
};

/// One finding for each place, in the order of the source.
struct CheckReport {
  std::vector<Finding> findings;
};

/// Runs the launch, waits, and says what is wrong with it. The checked code always runs on the CPU: for any other
/// device it gets a copy of the buffers, and the device then runs the launch as usual.
LANEWISE_API CheckReport check(const Kernel& kernel, const Grid& grid, Arguments arguments);
template <ArgumentLike... Args>
CheckReport check(const Kernel& kernel, const Grid& grid, const Args&... arguments) {
  return check(kernel, grid, Arguments(detail::pack(arguments...)));
}

/// While on, every launch on the device is checked, and the next wait throws `Fault` with the findings.
/// `LANEWISE_CHECK=1` turns it on for all devices.
LANEWISE_API void check_launches(const Device& device, bool on);
/// What those launches have shown since the last call.
LANEWISE_API CheckReport take_findings(const Device& device);

// ---- Models. They take a real device's figures or made-up ones, and throw `Argument` for impossible ones.

/// How many workgroups cover that many items.
LANEWISE_API std::uint64_t group_count(std::uint64_t items, std::uint32_t group_size);
LANEWISE_API std::array<std::uint64_t, 3> group_counts(std::array<std::uint64_t, 3> items, Dim3 group_size);

struct Divergence {
  /// Each counts a branch once for every subgroup that comes to it.
  std::uint64_t branches = 0;
  std::uint64_t divergent = 0;
  std::uint32_t width = 32;

  double rate() const { return branches == 0 ? 0 : static_cast<double>(divergent) / static_cast<double>(branches); }
  double penalty() const { return 1 + rate() * (width - 1) / width; }
};

/// Of one branch, given the way that each thread takes.
LANEWISE_API Divergence divergence(const std::vector<bool>& predicates, std::uint32_t width = 32);

/// What one multiprocessor of a GPU holds. The defaults are an H100's.
struct Multiprocessor {
  std::uint32_t warp_size = 32;
  std::uint32_t max_warps = 64;
  std::uint32_t max_groups = 32;
  std::uint32_t max_threads_per_group = 1024;
  /// They are split evenly among the banks, and a warp gets a multiple of `register_step` from one bank.
  std::uint32_t registers = 64 << 10;
  std::uint32_t register_banks = 4;
  std::uint32_t register_step = 256;
  /// A workgroup gets a multiple of `workgroup_step` that also holds the bytes which the driver reserves.
  std::uint64_t workgroup_bytes = 228 << 10;
  std::uint32_t workgroup_step = 128;
  std::uint32_t reserved_workgroup_bytes = 1024;
};

/// Nothing where the driver does not say, which is on all but CUDA devices.
LANEWISE_API std::optional<Multiprocessor> multiprocessor_of(const Device& device);

/// What one workgroup needs.
struct Demand {
  std::uint32_t threads = 0;
  /// For each thread.
  std::uint32_t registers = 0;
  std::uint64_t workgroup_bytes = 0;
};

enum class OccupancyLimit : std::uint32_t { Warps, Groups, Registers, WorkgroupMemory };

struct Occupancy {
  /// Resident on one multiprocessor.
  std::uint32_t groups = 0;
  std::uint32_t warps = 0;
  /// Of the most warps that it holds.
  double fraction = 0;
  OccupancyLimit limit = OccupancyLimit::Warps;
  /// The nearest size that gives the most warps, if registers and workgroup memory stay as they are.
  std::uint32_t best_threads = 0;
  double best_fraction = 0;
};

LANEWISE_API Occupancy occupancy(const Multiprocessor& multiprocessor, const Demand& demand);

/// What a launch takes from its device.
struct Resources {
  std::uint32_t threads = 0;
  std::uint64_t workgroup_bytes = 0;
  /// For each thread. These three are absent where the driver does not give them, and `missing` then says why.
  std::optional<std::uint32_t> registers;
  std::optional<std::uint32_t> local_bytes;
  std::optional<Occupancy> occupancy;
  std::string missing;
};

/// Makes the launch's code, and runs nothing.
LANEWISE_API Resources resources(const Kernel& kernel, const Grid& grid, Arguments arguments);

/// Operations a second. A fused multiply-add is two.
LANEWISE_API double peak_rate(std::uint32_t units, std::uint32_t lanes_per_unit, double hertz,
                              double operations_per_cycle = 2);

struct Ceilings {
  double operations_per_second = 0;
  double bytes_per_second = 0;
};

/// For `F32` or `F64`. They are measured at the first call, in about a second, and kept in the cache on disk.
LANEWISE_API Ceilings ceilings_of(const Device& device, Scalar type = Scalar::F32);

struct Roofline {
  Ceilings ceilings;
  /// Operations for each byte, and the intensity from which memory is no longer the limit.
  double intensity = 0;
  double ridge = 0;
  /// Operations a second.
  double attainable = 0;
  bool is_memory_bound = false;
};

LANEWISE_API Roofline roofline(const Ceilings& ceilings, double intensity);
/// The least time that the ceilings allow.
LANEWISE_API Seconds estimated_time(const Ceilings& ceilings, double operations, double bytes);

// ---- Profiling.

/// A request is one access by a subgroup of 32.
struct Counts {
  /// By threads. A fused multiply-add is two operations, and a math function one. Halves count with f32.
  std::uint64_t f32_operations = 0;
  std::uint64_t f64_operations = 0;
  std::uint64_t integer_operations = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;
  Divergence divergence;

  std::uint64_t buffer_requests = 0;
  /// The 32-byte pieces of memory that those touch, and the fewest that would hold their bytes.
  std::uint64_t sectors = 0;
  std::uint64_t least_sectors = 0;
  /// Requests that touch at least twice as many as they need.
  std::uint64_t uncoalesced = 0;

  std::uint64_t workgroup_requests = 0;
  /// The further passes that those take, with 32 banks of 4 bytes.
  std::uint64_t bank_conflicts = 0;

  /// Requests of both kinds that a CPU's vector unit must serve lane by lane.
  std::uint64_t gathers = 0;
};

struct LineCounts {
  SourceLocation location;
  std::string text;
  Counts counts;
};

struct KernelCounts {
  /// Fewer than the launch has if it is long. The counts are then scaled up.
  std::uint64_t counted_groups = 0;
  Counts total;
  std::vector<LineCounts> lines;
  /// What must come from memory and go to it even with a perfect cache. The roofline rests on it.
  std::uint64_t memory_bytes = 0;
  Roofline roofline;
  /// The time that the roofline allows, over the time taken.
  double efficiency = 0;
};

struct Profile {
  std::string entry;
  Source source;
  DeviceInfo device;
  Dim3 grid;
  Dim3 block;

  /// The median on the device's clock.
  double seconds = 0;
  double min_seconds = 0;
  double max_seconds = 0;
  std::uint32_t launches = 0;

  /// Absent where the CPU cannot run the launch, and `missing` then says why.
  std::optional<KernelCounts> counts;
  std::string missing;
  Resources resources;
  /// What to try, the most promising first.
  std::vector<std::string> verdict;
};

struct ProfileOptions {
  /// How many to time; by default as many as fit in a quarter of a second.
  std::optional<std::uint32_t> launches;
  /// Counting stops at the end of the first workgroup past this.
  Seconds counting_time{2};
};

/// Every launch starts from the same data, and the buffers end as one launch leaves them.
LANEWISE_API Profile profile(const Kernel& kernel, const Grid& grid, Arguments arguments,
                             const ProfileOptions& options = {});

// ---- The trace. There is one for the process. `LANEWISE_TRACE=FILE` starts it, and saves it at exit.

enum class EventKind : std::uint32_t { Create, Read, Write, Free, Compile, Launch, Copy, Fill };

struct TraceEvent {
  EventKind kind = EventKind::Create;
  /// A kernel, a buffer's label, or a copy's direction.
  std::string name;
  /// As `Device::id()`; empty for a compile, which names a file and then, for each variant, a kernel.
  std::string device;
  /// `AnyBuffer::id()`, for the first four kinds. Those mark a submission, and take no time.
  std::uint64_t buffer = 0;
  std::uint64_t bytes = 0;
  /// In seconds. Starts count from when the library was loaded.
  double start = 0;
  double duration = 0;
  std::uint64_t thread = 0;
};

/// An event must match every part that is given.
struct TraceQuery {
  std::optional<EventKind> kind;
  std::optional<std::uint64_t> buffer;
  std::optional<std::string> device;
};

/// While on, each launch, copy and fill runs alone, so that the device can time it.
LANEWISE_API void set_tracing(bool on);
LANEWISE_API std::vector<TraceEvent> trace_events(const TraceQuery& query = {});
LANEWISE_API void clear_trace();
/// Writes `to_json(trace_events())`, which Perfetto opens.
LANEWISE_API void save_trace(const std::string& path);

// ---- Renderings.

LANEWISE_API std::string_view to_string(FindingKind kind);
LANEWISE_API std::string_view to_string(Action action);
LANEWISE_API std::string_view to_string(OccupancyLimit limit);
LANEWISE_API std::string_view to_string(EventKind kind);

LANEWISE_API std::string to_string(const Finding& finding);
LANEWISE_API std::string to_string(const CheckReport& report);
LANEWISE_API std::string to_json(const CheckReport& report);

LANEWISE_API std::string to_string(const Profile& profile);
LANEWISE_API std::string to_json(const Profile& profile);
/// One page with no scripts, which loads nothing.
LANEWISE_API std::string to_html(const Profile& profile);

/// In the Trace Event Format.
LANEWISE_API std::string to_json(const std::vector<TraceEvent>& events);

}  // namespace lanewise::analysis
