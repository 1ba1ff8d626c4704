#pragma once

#include "lanewise/numeric.hpp"
#include "primitives/tiles/tiles.hpp"

namespace lanewise::primitives {

/// Two checked lists of points.
struct DistanceProblem {
  Scalar type;
  AnyBuffer queries;
  AnyBuffer train;
  std::uint32_t rows;
  std::uint32_t columns;
  std::uint32_t dimensions;
  bool euclidean;
};

struct NearestOutputs {
  AnyBuffer indices;
  AnyBuffer distances;
  std::uint32_t k;
};

void measure_on_cpu(Call& call, const DistanceProblem& problem, const AnyBuffer& out);
void search_on_cpu(Call& call, const DistanceProblem& problem, const NearestOutputs& out);
void measure_with_kernels(Call& call, const DistanceProblem& problem, const AnyBuffer& out);
void search_with_kernels(Call& call, const DistanceProblem& problem, const NearestOutputs& out);

}  // namespace lanewise::primitives
