#include "analysis/check/plan.hpp"

#include <algorithm>
#include <map>

#include "analysis/check/shadow.hpp"

namespace lanewise::analysis {
namespace {

/// Addresses end below this bit, and those above keep granules of different sizes apart.
constexpr unsigned kAddressBits = 56;

/// The accesses of one variable, or of buffers that may overlap.
struct Region {
  void add(const Probe& probe) {
    shift = std::min<std::uint32_t>(shift, std::countr_zero(probe.bytes | probe.alignment));
    usage.add(usage_of(probe, 1));
    has_exchanges |= probe.kind == ProbeKind::AtomicExchange;
  }

  static Usage usage_of(const Probe& probe, std::uint16_t bit) {
    Usage usage;
    (probe.is_atomic() ? usage.atomic : probe.writes() ? usage.written : usage.read) = bit;
    if (probe.tally == Tally::Settles) usage.read = bit;
    return usage;
  }

  std::uint32_t shift = 4;
  Usage usage;
  bool has_exchanges = false;
};

template <typename Key>
std::map<std::uint32_t, Region> regions_in(const Replay& replay, Space space, Key key) {
  std::map<std::uint32_t, Region> regions;
  for (const Probe& probe : replay.probes()) {
    if (probe.is_access() && probe.space == space) regions[key(probe)].add(probe);
  }
  return regions;
}

}  // namespace

CheckPlan::CheckPlan(const Replay& replay) {
  for (const Probe& probe : replay.probes()) {
    const bool is_routine = probe.is_access() || probe.kind == ProbeKind::Barrier || probe.kind == ProbeKind::Start;
    watches.push_back({{.has_more = !is_routine}, probe.kind});
    has_fences |= probe.kind == ProbeKind::Fence;
    has_meetings |= probe.kind == ProbeKind::Meet;
    has_plain_barriers &=
        probe.kind != ProbeKind::Barrier || (probe.scope >> static_cast<int>(Space::Workgroup) & 1) != 0;
  }
  has_plain_barriers &= !has_fences;
  is_serial = has_fences;
  place_workgroup_variables(replay);
  place_buffers(replay);
}

void CheckPlan::place_workgroup_variables(const Replay& replay) {
  const auto regions = regions_in(replay, Space::Workgroup, [](const Probe& probe) { return probe.variable; });
  std::map<std::uint32_t, std::uint64_t> firsts;
  for (std::size_t index = 0; const Probe& probe : replay.probes()) {
    Watch& watch = watches[index++];
    if (!probe.is_access() || probe.space != Space::Workgroup) continue;
    const auto bit = static_cast<std::uint16_t>(1U << probe.variable % 16);
    watch.usage = Region::usage_of(probe, bit);
    watch.shift = regions.at(probe.variable).shift;
    const auto [first, is_new] = firsts.try_emplace(probe.variable, workgroup_granules);
    watch.start = first->second << watch.shift;
    if (!is_new) continue;
    const std::uint32_t bytes = probe.variable_bytes != 0 ? probe.variable_bytes : replay.shape.dynamic_shared_bytes;
    const std::uint32_t granules = bytes >> watch.shift;
    variables.resize(std::max<std::size_t>(variables.size(), probe.variable + 1));
    variables[probe.variable] = {bit, probe.is_zeroed ? 0 : granules};
    workgroup_granules += (granules / Line::kGranules + 1) * Line::kGranules;
  }
}

void CheckPlan::place_buffers(const Replay& replay) {
  const auto key = [&](const Probe& probe) { return replay.has_distinct_buffers() ? probe.variable : 0; };
  const auto regions = regions_in(replay, Space::Buffer, key);
  // A pointer that may lead to either of two buffers can meet the accesses of both.
  const bool is_mixed = regions.contains(Probe::kAnyBuffer);
  Region all;
  for (const Probe& probe : replay.probes()) {
    if (probe.is_access() && probe.space == Space::Buffer) all.add(probe);
  }
  for (std::size_t index = 0; const Probe& probe : replay.probes()) {
    Watch& watch = watches[index++];
    if (!probe.is_access() || probe.space != Space::Buffer) continue;
    const Region& region = is_mixed ? all : regions.at(key(probe));
    const bool is_contested = region.usage.contested() != 0;
    watch.usage.has_more = is_contested || (has_fences && probe.is_atomic());
    watch.shift = region.shift;
    watch.start = replay.buffer_of(probe).address + (std::uint64_t{region.shift + 1} << (kAddressBits + region.shift));
    is_serial |= is_contested && region.has_exchanges;
  }
}

}  // namespace lanewise::analysis
