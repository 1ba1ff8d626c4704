#include <bit>
#include <cmath>
#include <limits>

#include "primitives/common/functions.hpp"
#include "primitives/common/host_items.hpp"
#include "primitives/common/per_device.hpp"
#include "primitives/common/tiles.hpp"
#include "primitives/histogram/edges.hpp"

namespace lanewise {
namespace {

using namespace primitives;

constexpr std::size_t kMaxBins = std::size_t{1} << 31;
/// Enough to fill any GPU, and few enough that merging their counters costs little.
constexpr std::uint64_t kWantedGroups = 2048;

struct Histogram {
  AnyBuffer in;
  Scalar type;
  AnyBuffer counts;
  ItemCount count;
  std::optional<AnyBuffer> edges;
  Edges estimate;
};

/// The device's latest bins, since a program mostly asks for the same again and an upload takes longer than counting.
struct LatestBins {
  std::mutex mutex;
  std::tuple<Scalar, long double, long double, std::size_t> request;
  std::optional<AnyBuffer> edges;
  Edges estimate;
};

void cut_into_bins(const Call& call, Histogram& job, const std::pair<Number, Number>& range) {
  constexpr std::size_t kMostKeptBins = 1 << 16;
  const long double low = real_of(range.first);
  const long double high = real_of(range.second);
  if (!std::isfinite(low) || !std::isfinite(high) || low >= high) {
    call.refuse(ErrorKind::Argument, "'range' is from {} to {}, but must be finite and rise", to_string(range.first),
                to_string(range.second));
  }
  const std::tuple request(job.type, low, high, job.counts.size());
  auto& latest = state_of<LatestBins>(call.device());
  const std::lock_guard lock(latest.mutex);
  if (!latest.edges || latest.request != request) {
    Edges made = even_edges(job.type, low, high, job.counts.size());
    latest.edges = call.device().upload(Element::of(job.type), std::exchange(made.lowest, {})).read_only();
    latest.estimate = std::move(made);
    latest.request = request;
  }
  job.edges = latest.edges;
  job.estimate = latest.estimate;
  if (job.counts.size() > kMostKeptBins) latest.edges.reset();
}

void run_on_host(Call& call, const Histogram& job) {
  call.on_host([job] {
    const cpu::Items edges = job.edges ? host_items(*job.edges, job.edges->size()) : cpu::Items{job.type};
    cpu::histogram(host_items(job.in, job.count.now()),
                   {edges, &job.estimate.highest, job.estimate.scale, job.estimate.offset},
                   host_words(job.counts, job.counts.size()));
  });
}

float saturated(double value) { return static_cast<float>(std::min<double>(value, std::numeric_limits<float>::max())); }

void run_kernel(Call& call, const Histogram& job) {
  const std::size_t bins = job.edges.value_or(job.counts).size();
  const std::size_t room = std::min<std::size_t>(call.device().info().limits.max_workgroup_bytes - 256, 47 << 10) / 4;
  const std::size_t shared_bins = bins > room ? 0 : bins <= 2048 ? 2048 : room;

  TiledKernel tiled(call, "histogram/histogram.cu", tuning_of(call.device()).histogram, job.count, {job.in});
  tiled.spec.type("Item", job.type).define("HAS_EDGES", job.edges.has_value()).define("OPERATOR", 0);
  tiled.spec.define("SHARED_BINS", shared_bins).define("COUNT_WORDS", job.counts.element().size / 4);
  const Kernel kernel = call.kernel(tiled.spec);
  const std::uint64_t tiles_each =
      std::max({tiled.tiles() / kWantedGroups, 2 * std::min(bins, shared_bins) / tiled.tile_size(), 1UL});
  call.clear(job.counts);
  call.run(kernel, tiled.grid((tiled.tiles() + tiles_each - 1) / tiles_each), untyped(job.in), untyped(job.counts),
           job.count.most(), job.count.argument(), untyped(job.edges), bins,
           value_argument(job.estimate.highest, job.type), saturated(job.estimate.scale),
           saturated(job.estimate.offset), tiles_each);
}

}  // namespace

void histogram(const Input& in, const Output& counts, const HistogramOptions& options) {
  Call call("histogram", options.on, {{in, "in"}, {counts, "counts"}, {options.count, "count"}});
  const Scalar given = require_type(call, {in, "in"}, Types::Numbers);
  const Scalar type = given == Scalar::Bool ? Scalar::U8 : given;
  require_index_type(call, {counts, "counts"}, in.size());
  require_apart(call, {{in, "in"}, {options.count, "count"}}, {{counts, "counts"}});
  if (counts.size() == 0 || counts.size() > kMaxBins) {
    call.refuse(ErrorKind::Argument, "'counts' has {} bins, but must have from 1 to {}", counts.size(), kMaxBins);
  }
  if (is_float(type) && !options.range) call.refuse(ErrorKind::Argument, "floats need a 'range' to cut into bins");

  Histogram job{call.input({in, "in"}), type, call.output({counts, "counts"}, counts.size()),
                ItemCount(call, in.size(), options.count)};
  if (options.range) cut_into_bins(call, job, *options.range);
  if (job.edges && job.edges->empty()) {
    call.clear(job.counts);
  } else if (call.on_cpu()) {
    run_on_host(call, job);
  } else {
    run_kernel(call, job);
  }
  call.finish();
}

}  // namespace lanewise
