#include "analysis/check/order.hpp"

#include <algorithm>

namespace lanewise::analysis {

Order::Order(std::uint32_t threads, bool has_fences, bool has_meetings) {
  const std::uint32_t lanes = (threads + kProbeLanes - 1) / kProbeLanes * kProbeLanes;
  met_.resize(has_meetings ? lanes : 0);
  clocks_.resize(has_fences ? lanes : 0);
}

void Order::Clock::join(const Clock& other) {
  fenced = std::max(fenced, other.fenced);
  acquired = std::max(acquired, other.acquired);
}

void Order::start_group(std::uint32_t group) {
  group_ = group;
  // Only fences compare the times of different workgroups.
  if (clocks_.empty()) now_ = 0;
  barrier_times_ = {};
  std::ranges::fill(met_, LaneTimes{});
  std::ranges::fill(clocks_, Clock{});
}

void Order::pass_barrier(std::uint8_t scope) {
  ++now_;
  for (std::size_t space = 0; space < barrier_times_.size(); ++space) {
    if ((scope >> space & 1) != 0) barrier_times_[space] = now_;
  }
  Clock all;
  for (const Clock& clock : clocks_) all.join(clock);
  std::ranges::fill(clocks_, all);
}

void Order::meet(const Event& event) {
  ++now_;
  for (std::uint32_t left = event->lanes; left != 0;) {
    const auto lane = static_cast<std::uint32_t>(std::countr_zero(left));
    const auto named = event.value<std::uint32_t>(lane);
    const std::uint32_t members = (named == 0 ? event->lanes : named) | 1U << lane;
    meet(event->first_thread, members);
    left &= ~members;
  }
}

void Order::meet(std::uint32_t first_thread, std::uint32_t members) {
  LaneTimes known{};
  Clock clock;
  for_each_lane(members, [&](std::uint32_t lane) {
    const LaneTimes& own = met_[first_thread + lane];
    for (std::uint32_t other = 0; other < kProbeLanes; ++other) known[other] = std::max(known[other], own[other]);
    if (!clocks_.empty()) clock.join(clocks_[first_thread + lane]);
  });
  for_each_lane(members, [&](std::uint32_t lane) { known[lane] = now_; });
  for_each_lane(members, [&](std::uint32_t lane) {
    met_[first_thread + lane] = known;
    if (!clocks_.empty()) clocks_[first_thread + lane] = clock;
  });
}

void Order::fence(const Event& event, bool reaches_other_groups) {
  ++now_;
  std::uint32_t meeting_time = 0;
  for_each_lane(event->lanes, [&](std::uint32_t lane) {
    const std::uint32_t thread = event->first_thread + lane;
    clocks_[thread].fenced = now_;
    if (!met_.empty()) meeting_time = std::max(meeting_time, met_[thread][lane]);
  });
  fences_by_group_[group_].push_back({now_, event->first_thread, event->lanes,
                                      barrier_times_[static_cast<std::size_t>(Space::Buffer)], meeting_time,
                                      reaches_other_groups});
}

void Order::signal(const Probe& probe, std::uint64_t place, std::uint32_t thread) {
  Clock& clock = clocks_[thread];
  if (const auto found = signals_.find(place); found != signals_.end() && probe.reads()) {
    clock.acquired = std::max(clock.acquired, found->second);
  }
  const std::uint32_t known = std::max(clock.fenced, clock.acquired);
  if (!probe.writes() || known == 0) return;
  std::uint32_t& signalled = signals_[place];
  signalled = std::max(signalled, known);
}

bool Order::is_published(const Stamp& access, std::uint32_t acquired) const {
  const auto found = fences_by_group_.find(access.group);
  if (found == fences_by_group_.end()) return false;
  const std::vector<Fence>& fences = found->second;
  const std::uint32_t time = access.time;
  for (auto fence = std::ranges::upper_bound(fences, time, {}, &Fence::time);
       fence != fences.end() && fence->time <= acquired; ++fence) {
    const std::uint32_t lane = access.thread - fence->first_thread;
    const bool covers = time < fence->barrier_time ||
                        (lane < kProbeLanes && ((fence->lanes >> lane & 1) != 0 || time < fence->meeting_time));
    if (covers && (fence->reaches_other_groups || access.group == group_)) return true;
  }
  return false;
}

}  // namespace lanewise::analysis
