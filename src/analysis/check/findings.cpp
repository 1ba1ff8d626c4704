#include "analysis/check/findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/source_lines.hpp"

namespace lanewise::analysis {
namespace {

Action action_of(const Probe& probe) {
  if (probe.is_atomic()) return Action::Atomic;
  if (probe.kind == ProbeKind::Barrier) return Action::Wait;
  if (probe.kind == ProbeKind::Fault) return Action::Fail;
  return probe.kind == ProbeKind::Read || probe.kind == ProbeKind::ReadOutOfRange ? Action::Read : Action::Write;
}

/// The same whichever side came first.
auto place_of(const Finding& finding) {
  const auto line = [](const Side& side) { return std::tuple(side.location.file, side.location.line); };
  const auto first = line(finding.sides.front());
  const auto last = line(finding.sides.back());
  return std::tuple(std::min(first, last), std::max(first, last), finding.kind, finding.variable, finding.entry);
}

class Describer {
 public:
  explicit Describer(const Replay& replay) : replay_(replay), lines_(replay.source()) {}

  Finding describe(const Sighting& sighting) {
    const Probe& probe = probe_of(sighting.later);
    const FaultSite& site = replay_.site(probe);
    Finding finding{.kind = sighting.kind, .entry = replay_.entry()};
    if (sighting.earlier.probe != 0) finding.sides.push_back(side_of(sighting.earlier));
    finding.sides.push_back(side_of(sighting.later));
    if (sighting.kind == FindingKind::Uninitialized && !probe.is_atomic()) finding.sides[0].action = Action::Read;

    if (sighting.kind == FindingKind::UnevenBarrier) {
      finding.message = "threads of one workgroup wait at different barriers";
    } else if (sighting.kind == FindingKind::Fault) {
      if (site.kind <= FaultKind::OutOfRangeOrMisaligned) finding.kind = FindingKind::OutOfRange;
      finding.message = fault_text(site);
    } else {
      const bool is_dynamic = probe.space == Space::Workgroup && probe.variable_bytes == 0;
      finding.variable = is_dynamic ? "dynamic shared memory" : site.detail;
      finding.index = index_of(probe, sighting.offset);
      finding.message = access_text(finding, probe, site);
    }
    return finding;
  }

 private:
  const Probe& probe_of(const Stamp& stamp) const { return replay_.probes()[stamp.probe - 1]; }

  Side side_of(const Stamp& stamp) {
    const Probe& probe = probe_of(stamp);
    const SourceLocation& location = replay_.site(probe).location;
    return {action_of(probe), location, lines_.at(location), id_in(replay_.shape.grid, stamp.group),
            id_in(replay_.shape.block, stamp.thread)};
  }

  std::optional<std::int64_t> index_of(const Probe& probe, std::uint64_t offset) const {
    if (probe.space == Space::Buffer && probe.variable == Probe::kAnyBuffer) return std::nullopt;
    const std::int64_t wide =
        probe.space == Space::Buffer ? static_cast<std::int64_t>(offset) : static_cast<std::int32_t>(offset);
    const std::int64_t index = wide / probe.element_bytes;
    // An index that has gone below zero reaches us as a large unsigned one.
    const bool has_wrapped = !probe.is_access() && index > INT32_MAX && index <= UINT32_MAX;
    return has_wrapped ? static_cast<std::int32_t>(index) : index;
  }

  std::string access_text(const Finding& finding, const Probe& probe, const FaultSite& site) const {
    std::string place = finding.variable.empty() ? "memory" : finding.variable;
    if (finding.index) place += fmt::format("[{}]", *finding.index);
    if (finding.sides.front().action == Action::Atomic && finding.sides.back().action == Action::Atomic) {
      return fmt::format("race on {}, which is set or read while others add to it", place);
    }
    if (finding.kind == FindingKind::Race) return "data race on " + place;
    if (finding.kind == FindingKind::Uninitialized) return place + " is read while uninitialized";

    std::uint64_t bytes = probe.variable_bytes != 0 ? probe.variable_bytes : replay_.shape.dynamic_shared_bytes;
    if (probe.space == Space::Buffer) bytes = replay_.buffer_of(probe).size;
    const bool has_length = probe.space != Space::Other && finding.index;
    return fmt::format("{} is {}out of range{}", place,
                       site.kind == FaultKind::OutOfRangeOrMisaligned ? "misaligned or " : "",
                       has_length ? fmt::format(" (its length is {})", bytes / probe.element_bytes) : "");
  }

  static std::string fault_text(const FaultSite& site) {
    const char* what = site.kind == FaultKind::DivisionByZero ? "integer division by zero"
                       : site.kind == FaultKind::Assertion    ? "assertion failed"
                       : site.kind == FaultKind::Trap         ? "trap or unreachable code"
                                                              : "access out of range";
    return site.detail.empty() ? what : fmt::format("{}: {}", what, site.detail);
  }

  const Replay& replay_;
  SourceLines lines_;
};

}  // namespace

CheckReport describe(const Replay& replay, std::vector<Sighting> sightings) {
  // A read that races with the write that it needs is one mistake, not two.
  std::set<std::uint32_t> racing;
  for (const Sighting& sighting : sightings) {
    if (sighting.kind == FindingKind::Race) racing.insert(sighting.earlier.probe);
  }
  std::erase_if(sightings, [&](const Sighting& sighting) {
    return sighting.kind == FindingKind::Uninitialized && racing.contains(sighting.later.probe);
  });
  std::ranges::sort(sightings, {}, [](const Sighting& sighting) {
    return std::array<std::uint32_t, 4>{sighting.later.group, sighting.later.time, sighting.later.probe,
                                        sighting.earlier.probe};
  });

  Describer describer(replay);
  std::map<decltype(place_of(std::declval<Finding>())), Finding> places;
  for (const Sighting& sighting : sightings) {
    const Finding finding = describer.describe(sighting);
    places.try_emplace(place_of(finding), finding);
  }
  CheckReport report;
  for (auto& [place, finding] : places) report.findings.push_back(std::move(finding));
  return report;
}

bool is_same_place(const Finding& a, const Finding& b) { return place_of(a) == place_of(b); }

}  // namespace lanewise::analysis
