#include <algorithm>

#include "primitives/common/checks.hpp"
#include "primitives/distance/problem.hpp"

namespace lanewise::primitives {
namespace {

struct DistanceTiles {
  /// For many pairs in many dimensions, where arithmetic sets the pace.
  Tile large;
  Tile small;
  Tile search;
};

constexpr DistanceTiles kF32{{64, 128, 8, 8, 8, 4}, {64, 128, 8, 8, 4, 4}, {64, 64, 8, 4, 4, 4}};
constexpr DistanceTiles kF64{{64, 64, 8, 4, 4, 2}, {32, 64, 8, 2, 4, 4}, {32, 64, 8, 2, 4, 3}};
constexpr std::uint32_t kFewDimensions = 4;

/// One thread merges the slices of a query, so they are few, and long beside k.
constexpr std::uint64_t kMaxSlices = 64;
constexpr std::uint64_t kSliceColumnsPerNeighbour = 64;
/// Heaps so small are kept in workgroup memory, where there is that much of it.
constexpr std::uint64_t kMostHeld = 16;
constexpr std::uint64_t kHoldingBytes = 48 << 10;

const DistanceTiles& tiles_of(const DistanceProblem& problem) { return problem.type == Scalar::F32 ? kF32 : kF64; }

KernelSpec kernel_for_points(const Call& call, std::string_view file, const DistanceProblem& problem, Tile tile) {
  if (problem.dimensions <= kFewDimensions) tile.depth = problem.dimensions;
  // Half the barriers gain CUDA a little, and cost NVIDIA's Vulkan driver a third of its speed.
  if (call.device().info().kind == DeviceKind::Cuda && problem.dimensions % (2 * tile.depth) == 0) tile.depth *= 2;
  const auto storage = [&](const AnyBuffer& points) {
    return Storage{true, allows_wide_access(points, {problem.dimensions})};
  };
  return tile_kernel(call, file, problem.type, tile, storage(problem.queries), storage(problem.train))
      .define("EUCLIDEAN", problem.euclidean);
}

}  // namespace

void measure_with_kernels(Call& call, const DistanceProblem& problem, const AnyBuffer& out) {
  const DistanceTiles& tiles = tiles_of(problem);
  const bool is_large = problem.dimensions > kFewDimensions && problem.rows >= tiles.large.rows &&
                        tiles.large.count_in(problem.rows, problem.columns) >= multiprocessors_of(call.device().info());
  const Tile& tile = is_large ? tiles.large : tiles.small;
  KernelSpec spec = kernel_for_points(call, "distance/pairwise.cu", problem, tile);
  spec.define("OUT_WIDE", allows_wide_access(out, {problem.columns}));
  call.run(call.kernel(spec), groups(tile.count_in(problem.rows, problem.columns)).block(tile.threads()),
           problem.queries, problem.train, out, problem.rows, problem.columns, problem.dimensions);
}

void search_with_kernels(Call& call, const DistanceProblem& problem, const NearestOutputs& out) {
  const Tile& tile = tiles_of(problem).search;
  const std::uint64_t row_tiles = pieces_in(problem.rows, tile.rows);
  const std::uint64_t to_fill = multiprocessors_of(call.device().info()) * tile.resident / row_tiles;
  const std::uint64_t wanted = std::clamp<std::uint64_t>(
      std::min(to_fill, problem.columns / (kSliceColumnsPerNeighbour * out.k)), 1, kMaxSlices);
  const std::uint64_t slice_columns = pieces_in(pieces_in(problem.columns, wanted), tile.columns) * tile.columns;
  const std::uint64_t slices = pieces_in(problem.columns, slice_columns);

  const Scalar key = word_of(size_of(problem.type));
  const AnyBuffer keys = call.scratch(key, slices * out.indices.size());
  const AnyBuffer indices = call.scratch(Scalar::U32, keys.size());
  KernelSpec spec = kernel_for_points(call, "distance/nearest.cu", problem, tile);
  spec.type("Key", key).type("Index", *out.indices.element().scalar);
  const bool holds = out.k <= kMostHeld && call.device().info().limits.max_workgroup_bytes >= kHoldingBytes;
  spec.define("HELD", holds ? kMostHeld : 0);
  spec.entry = "search";
  call.run(call.kernel(spec), groups(row_tiles, slices).block(tile.threads()), problem.queries, problem.train, keys,
           indices, problem.rows, problem.columns, problem.dimensions, out.k, slice_columns);
  spec.entry = "finish";
  call.run(call.kernel(spec), threads(problem.rows).block(tile.rows), keys, indices, out.indices, out.distances,
           problem.rows, out.k, slices);
}

}  // namespace lanewise::primitives
