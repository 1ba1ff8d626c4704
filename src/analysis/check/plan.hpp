// What can be settled about a check from its probes alone.
#pragma once

#include <cstdint>
#include <vector>

#include "analysis/replay.hpp"

namespace lanewise::analysis {

/// Which workgroup variables some events read, write and use atomically. Many variables share a bit.
struct alignas(8) Usage {
  void add(const Usage& other) {
    *this = std::bit_cast<Usage>(std::bit_cast<std::uint64_t>(*this) | std::bit_cast<std::uint64_t>(other));
  }
  /// Those on which there could be a race.
  std::uint16_t contested() const { return written | (read & atomic); }

  std::uint16_t read = 0;
  std::uint16_t written = 0;
  std::uint16_t atomic = 0;
  /// Whether there are events of other kinds to look at.
  std::uint16_t has_more = 0;
};

struct CheckPlan {
  /// For a probe of an access: its granule is `(start + offset) >> shift`.
  struct Watch {
    Usage usage;
    ProbeKind kind = ProbeKind::Start;
    std::uint32_t shift = 0;
    std::uint64_t start = 0;
  };

  struct Variable {
    std::uint16_t bit = 0;
    /// Granules that start without a value.
    std::uint32_t unwritten = 0;
  };

  explicit CheckPlan(const Replay& replay);

  /// By probe.
  std::vector<Watch> watches;
  std::vector<Variable> variables;
  std::uint64_t workgroup_granules = 0;

  bool has_fences = false;
  bool has_meetings = false;
  /// Whether every barrier, and nothing else, orders workgroup memory among all threads.
  bool has_plain_barriers = true;
  /// Whether workgroups may learn of each other, so that their events must be read in the order of running.
  bool is_serial = false;

 private:
  void place_workgroup_variables(const Replay& replay);
  void place_buffers(const Replay& replay);
};

}  // namespace lanewise::analysis
