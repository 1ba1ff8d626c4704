#include "analysis/check/own_places.hpp"

#include <algorithm>

namespace lanewise::analysis {

/// Lanes that are off between the first and the last are taken to be on.
std::optional<OwnPlaces::Row> OwnPlaces::row_of(const Event& event, const Probe& probe) {
  const std::uint32_t first_lane = std::countr_zero(event->lanes);
  const std::uint32_t end_lane = std::bit_width(event->lanes);
  const auto first = event.value<std::uint32_t>(first_lane);
  std::uint32_t end = first;
  std::uint32_t differences = 0;
  for (std::uint32_t lane = first_lane; lane < end_lane; ++lane, end += probe.bytes) {
    differences |= event.value<std::uint32_t>(lane) ^ end;
  }
  if (differences != 0) return std::nullopt;
  return Row{probe.variable, first - (event->first_thread + first_lane) * probe.bytes, probe.bytes, first, end};
}

bool OwnPlaces::rule_out_races(std::span<const std::byte* const> events) {
  writes_.clear();
  reads_.clear();
  const auto written = [this](const Row& row) { return std::ranges::find(writes_, row.variable, &Row::variable); };
  for (const std::byte* bytes : events) {
    const Event event(bytes);
    const Probe& probe = probes_[event->probe];
    if (!probe.is_access() || probe.space != Space::Workgroup) continue;
    const std::optional<Row> row = row_of(event, probe);
    if (!row) return false;
    if (!probe.writes()) {
      reads_.push_back(*row);
    } else if (const auto all = written(*row); all == writes_.end()) {
      writes_.push_back(*row);
    } else if (all->is_like(*row)) {
      all->first = std::min(all->first, row->first);
      all->end = std::max(all->end, row->end);
    } else {
      return false;
    }
  }
  return std::ranges::all_of(reads_, [&](const Row& read) {
    const auto all = written(read);
    return all == writes_.end() || all->is_like(read) || read.end <= all->first || all->end <= read.first;
  });
}

}  // namespace lanewise::analysis
