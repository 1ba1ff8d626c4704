// Each piece of advice has a weight: roughly the share of the time that it might win.
#include "analysis/profile/verdict.hpp"

#include <algorithm>

#include "analysis/profile/fields.hpp"
#include "analysis/render/words.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::analysis {
namespace {

constexpr double kWorthSaying = 0.2;
constexpr double kNearTheRoof = 0.7;
constexpr double kShortestUsefulSeconds = 10e-6;
constexpr std::size_t kMostAdvice = 3;

class Adviser {
 public:
  explicit Adviser(const Profile& profile) : profile_(profile) {}

  std::vector<std::string> run() {
    on_size();
    on_resources();
    if (profile_.counts) on_counts(*profile_.counts);
    std::ranges::sort(advice_, std::greater());
    std::vector<std::string> verdict;
    for (Advice& advice : advice_) {
      if (verdict.size() < kMostAdvice) verdict.push_back(std::move(advice.second));
    }
    return verdict;
  }

 private:
  using Advice = std::pair<double, std::string>;

  template <typename... Args>
  void say(double weight, fmt::format_string<Args...> format, Args&&... args) {
    if (weight >= kWorthSaying) advice_.emplace_back(weight, fmt::format(format, std::forward<Args>(args)...));
  }

  void on_size() {
    const std::uint64_t groups = profile_.grid.volume();
    const std::uint32_t units = profile_.device.compute_units;
    if (profile_.seconds < kShortestUsefulSeconds) {
      say(0.45, "The launch is so short that starting it is much of its time. Give it more work, or use a batch.");
    } else if (groups < units) {
      say(1 - ratio(groups, units), "The grid has too few workgroups: {} for {} compute units. Split the work further.",
          groups, units);
    }
  }

  void on_resources() {
    const Resources& resources = profile_.resources;
    if (resources.local_bytes.value_or(0) != 0) {
      say(0.3, "Each thread keeps {} bytes in slow local memory. Index private arrays by constants, or hold less.",
          *resources.local_bytes);
    }
    if (!resources.occupancy) return;
    const Occupancy& occupancy = *resources.occupancy;
    const bool other_size_helps = occupancy.best_fraction > 1.2 * occupancy.fraction;
    say(0.6 - occupancy.fraction, "Occupancy is {}, limited by {}. {}", percent(occupancy.fraction),
        to_string(occupancy.limit),
        other_size_helps ? fmt::format("Try workgroups of {} threads.", occupancy.best_threads) : "Try to use less.");
  }

  /// The line that has most of something.
  template <typename Amount>
  const LineCounts& worst(Amount amount) const {
    return *std::ranges::max_element(profile_.counts->lines, {},
                                     [&](const LineCounts& line) { return amount(line.counts); });
  }

  void on_gpu_accesses(const Counts& total) {
    if (total.uncoalesced != 0) {
      const LineCounts& line =
          worst([](const Counts& c) { return c.uncoalesced == 0 ? 0 : c.sectors - c.least_sectors; });
      say(ratio(line.counts.sectors - line.counts.least_sectors, total.sectors),
          "{} is uncoalesced: it moves {:.1f} times the bytes that it uses. Give neighbouring threads neighbouring "
          "elements.",
          lanewise::to_string(line.location), ratio(line.counts.sectors, line.counts.least_sectors));
    }
    const LineCounts& line = worst([](const Counts& c) { return c.bank_conflicts; });
    say(ratio(line.counts.bank_conflicts, total.bank_conflicts + total.workgroup_requests + total.buffer_requests),
        "{} has bank conflicts: {:.1f} passes for each request. Pad the array's rows by one element.",
        lanewise::to_string(line.location), 1 + ratio(line.counts.bank_conflicts, line.counts.workgroup_requests));
  }

  void on_gathers(const Counts& total) {
    // A gather costs several times what a plain vector access does.
    constexpr std::uint64_t kCost = 8;
    const LineCounts& line = worst([](const Counts& c) { return c.gathers; });
    say(ratio(kCost * line.counts.gathers, kCost * total.gathers + total.buffer_requests + total.workgroup_requests),
        "{} gathers its elements one by one. Give neighbouring threads neighbouring elements.",
        lanewise::to_string(line.location));
  }

  void on_counts(const KernelCounts& counts) {
    const bool is_memory_bound = counts.roofline.is_memory_bound;
    if (counts.efficiency >= kNearTheRoof) {
      say(1, "It is near the limit of {}. To go faster, {}.", is_memory_bound ? "memory" : "arithmetic",
          is_memory_bound ? "move fewer bytes: fuse it with a neighbour, or use narrower types"
                          : "do fewer operations");
    }
    if (counts.lines.empty()) return;
    const Counts& total = counts.total;
    profile_.device.is_gpu ? on_gpu_accesses(total) : on_gathers(total);
    const LineCounts& line = worst([](const Counts& c) { return c.divergence.divergent; });
    say(ratio(line.counts.divergence.divergent,
              total.divergence.branches + total.buffer_requests + total.workgroup_requests),
        "{} diverges in {} of its branches. Let neighbouring threads take the same way.",
        lanewise::to_string(line.location), percent(line.counts.divergence.rate()));

    const std::uint64_t asked = total.bytes_read + total.bytes_written;
    if (asked >= 8 * counts.memory_bytes && asked != 0 && 4 * total.buffer_requests > total.workgroup_requests) {
      say(0.4, "It reads each byte about {:.0f} times. Keep reused data in workgroup memory or in registers.",
          ratio(asked, counts.memory_bytes));
    }
    if (total.workgroup_requests > 4 * total.buffer_requests &&
        32.0 * static_cast<double>(total.workgroup_requests) > float_operations(total) / 2) {
      say(0.3, "It is busy with workgroup memory. Let each thread compute several results from what it loads.");
    }
    if (!advice_.empty()) return;
    say(1, "No line stands out, and it reaches {} of the {} limit. Try more independent work in each thread.",
        percent(counts.efficiency), is_memory_bound ? "memory" : "arithmetic");
  }

  const Profile& profile_;
  std::vector<Advice> advice_;
};

}  // namespace

std::vector<std::string> verdict_on(const Profile& profile) { return Adviser(profile).run(); }

}  // namespace lanewise::analysis
