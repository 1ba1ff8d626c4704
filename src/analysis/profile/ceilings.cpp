#include <algorithm>
#include <cmath>
#include <cstring>

#include "analysis/files.hpp"
#include "analysis/replay.hpp"
#include "core/diagnostics.hpp"
#include "core/digest.hpp"
#include "lanewise/analysis.hpp"
#include "runtime/access.hpp"
#include "runtime/compile/cache.hpp"

namespace lanewise::analysis {
namespace {

constexpr std::string_view kFile = "profile/ceilings.cu";
constexpr std::uint32_t kBlock = 256;
constexpr int kChains = 6;
constexpr double kPatienceSeconds = 0.25;

Kernel compile(const Device& device, const std::string& entry) {
  return device.compile(cuda(std::string(analysis_file(kFile)), "ceilings.cu"),
                        {.entry = entry, .defines = {fmt::format("CHAINS={}", kChains)}});
}

/// The least of several, since whatever else the machine does can only add to it.
double best_time(const Kernel& kernel, std::uint64_t count, Arguments arguments, int launches) {
  detail::BoundLaunch bound = start_launch(kernel, groups(count).block(kBlock), arguments);
  double best = HUGE_VAL;
  for (double spent = 0; launches-- > 0 && spent < kPatienceSeconds;) {
    const double seconds = detail::Access::state(kernel.device()).queue.time(bound.launch, {});
    // The first launch may be slow only because it is the first.
    if (best != HUGE_VAL) spent += seconds;
    best = std::min(best, seconds);
  }
  return best;
}

double measure_operations(const Device& device, Scalar type) {
  // Lavapipe leaves a loop after 65,535 trips, so the grid grows and not this.
  constexpr int kRounds = 4096;
  constexpr double kLongEnough = 0.004;
  const Kernel kernel = compile(device, type == Scalar::F64 ? "multiply_add<double>" : "multiply_add<float>");
  const auto arguments = detail::pack(device.zeros(Element::of(type), 1), 0.5, kRounds);
  std::uint64_t count = 4 * std::max(device.info().compute_units, 1U);
  while (best_time(kernel, count, arguments, 2) < kLongEnough) count *= 2;
  return 2.0 * kChains * kRounds * kBlock * static_cast<double>(count) / best_time(kernel, count, arguments, 20);
}

double measure_bandwidth(const Device& device) {
  const DeviceInfo& info = device.info();
  // Well past the largest caches. A GPU's threads need wide accesses to keep its memory busy.
  const std::uint64_t bytes = std::bit_floor(
      std::min({std::uint64_t{info.is_gpu ? 1024U : 256U} << 20, info.memory_bytes / 8, info.limits.max_buffer_bytes}));
  const Kernel kernel = compile(device, info.is_gpu ? "negate<float4>" : "negate<float>");
  const std::uint64_t count = bytes / (info.is_gpu ? 16 : 4) / kBlock;
  const double seconds = best_time(kernel, count, detail::pack(device.zeros({}, bytes)), 8);
  return 2 * static_cast<double>(bytes) / seconds;
}

template <typename Measure>
double measured_once(const DeviceInfo& info, std::string_view what, Measure measure) {
  static std::mutex mutex;
  static std::map<std::string, double> known;
  const std::string key = digest(fmt::format("ceiling {}\n{}\n{}\n{}\n{}\n{}", what, device_id(info), info.name,
                                             info.driver, info.compute_units, analysis_file(kFile)));
  const std::lock_guard lock(mutex);
  double& rate = known[key];
  if (rate > 0) return rate;
  if (const auto kept = detail::cache_find(key); kept && kept->size() == sizeof rate) {
    std::memcpy(&rate, kept->data(), sizeof rate);
  } else {
    rate = measure();
    detail::cache_store(key, {reinterpret_cast<const char*>(&rate), sizeof rate});
  }
  return rate;
}

}  // namespace

Ceilings ceilings_of(const Device& device, Scalar type) {
  if (type != Scalar::F32 && type != Scalar::F64) {
    fail(ErrorKind::Argument, "ceilings are measured for f32 and f64, not {}", lanewise::to_string(type));
  }
  return {measured_once(device.info(), lanewise::to_string(type), [&] { return measure_operations(device, type); }),
          measured_once(device.info(), "bytes", [&] { return measure_bandwidth(device); })};
}

}  // namespace lanewise::analysis
