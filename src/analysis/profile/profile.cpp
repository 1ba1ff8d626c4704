#include <algorithm>
#include <chrono>

#include "analysis/profile/counter.hpp"
#include "analysis/profile/fields.hpp"
#include "analysis/profile/resources.hpp"
#include "analysis/profile/verdict.hpp"
#include "runtime/access.hpp"
#include "runtime/memory/transfers.hpp"

namespace lanewise::analysis {
namespace {

using detail::Allocation;
using detail::DeviceState;
using detail::Operation;
using Clock = std::chrono::steady_clock;

/// Keeps what a launch both reads and writes, since its time, and even its success, may depend on that.
class Originals {
 public:
  Originals(DeviceState& device, const Operation& launch) : device_(device) {
    for (const detail::Use& use : launch.uses) {
      const auto reads_it = [&](const detail::Use& other) { return other.read && other.overlaps(use); };
      if (!use.written || std::ranges::none_of(launch.uses, reads_it)) continue;
      const auto& copy = copies_.emplace_back(allocate(device, Allocation::Kind::Temporary, use.size, nullptr));
      Operation save = copy_operation(whole(*copy, false, true), use);
      device.queue.submit(save);
      restores_.push_back(copy_operation(use, whole(*copy, true, false)));
    }
  }

  void restore() {
    for (Operation& operation : restores_) device_.queue.submit(operation);
  }

 private:
  DeviceState& device_;
  std::vector<std::shared_ptr<Allocation>> copies_;
  std::vector<Operation> restores_;
};

bool is_enough(std::size_t launches, Seconds spent, const ProfileOptions& options) {
  if (options.launches) return launches >= *options.launches;
  return launches >= 1000 || (launches >= 5 && spent.count() > 0.25) || spent.count() > 5;
}

void count(DeviceState& device, Operation& launch, const ProfileOptions& options, Profile& result) {
  device.queue.time(launch, [&](DeviceState&, const Operation&) {
    result.grid = LaunchShape(device, launch, true).grid;
    try {
      result.counts = count_launch(Replay(device, launch, Probing::Count), options.counting_time);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Unsupported) throw;
      result.missing = error.what();
    }
    return detail::Inspection{.has_run = true};
  });
}

void time_launches(DeviceState& device, Operation& launch, Originals& originals, const ProfileOptions& options,
                   Profile& result) {
  const auto lost_prints = allocate(device, Allocation::Kind::Temporary, sizeof(abi::PrintHeader), nullptr);
  discard_prints(launch.arguments, launch.variant->layout, lost_prints->address);
  std::vector<double> seconds;
  const Clock::time_point start = Clock::now();
  do {
    originals.restore();
    seconds.push_back(device.queue.time(launch, {}));
  } while (!is_enough(seconds.size(), Clock::now() - start, options));
  std::ranges::sort(seconds);
  result.seconds = (seconds[seconds.size() / 2] + seconds[(seconds.size() - 1) / 2]) / 2;
  result.min_seconds = seconds.front();
  result.max_seconds = seconds.back();
  result.launches = seconds.size();
}

void place_under_roofline(const Device& device, double seconds, KernelCounts& counts) {
  const Counts& total = counts.total;
  const Ceilings ceilings =
      ceilings_of(device, total.f64_operations > total.f32_operations ? Scalar::F64 : Scalar::F32);
  const auto bytes = static_cast<double>(counts.memory_bytes);
  counts.roofline = roofline(ceilings, float_operations(total) / std::max(bytes, 1.0));
  if (seconds > 0) counts.efficiency = estimated_time(ceilings, float_operations(total), bytes).count() / seconds;
}

}  // namespace

Profile profile(const Kernel& kernel, const Grid& grid, Arguments arguments, const ProfileOptions& options) {
  if (options.launches == 0U) fail(ErrorKind::Argument, "a profile needs at least 1 launch");
  const detail::KernelState& state = detail::Access::state(kernel);
  DeviceState& device = state.device();
  detail::BoundLaunch bound = start_launch(kernel, grid, arguments);
  Operation& launch = bound.launch;
  const LaunchShape shape(device, launch, false);
  Profile result{kernel.entry_point(), state.module()->source, device.info, shape.grid, shape.block};
  result.resources = resources_of(kernel.device(), launch);

  if (bound.is_empty) {
    result.missing = "the grid has no workgroups";
  } else {
    Originals originals(device, launch);
    // The first launch touches memory for the first time, reports faults, and is the only one that prints.
    device.queue.time(launch);
    originals.restore();
    count(device, launch, options, result);
    time_launches(device, launch, originals, options, result);
  }
  if (result.counts) place_under_roofline(kernel.device(), result.seconds, *result.counts);
  result.verdict = verdict_on(result);
  return result;
}

}  // namespace lanewise::analysis
