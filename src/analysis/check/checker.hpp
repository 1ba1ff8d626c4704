#pragma once

#include <map>
#include <tuple>

#include "analysis/check/own_places.hpp"
#include "analysis/check/plan.hpp"
#include "analysis/check/shadow.hpp"
#include "lanewise/analysis.hpp"

namespace lanewise::analysis {

/// A finding in numbers.
struct Sighting {
  FindingKind kind = FindingKind::Race;
  /// With no probe where there is only one side.
  Stamp earlier;
  Stamp later;
  /// In the variable of the later side.
  std::uint64_t offset = 0;
};

/// Checks workgroups on one thread.
///
/// It reads events an interval at a time, from one barrier to the next. A first pass finds the interval's end and how
/// it uses each workgroup variable. Most intervals only read a variable, or keep each thread to its own
/// place, and then need no look at each lane.
class Checker final : Runner {
 public:
  Checker(const Replay& replay, const CheckPlan& plan, BufferShadow& buffers, Arena& arena);

  void check_group(std::uint64_t group);

  /// The first for each kind and pair of probes.
  std::map<std::tuple<FindingKind, std::uint32_t, std::uint32_t>, Sighting> sightings;

 private:
  /// Who waits at a barrier.
  struct Arrivals {
    Stamp first;
    /// One who waits elsewhere than the first.
    Stamp stray;
    /// By subgroup.
    std::vector<std::uint32_t> lanes;
  };

  struct Interval {
    const std::byte* end = nullptr;
    /// All but barriers, and those in which no lane takes part.
    std::span<const std::byte* const> events;
    Usage usage;
    /// False if the events end first.
    bool is_complete = false;
  };

  /// One event's access by one lane.
  struct Visit {
    const Probe& probe;
    Stamp stamp;
    std::uint64_t offset;
  };

  const std::byte* read(const std::byte* first, const std::byte* end, bool must_finish, bool group_ends) override;
  Interval scan(const std::byte* first, const std::byte* end);
  void check_events(std::span<const std::byte* const> events, std::uint16_t contested);
  void pass_barrier();

  template <typename Offset>
  void check_races(const Event& event);
  template <typename Offset>
  bool is_regular(const Event& event, std::uint32_t first_lane) const;
  Line& line_of(Space space, std::uint64_t granule);
  void visit(Cell& cell, const Visit& access);
  void remember(Cell& cell, const Visit& access) const;
  void check_written(const Event& event);
  void signal(const Event& event);

  const Probe& probe_of(const Stamp& stamp) const { return probes_[stamp.probe - 1]; }
  Stamp first_stamp(const Event& event) const;
  void note(const Sighting& sighting);

  const CheckPlan& plan_;
  const std::vector<Probe>& probes_;
  Order order_;
  OwnPlaces own_places_;
  Arena& arena_;
  BufferShadow::Cursor buffers_;
  /// Each with the epoch of its last use.
  std::vector<std::pair<Line, std::uint64_t>> workgroup_lines_;
  /// Changes when all earlier use of workgroup memory has ceased to matter.
  std::uint64_t epoch_ = 0;

  std::vector<CheckPlan::Variable> variables_;
  /// By granule.
  std::vector<std::uint8_t> is_written_;
  std::vector<const std::byte*> noted_;
  Arrivals arrivals_;
  /// What they were before a scan that may have to be made again.
  Arrivals earlier_arrivals_;
  /// Whether some of the interval's events have been checked already.
  bool is_split_ = false;
  /// After an uneven barrier, nothing is known of the workgroup's order.
  bool is_broken_ = false;
};

}  // namespace lanewise::analysis
