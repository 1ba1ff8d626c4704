// Checks the arguments of the distance calls, and hands them to the CPU's code or to the kernels.
#include "primitives/common/checks.hpp"
#include "primitives/distance/problem.hpp"

namespace lanewise {
namespace primitives {
namespace {

DistanceProblem check_points(Call& call, Named queries, Named train, Named distances, std::size_t dimensions,
                             Metric metric) {
  const Scalar type = require_type(call, queries, Types::Floats);
  for (const Named& other : {train, distances}) require_same_type(call, queries, other);
  require_apart(call, {queries, train}, {distances});
  if (metric > Metric::Euclidean) call.refuse(ErrorKind::Argument, "'metric' is not a Metric");
  const std::uint32_t rows = count_points(call, queries, dimensions);
  const std::uint32_t columns = count_points(call, train, dimensions);
  return {type,
          call.input(queries),
          call.input(train),
          rows,
          columns,
          static_cast<std::uint32_t>(dimensions),
          metric == Metric::Euclidean};
}

void measure(const Input& queries, const Input& train, const Input& out, std::size_t dimensions,
             const DistanceOptions& options) {
  Call call("pairwise_distance", options.on, {{queries, "queries"}, {train, "train"}, {out, "out"}});
  const DistanceProblem problem =
      check_points(call, {queries, "queries"}, {train, "train"}, {out, "out"}, dimensions, options.metric);
  const AnyBuffer results = call.output({out, "out"}, std::size_t{problem.rows} * problem.columns);
  if (results.empty()) return;
  (call.on_cpu() ? measure_on_cpu : measure_with_kernels)(call, problem, results);
  call.finish();
}

void search(const Input& queries, const Input& train, Named indices, Named distances, std::size_t dimensions,
            std::size_t k, const DistanceOptions& options) {
  Call call("nearest_neighbours", options.on, {{queries, "queries"}, {train, "train"}, indices, distances});
  const DistanceProblem problem =
      check_points(call, {queries, "queries"}, {train, "train"}, distances, dimensions, options.metric);
  if (k > problem.columns) {
    call.refuse(ErrorKind::Argument, "'k' is {}, but 'train' has only {} points", k, problem.columns);
  }
  require_index_type(call, indices, problem.columns);
  require_apart(call, {{queries, "queries"}, {train, "train"}, distances}, {indices});
  const NearestOutputs out{call.output(indices, problem.rows * k), call.output(distances, problem.rows * k),
                           static_cast<std::uint32_t>(k)};
  if (out.indices.empty()) return;
  (call.on_cpu() ? search_on_cpu : search_with_kernels)(call, problem, out);
  call.finish();
}

}  // namespace
}  // namespace primitives

using primitives::flattened;

void pairwise_distance(const Input& queries, const Input& train, const Output& out, std::size_t dimensions,
                       const DistanceOptions& options) {
  primitives::measure(flattened(queries), flattened(train), flattened(out), dimensions, options);
}

void nearest_neighbours(const Input& queries, const Input& train, const Output& indices, const Output& distances,
                        std::size_t dimensions, std::size_t k, const DistanceOptions& options) {
  primitives::search(flattened(queries), flattened(train), {flattened(indices), "indices"},
                     {flattened(distances), "distances"}, dimensions, k, options);
}

}  // namespace lanewise
