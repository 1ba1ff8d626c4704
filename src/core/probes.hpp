// What an instrumented kernel and the analysis agree on. Such a kernel runs on the CPU, in subgroups of 32, and appends
// an event to a log whenever a subgroup passes one of its probes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/abi.hpp"
#include "core/target.hpp"

namespace lanewise {

enum class Probing : std::uint8_t { Check, Count };

/// Like WebAssembly, instrumented code is an architecture of the CPU target, such as "x86-64-v3+check".
Target probed_target(const std::string& cpu_arch, Probing probing);
/// If the target is one of those, gives it its plain architecture back.
std::optional<Probing> take_probing(Target& target);

/// The comments say what each lane's value is.
enum class ProbeKind : std::uint8_t {
  // Accesses, with the offset in the variable. Volatile ones count as atomic.
  Read,
  Write,
  Update,  ///< A read and then a write of the same place.
  AtomicRead,
  AtomicWrite,
  AtomicUpdate,
  AtomicExchange,  ///< An update whose result is used.

  ReadOutOfRange,   ///< The offset.
  WriteOutOfRange,  ///< The offset.
  Fault,
  Barrier,
  Meet,  ///< At a subgroup barrier, with its members.
  Fence,
  Branch,  ///< The condition.
  Work,
  Start,
};

enum class Space : std::uint8_t { Workgroup, Buffer, Other };

/// Atomics on workgroup memory do not race, but a sum that is cleared or read while others add to it lacks a barrier.
enum class Tally : std::uint8_t {
  None,
  Adds,     ///< An addition whose result is not used.
  Settles,  ///< A store, or a load that no loop waits on.
};

struct Probe {
  static constexpr std::uint32_t kAnyBuffer = UINT32_MAX;

  bool is_access() const { return kind <= ProbeKind::AtomicExchange; }
  bool is_atomic() const { return is_access() && kind >= ProbeKind::AtomicRead; }
  bool reads() const { return is_access() && kind != ProbeKind::Write && kind != ProbeKind::AtomicWrite; }
  bool writes() const { return is_access() && kind != ProbeKind::Read && kind != ProbeKind::AtomicRead; }

  ProbeKind kind = ProbeKind::Start;
  Space space = Space::Other;
  Tally tally = Tally::None;
  /// Whether a workgroup variable starts as zeros.
  bool is_zeroed = false;
  /// The spaces that a barrier orders, as bits by `Space`. For a fence, 1 if it reaches other workgroups.
  std::uint8_t scope = 0;
  /// The index in `Binary::sites` of its line and its variable's name.
  std::uint32_t site = 0;

  /// A workgroup variable's number, or the offset of a buffer's slot. With `kAnyBuffer`, offsets are addresses.
  std::uint32_t variable = 0;
  /// Of a workgroup variable; 0 for the dynamic one.
  std::uint32_t variable_bytes = 0;
  std::uint32_t element_bytes = 1;
  std::uint32_t bytes = 0;
  std::uint32_t alignment = 1;

  // For each lane.
  std::uint32_t f32_operations = 0;
  std::uint32_t f64_operations = 0;
  std::uint32_t integer_operations = 0;
};

/// The table of probes follows the shared object in `Binary::code`.
void append_probes(std::string& code, const std::vector<Probe>& probes);
std::vector<Probe> read_probes(const std::string& code);

inline constexpr std::uint32_t kProbeLanes = 32;

/// If the probe has values, one for each of `kProbeLanes` follows: a u64 for an offset in a buffer, and else a u32.
struct ProbeEvent {
  std::uint32_t probe;
  /// With the values.
  std::uint32_t size;
  std::uint32_t first_thread;
  /// A bit for each that takes part; there may be none.
  std::uint32_t lanes;
};

/// So many events may be written between two looks at the log's limit.
inline constexpr std::size_t kUncheckedEvents = 32;
inline constexpr std::size_t kLogSlackBytes = kUncheckedEvents * (sizeof(ProbeEvent) + kProbeLanes * 8);

/// In place of a fault record, the argument block has a u64 that each access adds to a buffer's address. The slots that
/// the runtime fills itself are used as they are.
inline constexpr std::uint32_t kCopyDistanceOffset = offsetof(abi::Header, fault_record);

/// What the kernel's entry gets. It reports no faults, which are events instead.
struct ProbedLaunch {
  abi::CpuLaunch launch;
  std::byte* cursor;
  /// Once the cursor is past this, `flush` is called and must move one of the two. It may be called sooner.
  std::byte* limit;
  void (*flush)(ProbedLaunch* launch) noexcept;
};

}  // namespace lanewise
