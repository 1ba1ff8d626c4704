// Which accesses come before which. Barriers are exact. Fences and atomics pass on one number, the time of the latest
// fence behind them, so a flag may seem to publish more than it does, but never less.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "analysis/replay.hpp"

namespace lanewise::analysis {

/// Who made an access, and when.
struct Stamp {
  std::uint32_t group = 0;
  std::uint32_t time = 0;
  std::uint32_t thread : std::countr_zero(kMaxCheckedThreads) = 0;
  /// One more than the probe's number; 0 for no access.
  std::uint32_t probe : 20 = 0;
};

/// Follows one workgroup after another. With fences, it must see all of them, in the order that they ran.
class Order {
 public:
  Order(std::uint32_t threads, bool has_fences, bool has_meetings);

  void start_group(std::uint32_t group);
  Stamp stamp(std::uint32_t probe, std::uint32_t thread) const { return {group_, now_, thread, probe + 1}; }

  void pass_barrier(std::uint8_t scope);
  void meet(const Event& event);
  void fence(const Event& event, bool reaches_other_groups);
  /// An atomic access of the place with that number.
  void signal(const Probe& probe, std::uint64_t place, std::uint32_t thread);

  /// Whether that access comes before what the thread does now.
  bool precedes(const Stamp& access, std::uint32_t thread, Space space) const {
    if (access.group == group_) {
      if (access.thread == thread || access.time < barrier_times_[static_cast<std::size_t>(space)]) return true;
      const bool have_met = !met_.empty() && access.thread / kProbeLanes == thread / kProbeLanes &&
                            access.time < met_[thread][access.thread % kProbeLanes];
      if (have_met) return true;
    }
    return !clocks_.empty() && is_published(access, clocks_[thread].acquired);
  }

 private:
  using LaneTimes = std::array<std::uint32_t, kProbeLanes>;

  struct Clock {
    void join(const Clock& other);

    /// The latest fence by the thread or by one that it has met, and the latest that an atomic has told it of.
    std::uint32_t fenced = 0;
    std::uint32_t acquired = 0;
  };

  struct Fence {
    std::uint32_t time;
    std::uint32_t first_thread;
    std::uint32_t lanes;
    /// It also covers what its workgroup, and its subgroup, did before these times.
    std::uint32_t barrier_time;
    std::uint32_t meeting_time;
    bool reaches_other_groups;
  };

  void meet(std::uint32_t first_thread, std::uint32_t members);
  bool is_published(const Stamp& access, std::uint32_t acquired) const;

  std::uint32_t group_ = 0;
  /// Rises at every barrier, meeting and fence.
  std::uint32_t now_ = 0;
  std::array<std::uint32_t, 2> barrier_times_{};
  /// By thread: what each lane of its subgroup did before this time is in its past. Empty without subgroup barriers.
  std::vector<LaneTimes> met_;
  /// By thread. Empty without fences.
  std::vector<Clock> clocks_;
  std::unordered_map<std::uint32_t, std::vector<Fence>> fences_by_group_;
  std::unordered_map<std::uint64_t, std::uint32_t> signals_;
};

}  // namespace lanewise::analysis
