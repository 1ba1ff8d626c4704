#include "analysis/render/words.hpp"

#include <fmt/core.h>

#include "analysis/profile/fields.hpp"
#include "runtime/text.hpp"

namespace lanewise::analysis {
namespace {

using Rows = std::vector<std::pair<std::string, std::string>>;

std::string amount_of(std::uint64_t count, std::string_view unit) { return quantity(static_cast<double>(count), unit); }

std::string operations_text(const Counts& total) {
  std::string text = amount_of(total.f32_operations, "flop") + " of f32, ";
  if (total.f64_operations != 0) text += amount_of(total.f64_operations, "flop") + " of f64, ";
  return text + amount_of(total.integer_operations, "op") + " of integers";
}

void add_counts(const Profile& profile, const KernelCounts& counts, Rows& rows) {
  const Counts& total = counts.total;
  const Roofline& roof = counts.roofline;
  const auto rate = [&](double amount, std::string_view unit) {
    return quantity(profile.seconds > 0 ? amount / profile.seconds : 0, unit);
  };
  if (counts.counted_groups != profile.grid.volume()) {
    rows.emplace_back("Counts", fmt::format("scaled up from {}", detail::counted(counts.counted_groups, "workgroup")));
  }
  rows.emplace_back("Operations", operations_text(total));
  rows.emplace_back("Bytes",
                    fmt::format("{} read, {} written; {} with a perfect cache", amount_of(total.bytes_read, "B"),
                                amount_of(total.bytes_written, "B"), amount_of(counts.memory_bytes, "B")));
  rows.emplace_back("Intensity",
                    fmt::format("{:.3g} flop/B; the ridge is at {:.3g}, so {} is the limit", roof.intensity, roof.ridge,
                                roof.is_memory_bound ? "memory" : "arithmetic"));
  rows.emplace_back(
      "Roofline",
      fmt::format("{} of the limit: {} of {}, {} of {}{}", percent(counts.efficiency),
                  rate(float_operations(total), "flop/s"), quantity(roof.ceilings.operations_per_second, "flop/s"),
                  rate(static_cast<double>(counts.memory_bytes), "B/s"),
                  quantity(roof.ceilings.bytes_per_second, "B/s"),
                  counts.efficiency > 1.05 && roof.is_memory_bound ? " (its data stays in a cache)" : ""));
}

void add_resources(const Resources& resources, Rows& rows) {
  std::string needs = fmt::format("{} bytes of workgroup memory", resources.workgroup_bytes);
  if (resources.registers) needs += fmt::format(", {} registers", *resources.registers);
  if (resources.local_bytes.value_or(0) != 0)
    needs += fmt::format(", {} bytes of local memory", *resources.local_bytes);
  rows.emplace_back("Needs", needs);
  if (!resources.occupancy) {
    rows.emplace_back("Occupancy", "not given: " + resources.missing);
    return;
  }
  const Occupancy& occupancy = *resources.occupancy;
  rows.emplace_back("Occupancy", fmt::format("{} ({} in {}), limited by {}; the best size is {} threads, for {}",
                                             percent(occupancy.fraction), detail::counted(occupancy.warps, "warp"),
                                             detail::counted(occupancy.groups, "workgroup"), to_string(occupancy.limit),
                                             occupancy.best_threads, percent(occupancy.best_fraction)));
}

template <typename Enum, std::size_t kCount>
std::string_view name_of(Enum value, const char* const (&names)[kCount]) {
  return names[static_cast<std::size_t>(value)];
}

}  // namespace

std::string_view to_string(FindingKind kind) {
  return name_of(kind, {"race", "out of range", "uninitialized", "uneven barrier", "fault"});
}

std::string_view to_string(Action action) { return name_of(action, {"read", "write", "atomic", "wait", "fail"}); }

std::string_view to_string(OccupancyLimit limit) {
  return name_of(limit, {"warps", "workgroups", "registers", "workgroup memory"});
}

std::string_view to_string(EventKind kind) {
  return name_of(kind, {"create", "read", "write", "free", "compile", "launch", "copy", "fill"});
}

std::string percent(double fraction) {
  return fraction > 0 && fraction < 0.01 ? "under 1%" : fmt::format("{:.0f}%", 100 * fraction);
}

std::string quantity(double amount, std::string_view unit) {
  static constexpr auto kPrefixes = std::to_array<std::string_view>({"n", "µ", "m", "", "k", "M", "G", "T", "P"});
  std::size_t prefix = 3;
  for (; amount >= 999.5 && prefix + 1 < kPrefixes.size(); ++prefix) amount /= 1000;
  for (; amount > 0 && amount < 0.9995 && prefix > 0; --prefix) amount *= 1000;
  return fmt::format("{:.3g} {}{}", amount, kPrefixes[prefix], unit);
}

std::string headline(const Profile& profile) {
  return fmt::format("{} on {} ({})", profile.entry, device_id(profile.device), profile.device.name);
}

Rows summary(const Profile& profile) {
  Rows rows{
      {"Time", fmt::format("{}, the median of {} from {} to {}", quantity(profile.seconds, "s"),
                           profile.launches == 1 ? "1 launch" : fmt::format("{} launches", profile.launches),
                           quantity(profile.min_seconds, "s"), quantity(profile.max_seconds, "s"))},
      {"Launch",
       fmt::format("{} workgroups of {}", detail::extent_text(profile.grid), detail::extent_text(profile.block))},
  };
  if (profile.counts) {
    add_counts(profile, *profile.counts, rows);
  } else {
    rows.emplace_back("Counts", "none: " + profile.missing);
  }
  add_resources(profile.resources, rows);
  return rows;
}

std::vector<std::string> remarks(const Profile& profile, const Counts& line) {
  std::vector<std::string> found;
  if (line.divergence.divergent != 0) {
    found.push_back(fmt::format("divergent: {} of branches, penalty {:.2f}", percent(line.divergence.rate()),
                                line.divergence.penalty()));
  }
  if (line.uncoalesced != 0) {
    found.push_back(fmt::format("uncoalesced: {} of requests, {:.1f} times the sectors needed",
                                percent(ratio(line.uncoalesced, line.buffer_requests)),
                                ratio(line.sectors, line.least_sectors)));
  }
  if (line.bank_conflicts != 0) {
    found.push_back(
        fmt::format("bank conflicts: {:.2g} for each request", ratio(line.bank_conflicts, line.workgroup_requests)));
  }
  if (line.gathers != 0 && !profile.device.is_gpu) {
    found.push_back(fmt::format("gathers: {} of requests",
                                percent(ratio(line.gathers, line.buffer_requests + line.workgroup_requests))));
  }
  return found;
}

}  // namespace lanewise::analysis
