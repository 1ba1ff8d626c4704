#include "analysis/check/checker.hpp"

#include <algorithm>

namespace lanewise::analysis {
namespace {

constexpr std::uint16_t kAllVariables = UINT16_MAX;

/// Neither is a plain write.
bool can_race(const Probe& a, const Probe& b) {
  if (a.tally != Tally::None && b.tally != Tally::None) return a.tally != b.tally;
  return a.is_atomic() != b.is_atomic() && (a.writes() || b.writes());
}

/// What it takes to order two threads: a subgroup barrier, a barrier or a fence.
int distance(const Stamp& a, const Stamp& b) {
  return a.group != b.group ? 2 : a.thread / kProbeLanes != b.thread / kProbeLanes ? 1 : 0;
}

}  // namespace

Checker::Checker(const Replay& replay, const CheckPlan& plan, BufferShadow& buffers, Arena& arena)
    : Runner(replay),
      plan_(plan),
      probes_(replay.probes()),
      order_(replay.shape.block.volume(), plan.has_fences, plan.has_meetings),
      own_places_(probes_),
      arena_(arena),
      buffers_(buffers, arena),
      workgroup_lines_(plan.workgroup_granules / Line::kGranules),
      is_written_(plan.workgroup_granules) {
  arrivals_.lanes.resize(group_count(replay.shape.block.volume(), kProbeLanes));
}

void Checker::check_group(std::uint64_t group) {
  order_.start_group(static_cast<std::uint32_t>(group));
  ++epoch_;
  variables_ = plan_.variables;
  std::ranges::fill(is_written_, 0);
  is_split_ = is_broken_ = false;
  run_group(group);
  pass_barrier();
}

const std::byte* Checker::read(const std::byte* first, const std::byte* end, bool must_finish, bool group_ends) {
  while (first != end) {
    if (!must_finish) earlier_arrivals_ = arrivals_;
    const Interval interval = scan(first, end);
    if (!interval.is_complete && !must_finish) {
      arrivals_ = earlier_arrivals_;
      break;
    }

    const bool ends = interval.is_complete || group_ends;
    const bool is_whole = ends && !is_split_ && plan_.has_plain_barriers;
    std::uint16_t contested = is_whole ? interval.usage.contested() : kAllVariables;
    if (is_whole && contested != 0 && own_places_.rule_out_races(interval.events)) contested = 0;
    std::uint16_t unwritten = 0;
    for (const CheckPlan::Variable& variable : variables_) unwritten |= variable.unwritten != 0 ? variable.bit : 0;
    const std::uint16_t used = interval.usage.read | interval.usage.written | interval.usage.atomic;
    if ((contested | interval.usage.has_more | (unwritten & used)) != 0) check_events(interval.events, contested);
    is_split_ = !ends;
    if (interval.is_complete) pass_barrier();
    first = interval.end;
  }
  buffers_.release();
  return first;
}

/// An interval ends when a thread that has come to a barrier does something more.
Checker::Interval Checker::scan(const std::byte* first, const std::byte* end) {
  const CheckPlan::Watch* watches = plan_.watches.data();
  std::uint32_t* const arrived = arrivals_.lanes.data();
  Usage usage;
  noted_.resize(std::max<std::size_t>(noted_.size(), (end - first) / sizeof(ProbeEvent)));
  const std::byte** noted = noted_.data();
  while (first != end) {
    const Event event(first);
    if ((arrived[event->first_thread / kProbeLanes] & event->lanes) != 0)
      return {first, {noted_.data(), noted}, usage, true};
    *noted = std::exchange(first, event.end());
    const CheckPlan::Watch& watch = watches[event->probe];
    usage.add(watch.usage);
    if (event->lanes == 0) continue;
    if (watch.kind != ProbeKind::Barrier) {
      ++noted;
      continue;
    }
    arrived[event->first_thread / kProbeLanes] |= event->lanes;
    if (arrivals_.first.probe == event->probe + 1) continue;
    Stamp& stamp = arrivals_.first.probe == 0 ? arrivals_.first : arrivals_.stray;
    if (stamp.probe == 0) stamp = first_stamp(event);
  }
  return {end, {noted_.data(), noted}, usage};
}

void Checker::pass_barrier() {
  if (arrivals_.first.probe == 0) return;
  if (arrivals_.stray.probe != 0 && !std::exchange(is_broken_, true)) {
    note({FindingKind::UnevenBarrier, arrivals_.first, arrivals_.stray});
  }
  const std::uint8_t scope = probe_of(arrivals_.first).scope;
  arrivals_.first = arrivals_.stray = {};
  std::ranges::fill(arrivals_.lanes, 0);
  order_.pass_barrier(scope);
  if ((scope >> static_cast<int>(Space::Workgroup) & 1) != 0) ++epoch_;
}

void Checker::check_events(std::span<const std::byte* const> events, std::uint16_t contested) {
  for (const std::byte* bytes : events) {
    const Event event(bytes);
    const Probe& probe = probes_[event->probe];
    if (probe.is_access()) {
      if (is_broken_) continue;
      if (plan_.has_fences && probe.is_atomic()) signal(event);
      if (probe.space == Space::Buffer) {
        if (plan_.watches[event->probe].usage.has_more != 0) check_races<std::uint64_t>(event);
        continue;
      }
      const CheckPlan::Variable& variable = variables_[probe.variable];
      if (variable.unwritten != 0) check_written(event);
      if ((variable.bit & contested) != 0) check_races<std::uint32_t>(event);
    } else if (probe.kind == ProbeKind::Meet) {
      order_.meet(event);
    } else if (probe.kind == ProbeKind::Fence) {
      order_.fence(event, probe.scope != 0);
    } else if (probe.kind == ProbeKind::Fault) {
      note({FindingKind::Fault, {}, first_stamp(event)});
    } else if (probe.kind == ProbeKind::ReadOutOfRange || probe.kind == ProbeKind::WriteOutOfRange) {
      note({FindingKind::OutOfRange, {}, first_stamp(event), event.offset(probe, std::countr_zero(event->lanes))});
    }
  }
}

/// Whether 16 lanes, all on, take the granules of one line in order.
template <typename Offset>
[[gnu::always_inline]] inline bool Checker::is_regular(const Event& event, std::uint32_t first_lane) const {
  const CheckPlan::Watch& watch = plan_.watches[event->probe];
  const auto first = event.value<Offset>(first_lane);
  if (static_cast<std::uint16_t>(event->lanes >> first_lane) != UINT16_MAX ||
      ((watch.start + first) >> watch.shift) % Line::kGranules != 0) {
    return false;
  }
  const Offset step = Offset{1} << watch.shift;
  Offset differences = 0;
  for (std::uint32_t lane = 0; lane < Line::kGranules; ++lane) {
    differences |= event.value<Offset>(first_lane + lane) ^ (first + lane * step);
  }
  return differences == 0;
}

template <typename Offset>
void Checker::check_races(const Event& event) {
  const Probe& probe = probes_[event->probe];
  const CheckPlan::Watch& watch = plan_.watches[event->probe];
  const std::uint32_t granules = probe.bytes >> watch.shift;
  const auto visit_by = [&](std::uint32_t lane) {
    return Visit{probe, order_.stamp(event->probe, event->first_thread + lane), event.value<Offset>(lane)};
  };
  std::uint32_t left = event->lanes;
  // Fences and subgroup barriers may order some lanes and not their neighbours.
  if (granules == 1 && !plan_.has_fences && !plan_.has_meetings) {
    for (std::uint32_t lane = 0; lane < kProbeLanes; lane += Line::kGranules) {
      if (!is_regular<Offset>(event, lane)) continue;
      const Visit access = visit_by(lane);
      Line& line = line_of(probe.space, (watch.start + access.offset) >> watch.shift);
      if (!line.is_regular()) continue;
      visit(line.first(), access);
      left &= ~(std::uint32_t{UINT16_MAX} << lane);
    }
  }
  for_each_lane(left, [&](std::uint32_t lane) {
    const Visit access = visit_by(lane);
    const std::uint64_t first = (watch.start + access.offset) >> watch.shift;
    for (std::uint64_t granule = first; granule != first + granules; ++granule) {
      visit(line_of(probe.space, granule).at(granule % Line::kGranules, arena_), access);
    }
  });
}

[[gnu::always_inline]] inline Line& Checker::line_of(Space space, std::uint64_t granule) {
  const std::uint64_t line = granule / Line::kGranules;
  if (space == Space::Buffer) return buffers_[line];
  auto& [kept, epoch] = workgroup_lines_[line];
  if (std::exchange(epoch, epoch_) != epoch_) kept.forget();
  return kept;
}

[[gnu::always_inline]] inline void Checker::visit(Cell& cell, const Visit& access) {
  const bool is_write = access.probe.kind == ProbeKind::Write || access.probe.kind == ProbeKind::Update;
  const auto compare = [&](const Stamp& earlier) {
    if (order_.precedes(earlier, access.stamp.thread, access.probe.space)) return;
    note({FindingKind::Race, earlier, access.stamp, access.offset});
  };
  if (cell.write.probe != 0) compare(cell.write);
  for (const Stamp& other : cell.others) {
    if (other.probe != 0 && (is_write || can_race(probe_of(other), access.probe))) compare(other);
  }
  if (is_write) {
    cell = {access.stamp};
  } else {
    remember(cell, access);
  }
}

[[gnu::always_inline]] inline void Checker::remember(Cell& cell, const Visit& access) const {
  // Whoever takes a ticket has seen the atomics before it: the last one may reset the counter.
  if (access.probe.kind == ProbeKind::AtomicExchange) {
    for (Stamp& other : cell.others) {
      if (other.probe != 0 && probe_of(other).is_atomic()) other = {};
    }
  }
  const auto is_replaced = [&](const Stamp& old) {
    return old.probe == 0 ||
           (probe_of(old).kind == access.probe.kind && order_.precedes(old, access.stamp.thread, access.probe.space));
  };
  auto& [near, far] = cell.others;
  if (is_replaced(near)) {
    near = access.stamp;
  } else if (is_replaced(far) || distance(near, access.stamp) >= distance(near, far)) {
    far = access.stamp;
  }
}

/// A read counts as uninitialized by its first bytes, since the last may be a struct's padding.
void Checker::check_written(const Event& event) {
  const Probe& probe = probes_[event->probe];
  const CheckPlan::Watch& watch = plan_.watches[event->probe];
  const std::uint32_t granules = probe.writes() ? probe.bytes >> watch.shift : 0;
  const bool reads = probe.reads();
  std::uint32_t newly_written = 0;
  std::uint32_t left = event->lanes;
  for (std::uint32_t lane = 0; lane < kProbeLanes && !reads && granules == 1; lane += Line::kGranules) {
    if (!is_regular<std::uint32_t>(event, lane)) continue;
    std::uint8_t* line = &is_written_[(watch.start + event.value<std::uint32_t>(lane)) >> watch.shift];
    newly_written += std::count(line, line + Line::kGranules, 0);
    std::fill_n(line, Line::kGranules, 1);
    left &= ~(std::uint32_t{UINT16_MAX} << lane);
  }
  for_each_lane(left, [&, start = watch.start, shift = watch.shift, all = is_written_.data()](std::uint32_t lane) {
    const auto offset = event.value<std::uint32_t>(lane);
    std::uint8_t* is_written = all + ((start + offset) >> shift);
    if (reads && *is_written == 0) {
      note({FindingKind::Uninitialized, {}, order_.stamp(event->probe, event->first_thread + lane), offset});
    }
    for (std::uint32_t granule = 0; granule < granules; ++granule)
      newly_written += 1 - std::exchange(is_written[granule], 1);
  });
  variables_[probe.variable].unwritten -= newly_written;
}

void Checker::signal(const Event& event) {
  const Probe& probe = probes_[event->probe];
  const CheckPlan::Watch& watch = plan_.watches[event->probe];
  for_each_lane(event->lanes, [&](std::uint32_t lane) {
    order_.signal(probe, (watch.start + event.offset(probe, lane)) >> watch.shift, event->first_thread + lane);
  });
}

Stamp Checker::first_stamp(const Event& event) const {
  return order_.stamp(event->probe, event->first_thread + std::countr_zero(event->lanes));
}

[[gnu::noinline]] void Checker::note(const Sighting& sighting) {
  sightings.try_emplace({sighting.kind, +sighting.earlier.probe, +sighting.later.probe}, sighting);
}

}  // namespace lanewise::analysis
