#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "cli/launch.hpp"
#include "cli/print.hpp"

namespace lanewise::cli {
namespace {

using Clock = std::chrono::steady_clock;

bool is_enough(std::size_t launches, Seconds spent, const Options& options) {
  if (options.repeat) return launches >= *options.repeat;
  return launches >= 1000 || (launches >= 5 && spent.count() > 0.25) || spent.count() > 5;
}

/// Sorted. Every launch starts from the same data, since a kernel's time, and even its success, may depend on it.
std::vector<double> time_launches(const Launch& launch, const Options& options) {
  std::vector<std::pair<AnyBuffer, AnyBuffer>> originals;
  for (const BoundBuffer& bound : launch.buffers) {
    if (!bound.parameter->read || !bound.parameter->written) continue;
    originals.emplace_back(bound.buffer, launch.device.zeros({}, bound.buffer.size_bytes()));
    originals.back().second.copy_from(bound.buffer);
  }
  const auto time_one = [&] { return launch.device.time(launch.kernel, launch.grid, Arguments(launch.arguments)); };

  // The first launch compiles, touches memory for the first time, and is the only one that prints.
  time_one();
  launch.device.wait();
  launch.device.set_print_sink([](std::string_view) {});

  std::vector<double> seconds;
  const Clock::time_point start = Clock::now();
  do {
    for (const auto& [buffer, original] : originals) buffer.copy_from(original);
    seconds.push_back(time_one().count());
  } while (!is_enough(seconds.size(), Clock::now() - start, options));
  launch.device.wait();
  std::ranges::sort(seconds);
  return seconds;
}

}  // namespace

void profile_command(const Options& options) {
  const Launch launch(options);
  const std::vector<double> seconds = time_launches(launch, options);
  const double median = (seconds[seconds.size() / 2] + seconds[(seconds.size() - 1) / 2]) / 2;
  const std::string& entry = launch.kernel.entry_point();
  if (options.json) {
    fmt::print(R"({{"entry": {}, "device": "{}", "seconds": {}, "min_seconds": {}, "max_seconds": {}, "launches": {}}})"
               "\n",
               to_json(entry), launch.device.id(), median, seconds.front(), seconds.back(), seconds.size());
  } else {
    fmt::print("{} on {} ({}): {}, the median of {} launches from {} to {}\n", entry, launch.device.id(),
               launch.device.info().name, seconds_text(median), seconds.size(), seconds_text(seconds.front()),
               seconds_text(seconds.back()));
  }
}

}  // namespace lanewise::cli
