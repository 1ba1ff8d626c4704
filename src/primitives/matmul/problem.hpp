#pragma once

#include "lanewise/numeric.hpp"
#include "primitives/tiles/tiles.hpp"

namespace lanewise::primitives {

#include "primitives/matmul/product.cuh"

/// A product whose arguments have been checked. It has results, and one slice.
struct MatmulProblem {
  Scalar type;
  Product product;
  AnyBuffer a;
  AnyBuffer b;
  AnyBuffer c;
  /// Whether the rows of A, and the columns of B, are contiguous.
  bool a_contiguous;
  bool b_contiguous;
  double alpha;
  double beta;
  std::optional<AnyBuffer> bias;
  Activation activation;
  bool plain;
};

void multiply_on_cpu(Call& call, const MatmulProblem& problem);
void multiply_with_kernels(Call& call, const MatmulProblem& problem);

}  // namespace lanewise::primitives
