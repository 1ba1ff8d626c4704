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
/// A tag has 16 bits for a bucket within its bin.
constexpr std::uint32_t kMostKeys = 1 << 15;
constexpr std::uint32_t kArrivalsPerBucket = 2;
/// The parts of the buffer are found by 32-bit counts of words.
constexpr std::uint32_t kMaxPoints = 1 << 30;
/// What a thread that deals holds in its registers.
constexpr std::uint32_t kDealtBytes = 128;
constexpr std::uint32_t kDealThreads = 1024;
/// The threads that settle on one multiprocessor.
constexpr std::uint32_t kSettleResident = 2048;
/// With few points for each thread, the bins that are being settled fit the cache together.
constexpr std::uint32_t kSettledEach = 2;
constexpr std::uint32_t kMostStaged = 4096;
/// The kernels' own variables, beside two words for each thread.
constexpr std::uint32_t kFixedWords = 512;
constexpr std::size_t kFirstBadWord = 7;

/// The names are those of bins.cuh, deal.cu and settle.cu.
struct SortPlan {
  SortPlan(const DeviceInfo& info, Scalar type)
      : deal_threads(std::bit_floor(std::min(kDealThreads, info.limits.max_threads_per_group))),
        point_words(size_of(type)),
        tile(deal_threads * kDealtBytes / 4 / point_words),
        words(info.limits.max_workgroup_bytes / sizeof(std::uint32_t) - kFixedWords - 2 * deal_threads) {}

  std::uint32_t most_keys() const { return std::min(std::bit_floor(words * 3 / 4), kMostKeys); }
  /// With more, the table would be larger than the points.
  std::uint32_t most_bins() const { return std::min(std::bit_floor(words - 4), tile); }
  std::uint32_t staged() const { return std::min(std::bit_floor(words / (point_words + 1)), kMostStaged); }
  std::uint32_t bin_bits(std::uint32_t buckets) const {
    const std::uint32_t balanced = std::max<std::uint32_t>(std::bit_width(buckets) / 2, kFewestBinBits);
    return std::countr_zero(std::clamp(1U << balanced, buckets / most_bins(), most_keys()));
  }

  std::uint32_t deal_threads;
  std::uint32_t point_words;
  std::uint32_t tile;
  /// Of workgroup memory.
  std::uint32_t words;
};

/// About one for each point.
std::uint32_t buckets_for(const Device& device, Scalar type, std::uint32_t size) {
  const SortPlan plan(device.info(), type);
  return std::clamp(std::bit_ceil(size), kFewestBuckets, plan.most_keys() * plan.most_bins());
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
  return {type, size, static_cast<std::uint32_t>(dimensions), radius, buckets_for(call.device(), type, size)};
}

GridShape shape_of(const NeighbourGrid& grid) {
  return {grid.scalar(), static_cast<std::uint32_t>(grid.size()), static_cast<std::uint32_t>(grid.dimensions()),
          grid.radius(), buckets_for(grid.buffer().device(), grid.scalar(), grid.size())};
}

void build_grid(Call& call, const GridShape& shape, const AnyBuffer& words, const AnyBuffer& positions,
                const std::optional<AnyBuffer>& masses) {
  const SortPlan plan(call.device().info(), shape.type);
  const std::uint32_t bin_bits = plan.bin_bits(shape.buckets);
  const std::uint32_t bins = shape.buckets >> bin_bits;
  const std::uint32_t keys = 1 << bin_bits;
  const std::uint64_t tiles = std::max<std::uint64_t>(pieces_in(shape.size, plan.tile), 1);
  const auto kernel = [&](std::string_view file, std::uint32_t threads, std::uint32_t resident_threads) {
    KernelSpec spec = kernel_of(call, file, shape.type);
    spec.define("THREADS", threads).define("RESIDENT", resident_threads / threads).define("TILE", plan.tile);
    return spec;
  };

  const AnyBuffer head = words.view(0, GridShape::kHeadWords).as({});
  const AnyBuffer table = call.scratch(Scalar::U32, tiles * (bins + 4));
  const AnyBuffer dealt = call.scratch(Scalar::U32, shape.point_words()).as({});
  const AnyBuffer tags = call.scratch(Scalar::U32, shape.size);
  const std::uint32_t deal_words = std::max(bins + 4, plan.staged() * (plan.point_words + 1));
  KernelSpec deal = kernel("particles/deal.cu", plan.deal_threads, kDealThreads);
  deal.define("DIMENSIONS", shape.dimensions).define("HAS_MASSES", masses.has_value()).define("STAGED", plan.staged());
  call.run(call.kernel(deal), groups(tiles).block(plan.deal_threads).shared(deal_words * sizeof(std::uint32_t)),
           positions, untyped(masses), head, table, dealt, tags, shape.size, shape.buckets, shape.order_word(),
           shape.points_word(), real_of(shape.type, shape.radius), bin_bits);

  const std::uint32_t threads = std::min(keys / kSettledEach, plan.deal_threads);
  const std::uint32_t room = std::min(kArrivalsPerBucket * keys, plan.words - keys);
  KernelSpec settle = kernel("particles/settle.cu", threads, kSettleResident);
  settle.define("RECORDED", call.is_recorded());
  call.run(call.kernel(settle), groups(bins).block(threads).shared((keys + room) * sizeof(std::uint32_t)), table, dealt,
           tags, call.scratch(Scalar::U32, shape.size), head, words.view(GridShape::kHeadWords, shape.buckets + 1),
           words.view(shape.order_word(), shape.size), words.view(shape.points_word()).as({}), tiles, bin_bits, room);
}

void require_finite_positions(const Call& call, const AnyBuffer& words) {
  if (call.is_recorded()) return;
  const auto first_bad = words.as<std::uint32_t>().at(kFirstBadWord);
  if (first_bad != ~0U) call.refuse(ErrorKind::Argument, "point {} of 'positions' is not finite", first_bad);
}

AnyBuffer weigh_points(Call& call, const GridShape& shape, const AnyBuffer& words, const AnyBuffer& masses) {
  const AnyBuffer weighed = call.scratch(Scalar::U32, shape.point_words()).as({});
  call.run(call.kernel(kernel_of(call, "particles/weigh.cu", shape.type)), threads(shape.size).block(256), words.as({}),
           masses, weighed);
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
