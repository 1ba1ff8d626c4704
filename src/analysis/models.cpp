#include <algorithm>
#include <cmath>

#include "core/diagnostics.hpp"
#include "lanewise/analysis.hpp"

namespace lanewise::analysis {
namespace {

void require_positive(double value, std::string_view name) {
  if (!(value > 0) || std::isinf(value))
    fail(ErrorKind::Argument, "{} must be above 0 and finite, not {}", name, value);
}

void require_amount(double value, std::string_view name) {
  if (!(value >= 0)) fail(ErrorKind::Argument, "{} must be 0 or more, not {}", name, value);
}

void require_valid(const Ceilings& ceilings) {
  require_positive(ceilings.operations_per_second, "operations_per_second");
  require_positive(ceilings.bytes_per_second, "bytes_per_second");
}

std::uint64_t round_up(std::uint64_t value, std::uint32_t step) { return group_count(value, step) * step; }

/// All but the best size.
Occupancy resident(const Multiprocessor& unit, const Demand& demand) {
  const std::uint64_t warps = group_count(demand.threads, unit.warp_size);
  const std::uint64_t warp_registers = round_up(std::uint64_t{demand.registers} * unit.warp_size, unit.register_step);
  const std::uint64_t bytes = round_up(
      std::min(demand.workgroup_bytes, unit.workgroup_bytes + 1) + unit.reserved_workgroup_bytes, unit.workgroup_step);
  // By `OccupancyLimit`.
  const std::array<std::uint64_t, 4> allowed{
      demand.threads > unit.max_threads_per_group ? 0 : unit.max_warps / warps,
      unit.max_groups,
      warp_registers == 0 ? UINT64_MAX
                          : unit.registers / unit.register_banks / warp_registers * unit.register_banks / warps,
      bytes == 0 ? UINT64_MAX : unit.workgroup_bytes / bytes,
  };
  const auto* const least = std::ranges::min_element(allowed);
  const auto resident_warps = static_cast<std::uint32_t>(*least * warps);
  return {static_cast<std::uint32_t>(*least), resident_warps, static_cast<double>(resident_warps) / unit.max_warps,
          static_cast<OccupancyLimit>(least - allowed.begin())};
}

}  // namespace

std::uint64_t group_count(std::uint64_t items, std::uint32_t group_size) {
  require_positive(group_size, "group_size");
  return items / group_size + (items % group_size != 0 ? 1 : 0);
}

std::array<std::uint64_t, 3> group_counts(std::array<std::uint64_t, 3> items, Dim3 group_size) {
  for (unsigned axis = 0; axis < 3; ++axis) items[axis] = group_count(items[axis], group_size[axis]);
  return items;
}

Divergence divergence(const std::vector<bool>& predicates, std::uint32_t width) {
  require_positive(width, "width");
  Divergence result{.width = width};
  for (auto first = predicates.begin(); first != predicates.end();) {
    const auto end = first + std::min<std::ptrdiff_t>(width, predicates.end() - first);
    ++result.branches;
    if (std::find(first, end, !*first) != end) ++result.divergent;
    first = end;
  }
  return result;
}

Occupancy occupancy(const Multiprocessor& multiprocessor, const Demand& demand) {
  require_positive(demand.threads, "threads");
  require_positive(multiprocessor.warp_size, "warp_size");
  require_positive(multiprocessor.max_warps, "max_warps");
  require_positive(multiprocessor.register_banks, "register_banks");
  require_positive(multiprocessor.register_step, "register_step");
  require_positive(multiprocessor.workgroup_step, "workgroup_step");

  Occupancy result = resident(multiprocessor, demand);
  result.best_threads = demand.threads;
  result.best_fraction = result.fraction;
  const auto distance = [&](std::uint32_t threads) { return std::abs(std::int64_t{threads} - demand.threads); };
  const std::uint32_t most_warps =
      std::min(multiprocessor.max_warps, multiprocessor.max_threads_per_group / multiprocessor.warp_size);
  for (std::uint32_t warps = most_warps; warps != 0; --warps) {
    const std::uint32_t threads = warps * multiprocessor.warp_size;
    const double fraction = resident(multiprocessor, {threads, demand.registers, demand.workgroup_bytes}).fraction;
    if (std::pair(fraction, -distance(threads)) <= std::pair(result.best_fraction, -distance(result.best_threads)))
      continue;
    result.best_threads = threads;
    result.best_fraction = fraction;
  }
  return result;
}

double peak_rate(std::uint32_t units, std::uint32_t lanes_per_unit, double hertz, double operations_per_cycle) {
  require_amount(hertz, "hertz");
  require_amount(operations_per_cycle, "operations_per_cycle");
  return hertz * operations_per_cycle * units * lanes_per_unit;
}

Roofline roofline(const Ceilings& ceilings, double intensity) {
  require_valid(ceilings);
  require_amount(intensity, "intensity");
  const double ridge = ceilings.operations_per_second / ceilings.bytes_per_second;
  return {ceilings, intensity, ridge, std::min(intensity * ceilings.bytes_per_second, ceilings.operations_per_second),
          intensity < ridge};
}

Seconds estimated_time(const Ceilings& ceilings, double operations, double bytes) {
  require_valid(ceilings);
  require_amount(operations, "operations");
  require_amount(bytes, "bytes");
  return Seconds(std::max(operations / ceilings.operations_per_second, bytes / ceilings.bytes_per_second));
}

}  // namespace lanewise::analysis
