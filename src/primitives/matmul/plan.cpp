#include "primitives/matmul/plan.hpp"

#include <algorithm>
#include <bit>

namespace lanewise::primitives {
namespace {

struct Candidate {
  Scalar type;
  Method method;
  Tile tile;
  /// Multiply-adds in a nanosecond on one multiprocessor of an H100 that is kept full.
  double rate;
  /// The nanoseconds of one step of a workgroup that is alone, and so waits for memory.
  double step_latency;
};

constexpr Candidate kCandidates[] = {
    {Scalar::F32, Method::Plain, {128, 128, 8, 8, 8, 2}, 170, 850},
    {Scalar::F32, Method::Plain, {64, 64, 16, 4, 4, 4}, 125, 550},
    {Scalar::F32, Method::Plain, {32, 64, 32, 4, 4, 4}, 105, 600},
    {Scalar::F32, Method::Plain, {32, 32, 32, 2, 2, 4}, 65, 500},
    {Scalar::F32, Method::Plain, {8, 64, 32, 1, 4, 4}, 40, 700},
    {Scalar::F32, Method::Plain, {64, 8, 32, 4, 1, 4}, 40, 700},
    {Scalar::F32, Method::Warps, {128, 128, 32, 8, 16, 2}, 520, 1300},
    {Scalar::F32, Method::Warps, {64, 64, 64, 4, 8, 2}, 390, 1400},
    {Scalar::F32, Method::Warpgroups, {128, 128, 64, 2, 32, 1}, 1000, 1000},
    {Scalar::F32, Method::Warpgroups, {64, 128, 64, 2, 32, 1}, 800, 700},
    {Scalar::F64, Method::Plain, {64, 64, 8, 4, 4, 2}, 70, 600},
    {Scalar::F64, Method::Plain, {32, 32, 16, 2, 2, 4}, 35, 500},
    {Scalar::F64, Method::Plain, {8, 64, 16, 1, 4, 4}, 20, 700},
    {Scalar::F64, Method::Plain, {64, 8, 16, 4, 1, 4}, 20, 700},
    {Scalar::F64, Method::DoubleUnits, {128, 128, 16, 8, 8, 1}, 185, 1400},
    {Scalar::F64, Method::DoubleUnits, {64, 64, 16, 4, 8, 3}, 160, 700},
    // For a device with Vulkan's least workgroup memory, 16 KiB, in which none of the above fits.
    {Scalar::F32, Method::Plain, {32, 32, 16, 2, 2, 4}, 30, 500},
    {Scalar::F64, Method::Plain, {32, 32, 8, 2, 2, 4}, 15, 500},
};

/// Few large groups at a time keep their panels in the cache between the two readings, if the lines are long.
constexpr std::uint32_t kSplitTermsPerThread = 4;
constexpr double kCudaLaunchNanoseconds = 4000;
constexpr double kVulkanLaunchNanoseconds = 9000;
constexpr double kBytesPerNanosecond = 2500;
/// Starting and storing a tile takes as long as this many more terms.
constexpr double kTileOverheadTerms = 48;
/// With fewer terms, the errors of splitting are not hidden by those of an ordinary sum.
constexpr std::uint32_t kFewestSplitTerms = 256;
constexpr std::uint32_t kFewestSliceTerms = 128;
constexpr std::uint64_t kMaxSlicedResults = 1 << 24;

bool is_available(const DeviceInfo& info, const MatmulProblem& problem, const Candidate& candidate) {
  const bool is_hopper = info.architecture == "sm_90";
  if (candidate.type != problem.type) return false;
  switch (candidate.method) {
    case Method::Plain:
      return candidate.tile.slab_bytes(problem.type) <= info.limits.max_workgroup_bytes;
    case Method::DoubleUnits:
      return is_hopper;
    case Method::Warps:
      return !problem.plain && info.has_matrix_units;
    default:
      return !problem.plain && is_hopper;
  }
}

Product sliced(Product product, std::uint64_t slices) {
  if (slices == 1) return product;
  product.slice_depth = pieces_in(pieces_in(product.k, slices), kBlockDepth) * kBlockDepth;
  product.slices = pieces_in(product.k, product.slice_depth);
  product.jobs *= product.slices;
  return product;
}

bool can_split(const DeviceInfo& info, const Product& product) {
  const std::uint32_t last_depth = product.k - (product.slices - 1) * product.slice_depth;
  const double bytes = 4.0 * static_cast<double>(split_lines(product)) * split_depth(product);
  return last_depth >= kFewestSplitTerms && bytes <= std::min(info.limits.max_buffer_bytes, info.memory_bytes / 8);
}

double nanoseconds(const Candidate& candidate, const MatmulPlan& plan, const DeviceInfo& info) {
  const std::uint32_t multiprocessors = multiprocessors_of(info);
  const double launch = info.kind == DeviceKind::Cuda ? kCudaLaunchNanoseconds : kVulkanLaunchNanoseconds;
  const Tile& tile = plan.tile;
  const Product& product = plan.product;
  const double tiles = pieces_in(tile.count_in(product.m, product.n) * product.jobs, multiprocessors);
  const double terms = product.slice_depth + kTileOverheadTerms;
  double time =
      std::max(tiles * tile.rows * tile.columns * terms / candidate.rate, terms / tile.depth * candidate.step_latency);
  if (product.slices > 1) {
    time += launch + 2.0 * size_of(candidate.type) * product.m * product.n * product.jobs / kBytesPerNanosecond;
  }
  if (plan.splits()) {
    const double lines = std::max<double>(split_lines(product), multiprocessors * kPanelLines);
    time += 2.5 * launch + 10 * lines * split_depth(product) / kBytesPerNanosecond;
  }
  return time;
}

}  // namespace

std::uint64_t split_lines(const Product& product) {
  return (pieces_in(product.m, kSquare) + pieces_in(product.n, kSquare)) * kSquare * product.jobs;
}

std::uint64_t split_depth(const Product& product) { return pieces_in(product.slice_depth, kBlockDepth) * kBlockDepth; }

std::vector<MatmulPlan> plans_for(const DeviceInfo& info, const MatmulProblem& problem) {
  const std::uint32_t multiprocessors = multiprocessors_of(info);
  const Product& whole = problem.product;
  const std::uint64_t results = std::uint64_t{whole.m} * whole.n * whole.jobs;
  const std::uint64_t most_slices = std::min<std::uint64_t>(whole.k / kFewestSliceTerms, kMaxSlicedResults / results);
  std::vector<MatmulPlan> plans;
  plans.reserve(std::size(kCandidates));
  for (const Candidate& candidate : kCandidates) {
    if (!is_available(info, problem, candidate)) continue;
    const std::uint64_t tiles = candidate.tile.count_in(whole.m, whole.n) * whole.jobs;
    std::uint64_t tried = 0;
    // No slices, or enough to give each multiprocessor one workgroup, or all that it holds.
    for (const std::uint64_t groups : {0U, multiprocessors, multiprocessors * candidate.tile.resident}) {
      const std::uint64_t slices = std::max<std::uint64_t>(std::min(groups / tiles, most_slices), 1);
      if (std::exchange(tried, slices) == slices) continue;
      const Product product = sliced(whole, slices);
      const std::uint32_t split_threads =
          std::clamp(std::bit_floor(product.slice_depth / kSplitTermsPerThread), 256U, 1024U);
      MatmulPlan plan{candidate.method, candidate.tile, product, kCandidates[0].tile, split_threads};
      plan.nanoseconds = nanoseconds(candidate, plan, info);
      if (!plan.splits() || can_split(info, plan.product)) plans.push_back(plan);
    }
  }
  return plans;
}

MatmulPlan plan_product(const DeviceInfo& info, const MatmulProblem& problem) {
  return std::ranges::min(plans_for(info, problem), {}, &MatmulPlan::nanoseconds);
}

}  // namespace lanewise::primitives
