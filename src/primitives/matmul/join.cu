// Adds up the slices of each product, in order.
#include "matmul/results.cuh"

__global__ void join(const T* parts, T* c, const T* bias, T alpha, T beta, Product product) {
  // The host slices only products whose parts can be counted in 32 bits.
  const u32 size = product.m * product.n;
  const u32 matrix = global_id_x / size;
  const u32 place = global_id_x % size;
  if (matrix * product.slices >= product.jobs) return;
  Run<1> sum = {};
  for (u32 slice = 0; slice < product.slices; ++slice)
    sum.at[0] += parts[(matrix * product.slices + slice) * size + place];
  Results(product, matrix, c, bias, alpha, beta).store(place / product.n, place % product.n, sum);
}
