#include "primitives/matmul/plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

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
    {Scalar::F32, Method::Plain, {128, 128, 8, 8, 8, 2}, 165, 630},
    {Scalar::F32, Method::Plain, {64, 64, 16, 8, 4, 4}, 150, 720},
    {Scalar::F32, Method::Plain, {32, 64, 32, 4, 4, 4}, 100, 560},
    {Scalar::F32, Method::Plain, {32, 32, 32, 4, 4, 8}, 77, 660},
    {Scalar::F32, Method::Plain, {32, 32, 32, 2, 2, 4}, 58, 420},
    {Scalar::F32, Method::Plain, {16, 128, 32, 4, 4, 4}, 79, 750},
    {Scalar::F32, Method::Plain, {128, 16, 32, 4, 4, 4}, 63, 660},
    {Scalar::F32, Method::Warps, {128, 128, 32, 8, 16, 2}, 690, 1580},
    {Scalar::F32, Method::Warps, {128, 64, 32, 8, 8, 3}, 556, 850},
    {Scalar::F32, Method::Warps, {64, 64, 32, 4, 8, 4}, 529, 490},
    {Scalar::F32, Method::Warpgroups, {128, 128, 64, 2, 32, 1}, 1090, 560},
    {Scalar::F32, Method::Warpgroups, {64, 128, 64, 2, 32, 1}, 1100, 470},
    {Scalar::F64, Method::Plain, {128, 128, 8, 8, 8, 1}, 88, 700},
    {Scalar::F64, Method::Plain, {64, 64, 8, 8, 4, 3}, 80, 600},
    {Scalar::F64, Method::Plain, {32, 32, 16, 2, 2, 4}, 35, 500},
    {Scalar::F64, Method::Plain, {8, 64, 16, 1, 4, 4}, 20, 700},
    {Scalar::F64, Method::Plain, {64, 8, 16, 4, 1, 4}, 20, 700},
    {Scalar::F64, Method::DoubleUnits, {128, 128, 16, 8, 8, 1}, 200, 600},
    {Scalar::F64, Method::DoubleUnits, {64, 64, 16, 4, 8, 3}, 170, 500},
    // For a device with Vulkan's least workgroup memory, 16 KiB, in which none of the above fits.
    {Scalar::F32, Method::Plain, {32, 32, 16, 2, 2, 4}, 30, 500},
    {Scalar::F64, Method::Plain, {32, 32, 8, 2, 2, 4}, 15, 500},
};

/// Few large groups at a time keep their panels in the cache between the two readings, if the lines are long.
constexpr std::uint32_t kSplitTermsPerThread = 4;
constexpr double kCudaLaunchNanoseconds = 4300;
constexpr double kVulkanLaunchNanoseconds = 7700;
/// Bytes in a nanosecond: of a plain product's operands, of splitting, and of slices, which mostly stay in the cache.
constexpr double kOperandRate = 3900;
constexpr double kSplitRate = 1800;
constexpr double kJoinRate = 6600;
/// With fewer terms, the errors of splitting are not hidden by those of an ordinary sum.
constexpr std::uint32_t kFewestSplitTerms = 256;
constexpr std::uint32_t kFewestSliceTerms = 128;
constexpr std::uint64_t kMaxSlicedResults = 1 << 24;
constexpr std::uint32_t kFewLines = 4;
constexpr std::uint32_t kTinySide = 16;
constexpr std::uint64_t kDirectThreadsPerMultiprocessor = 768;
/// With less to gain, joining slices costs more than it saves.
constexpr std::uint64_t kFewestDirectSlices = 3;
constexpr std::uint64_t kFewestDirectTurns = 4;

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
  const std::uint64_t tiles = pieces_in(tile.count_in(product.m, product.n) * product.jobs, multiprocessors);
  const double arithmetic = static_cast<double>(tiles) * tile.rows * tile.columns / candidate.rate;
  const double waiting = static_cast<double>(pieces_in(tiles, tile.resident)) * candidate.step_latency / tile.depth;
  const double result_bytes = static_cast<double>(size_of(candidate.type)) * product.m * product.n * product.jobs;
  // Costs that overlap in part are added as the sides of a right triangle.
  double time = product.slice_depth * std::hypot(arithmetic, waiting);
  if (plan.splits()) {
    const double lines = std::max<double>(split_lines(product), multiprocessors * kPanelLines);
    time += 2 * launch + 2 * sizeof(float) * lines * split_depth(product) / kSplitRate;
  } else {
    const double lines = (static_cast<double>(product.m) + product.n) * product.jobs;
    const double bytes = size_of(candidate.type) * lines * product.slice_depth + result_bytes / product.slices;
    time = std::hypot(time, bytes / kOperandRate);
  }
  if (product.slices > 1) time += launch + 2 * result_bytes / kJoinRate;
  return time;
}

/// Tiles of workgroups would be mostly empty.
bool suits_direct(const DeviceInfo& info, const MatmulProblem& problem) {
  const Product& product = problem.product;
  const bool fits = std::uint64_t{product.m} * product.n * product.jobs <= kMaxExtent &&
                    kDirectThreads * kFewLines * kFewLines * size_of(problem.type) <= info.limits.max_workgroup_bytes;
  return fits && (std::min(product.m, product.n) <= kFewLines || std::max(product.m, product.n) <= kTinySide);
}

/// Lines are shared out until the device is full: within a workgroup while its loads stay whole, and then as slices.
MatmulPlan plan_directly(const DeviceInfo& info, const MatmulProblem& problem) {
  const Product& whole = problem.product;
  const auto side = [](std::uint32_t lines) { return std::min(std::bit_ceil(lines), kFewLines); };
  const std::uint32_t results = side(whole.m) * side(whole.n);
  const std::uint32_t depth = (results <= 4 ? 32 : 16) / size_of(problem.type);
  const Tile tile{side(whole.m), side(whole.n), depth,
                  side(whole.m), side(whole.n), problem.type == Scalar::F32 ? 3U : 2U};
  const std::uint64_t per_job = tile.count_in(whole.m, whole.n);
  const std::uint64_t to_fill = multiprocessors_of(info) * kDirectThreadsPerMultiprocessor / (per_job * whole.jobs);
  const std::uint64_t turns = std::max<std::uint64_t>(whole.k / depth, 1);

  const bool along = whole.m >= whole.n ? problem.a_contiguous : problem.b_contiguous;
  const std::uint64_t least = along && std::min(whole.m, whole.n) <= kFewLines ? 32 : 1;
  const std::uint64_t most = kDirectThreads / (along ? 1 : std::bit_floor(std::min<std::uint64_t>(per_job, 16)));
  const std::uint64_t sharers = std::bit_floor(std::min(std::clamp(to_fill, least, most), turns));
  const std::uint64_t slices = std::min(to_fill / sharers, turns / sharers / kFewestDirectTurns);
  MatmulPlan plan{Method::Direct, tile, sliced(whole, slices < kFewestDirectSlices ? 1 : slices)};
  plan.sharers = sharers;
  plan.along = along && sharers != 1;
  return plan;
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
  if (suits_direct(info, problem)) return plan_directly(info, problem);
  return std::ranges::min(plans_for(info, problem), {}, &MatmulPlan::nanoseconds);
}

}  // namespace lanewise::primitives
