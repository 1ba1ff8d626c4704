// Checking one launch, and all launches of a device.
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <future>

#include "analysis/check/findings.hpp"
#include "runtime/access.hpp"

namespace lanewise::analysis {
namespace {

using detail::DeviceState;
using detail::Inspection;
using detail::Operation;

/// Threads take workgroups in runs of about this many invocations.
constexpr std::uint64_t kRunInvocations = 2048;

CheckReport check_replay(const Replay& replay) {
  const CheckPlan plan(replay);
  BufferShadow buffers;
  const std::uint64_t groups = replay.shape.grid.volume();
  const std::uint64_t cores = Device::open(DeviceKind::Cpu).info().compute_units;
  const std::uint64_t run = std::clamp<std::uint64_t>(
      groups / (16 * cores), 1, std::max<std::uint64_t>(kRunInvocations / replay.shape.block.volume(), 1));
  std::atomic<std::uint64_t> next = 0;
  std::vector<Arena> arenas(cores);
  const auto work = [&](std::size_t worker) {
    Checker checker(replay, plan, buffers, arenas[worker]);
    for (std::uint64_t first = 0; (first = next.fetch_add(run)) < groups;) {
      for (std::uint64_t group = first; group < std::min(first + run, groups); ++group) checker.check_group(group);
    }
    return std::move(checker.sightings);
  };

  // A small launch stays on one thread, which also makes it name the same threads every time.
  const bool is_small = groups <= kRunInvocations / replay.shape.block.volume();
  std::vector<std::future<decltype(Checker::sightings)>> parts;
  parts.push_back(std::async(std::launch::deferred, work, 0));
  while (!plan.is_serial && !is_small && parts.size() < std::min(cores, groups)) {
    parts.push_back(std::async(std::launch::async | std::launch::deferred, work, parts.size()));
  }
  std::vector<Sighting> sightings;
  for (auto& part : parts) {
    for (const auto& [key, sighting] : part.get()) sightings.push_back(sighting);
  }
  return describe(replay, std::move(sightings));
}

/// What the checked launches of each device have shown.
struct Collected {
  std::mutex mutex;
  std::map<std::string, CheckReport> reports;
};

Collected& collected() {
  static Collected* const kCollected = new Collected;
  return *kCollected;
}

void collect(const DeviceState& device, const CheckReport& report) {
  const std::lock_guard lock(collected().mutex);
  std::vector<Finding>& known = collected().reports[device_id(device.info)].findings;
  for (const Finding& finding : report.findings) {
    const auto is_same = [&](const Finding& other) { return is_same_place(finding, other); };
    if (std::ranges::none_of(known, is_same)) known.push_back(finding);
  }
}

Inspection check_every_launch(DeviceState& device, const Operation& launch) {
  std::optional<Replay> replay;
  try {
    replay.emplace(device, launch, Probing::Check);
  } catch (const Error&) {
    return {.failure = std::current_exception()};
  }
  const CheckReport report = check_replay(*replay);
  if (report.findings.empty()) return {replay->is_in_place};
  collect(device, report);
  const Error error(ErrorKind::Fault, to_string(report), report.findings.front().sides.back().location);
  return {replay->is_in_place, std::make_exception_ptr(error)};
}

[[gnu::constructor]] void read_environment() {
  const char* value = std::getenv("LANEWISE_CHECK");
  if (value != nullptr && *value != '\0' && std::string_view(value) != "0")
    detail::first_inspector = check_every_launch;
}

}  // namespace

CheckReport check(const Kernel& kernel, const Grid& grid, Arguments arguments) {
  detail::BoundLaunch bound = start_launch(kernel, grid, arguments);
  CheckReport report;
  if (bound.is_empty) return report;
  try {
    detail::Access::state(kernel).device().queue.time(bound.launch, [&](DeviceState& device, const Operation& launch) {
      const Replay replay(device, launch, Probing::Check);
      report = check_replay(replay);
      return Inspection{replay.is_in_place};
    });
  } catch (const Error& error) {
    // The device has met a fault that is among the findings.
    if (error.kind() != ErrorKind::Fault || report.findings.empty()) throw;
  }
  return report;
}

void check_launches(const Device& device, bool on) {
  detail::Access::state(device).queue.set_inspector(on ? check_every_launch : nullptr);
}

CheckReport take_findings(const Device& device) {
  const std::lock_guard lock(collected().mutex);
  return std::exchange(collected().reports[device.id()], {});
}

}  // namespace lanewise::analysis
