#include "primitives/particles/grid.hpp"

#include <algorithm>
#include <bit>

#include "primitives/common/checks.hpp"
#include "primitives/common/tiles.hpp"

namespace lanewise {
namespace primitives {
namespace {

/// With fewer, the rows of one search could overlap.
constexpr std::uint32_t kFewestBuckets = 1 << 14;
constexpr std::uint32_t kFewestBinBits = 10;
/// A workgroup deals at least so many points, and enough to pay for its visit to each bin's counter.
constexpr std::uint64_t kFewestEach = 4096;
/// A rank within one workgroup has 16 bits.
constexpr std::uint64_t kMostEach = 1 << 16;
constexpr std::uint64_t kArrivalsPerBucket = 2;
/// The parts of the buffer are found by 32-bit counts of words.
constexpr std::uint32_t kMaxPoints = 1 << 30;
constexpr std::uint64_t kSurveysPerMultiprocessor = 4;
/// At least the size of build.cu's `Box`.
constexpr std::uint64_t kBoxWords = 20;
constexpr std::size_t kFirstBadWord = 7;

/// Large bins go to few workgroups at a time, so that their parcels stay in the cache from one reading to the next.
std::uint32_t threads_of(const Call& call, const GridShape& shape) {
  const DeviceInfo& info = call.device().info();
  return info.is_gpu ? std::min(shape.buckets > 1 << 22 ? 1024U : 512U, info.limits.max_threads_per_group) : 128;
}

/// How many fit into workgroup memory, beside what the scan takes.
std::uint64_t counters_of(const Device& device) {
  return device.info().limits.max_workgroup_bytes / sizeof(std::uint32_t) - 256;
}

/// About one for each point. Workgroup memory must hold a counter for each bin, and for each bucket of one.
std::uint32_t buckets_for(const Device& device, std::uint64_t size) {
  const std::uint64_t counters = std::bit_floor(counters_of(device) * 3 / 4);
  return std::clamp<std::uint64_t>(std::bit_ceil(size), kFewestBuckets, counters * counters);
}

/// The names are those of build.cu.
struct SortPlan {
  std::uint32_t bin_bits;
  std::uint32_t bins;
  std::uint64_t each;
  std::uint64_t room;
  /// The workgroups that count and deal, and those that survey.
  std::uint64_t shares;
  std::uint64_t surveys;
};

SortPlan plan_sort(const Device& device, const GridShape& shape) {
  const std::uint32_t bin_bits = std::max<std::uint32_t>(std::bit_width(shape.buckets) / 2, kFewestBinBits);
  const std::uint32_t bins = shape.buckets >> bin_bits;
  const std::uint32_t keys = 1 << bin_bits;
  const std::uint64_t counters = counters_of(device);
  const std::uint64_t each = std::min({std::max(std::uint64_t{bins}, kFewestEach), kMostEach, counters - bins});
  const std::uint64_t shares = std::max<std::uint64_t>(pieces_in(shape.size, each), 1);
  return {bin_bits, bins,
          each,     std::min(kArrivalsPerBucket * keys, counters - keys),
          shares,   std::min(shares, kSurveysPerMultiprocessor * multiprocessors_of(device.info()))};
}

Kernel build_kernel(const Call& call, const GridShape& shape, std::string_view entry, bool has_masses = false) {
  KernelSpec spec = kernel_of(call, "particles/build.cu", shape.type, entry);
  spec.define("THREADS", threads_of(call, shape)).define("DIMENSIONS", shape.dimensions);
  spec.define("RECORDED", spec.entry == "lay_out" && call.is_recorded()).define("HAS_MASSES", has_masses);
  return call.kernel(spec);
}

}  // namespace

GridShape check_positions(const Call& call, Named positions, std::string_view radius_name, double radius,
                          std::size_t dimensions) {
  const Scalar type = require_type(call, positions, Types::Floats);
  if (dimensions != 2 && dimensions != 3) {
    call.refuse(ErrorKind::Argument, "'dimensions' is {}, but must be 2 or 3", dimensions);
  }
  // Its square, and the inverse of that, must be normal numbers.
  const double most = type == Scalar::F32 ? 1e18 : 1e150;
  if (!(radius >= 1 / most && radius <= most)) {
    call.refuse(ErrorKind::Argument, "'{}' is {}, but must be a positive length, from {:g} to {:g}", radius_name,
                radius, 1 / most, most);
  }
  const std::uint32_t size = count_points(call, positions, dimensions);
  if (size > kMaxPoints) call.refuse(ErrorKind::Argument, "there are {} points, and the limit is {}", size, kMaxPoints);
  return {type, size, static_cast<std::uint32_t>(dimensions), radius, buckets_for(call.device(), size)};
}

GridShape shape_of(const NeighbourGrid& grid) {
  return {grid.scalar(), static_cast<std::uint32_t>(grid.size()), static_cast<std::uint32_t>(grid.dimensions()),
          grid.radius(), buckets_for(grid.buffer().device(), grid.size())};
}

void build_grid(Call& call, const GridShape& shape, const AnyBuffer& words, const AnyBuffer& positions,
                const std::optional<AnyBuffer>& masses) {
  const auto run = [&](std::string_view entry, std::uint64_t count, std::uint64_t counters, const auto&... arguments) {
    const Grid grid = groups(count).block(threads_of(call, shape)).shared(counters * sizeof(std::uint32_t));
    call.run(build_kernel(call, shape, entry, masses && entry == "deal"), grid, arguments...);
  };
  const auto [bin_bits, bins, each, room, shares, surveys] = plan_sort(call.device(), shape);

  const AnyBuffer head = words.view(0, GridShape::kHeadWords).as({});
  const AnyBuffer boxes = call.scratch(Scalar::U32, surveys * kBoxWords).as({});
  // Each bin's size, how much of it has been claimed, and its start.
  const AnyBuffer tallies = call.scratch(Scalar::U32, 3 * std::size_t{bins});
  const AnyBuffer sizes = tallies.view(0, bins);
  const AnyBuffer bin_starts = tallies.view(2 * std::size_t{bins});
  const AnyBuffer parcels = call.scratch(Scalar::U32, 2 * shape.point_words()).as({});
  const AnyBuffer spill = call.scratch(Scalar::U32, shape.size);

  run("survey", surveys, 0, positions, boxes, shape.size, pieces_in(shape.size, surveys));
  run("lay_out", 1, 0, boxes, head, tallies, bins, surveys, shape.size, shape.buckets, shape.order_word(),
      shape.points_word(), real_of(shape.type, shape.radius));
  run("count", shares, bins, head, positions, sizes, each, bin_bits);
  run("deal", shares, bins + each, head, positions, untyped(masses), sizes, tallies.view(bins, bins), bin_starts,
      parcels, each, bin_bits);
  run("settle", bins, (1 << bin_bits) + room, head, bin_starts, parcels, spill,
      words.view(GridShape::kHeadWords, shape.buckets + 1), words.view(shape.order_word(), shape.size),
      words.view(shape.points_word()).as({}), bin_bits, room);
}

void require_finite_positions(const Call& call, const AnyBuffer& words) {
  if (call.is_recorded()) return;
  const auto first_bad = words.as<std::uint32_t>().at(kFirstBadWord);
  if (first_bad != ~0U) call.refuse(ErrorKind::Argument, "point {} of 'positions' is not finite", first_bad);
}

AnyBuffer weigh_points(Call& call, const GridShape& shape, const AnyBuffer& words, const AnyBuffer& masses) {
  const AnyBuffer weighed = call.scratch(Scalar::U32, shape.point_words()).as({});
  call.run(build_kernel(call, shape, "weigh"), threads(shape.size).block(threads_of(call, shape)), words.as({}), masses,
           weighed);
  return weighed;
}

}  // namespace primitives

using namespace primitives;

NeighbourGrid::NeighbourGrid(const Input& positions, double radius, const GridOptions& options)
    : dimensions_(options.dimensions), radius_(radius) {
  const Input numbers = flattened(positions);
  const Call call("NeighbourGrid", options.on, {{numbers, "positions"}});
  const GridShape shape = check_positions(call, {numbers, "positions"}, "radius", radius, dimensions_);
  size_ = shape.size;
  scalar_ = shape.type;
  buffer_ = call.device().zeros<std::uint32_t>(shape.words()).AnyBuffer::as({});
  update(positions, options.on);
}

void NeighbourGrid::update(const Input& positions, const On& on) const {
  const Input numbers = flattened(positions);
  Call call("NeighbourGrid", on, {{buffer_, "grid"}, {numbers, "positions"}});
  const GridShape shape = check_positions(call, {numbers, "positions"}, "radius", radius_, dimensions_);
  if (shape.type != scalar_ || shape.size != size_) {
    call.refuse(shape.type != scalar_ ? ErrorKind::ArgumentType : ErrorKind::Argument,
                "'positions' has {} points of {}, but the grid was made for {} of {}; make a new one", shape.size,
                to_string(shape.type), size_, to_string(scalar_));
  }
  require_disjoint(call, {numbers, "positions"}, {buffer_, "grid"});
  const AnyBuffer words = call.output({buffer_.as<std::uint32_t>(), "grid"}, shape.words());
  build_grid(call, shape, words, call.input({numbers, "positions"}), std::nullopt);
  require_finite_positions(call, words);
  call.finish();
}

Buffer<std::uint32_t> NeighbourGrid::order() const {
  return buffer().as<std::uint32_t>().view(shape_of(*this).order_word(), size_);
}

std::string NeighbourGrid::source(Language language) {
  // A CUDA kernel's lines keep their numbers through `#line`. WGSL has no such thing, and needs no order.
  if (language == Language::Wgsl) return "\n" + std::string(kernel_file("particles/search.wgsl"));
  return std::string(kernel_file("particles/search.cuh")) + "#line 1\n";
}

}  // namespace lanewise
