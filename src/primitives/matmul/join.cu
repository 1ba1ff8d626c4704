// Adds up the slices of each product, in order.
#include "matmul/results.cuh"

__global__ void join(const T* parts, T* c, const T* bias, T alpha, T beta, Product product) {
  // The host slices only products whose parts can be counted in 32 bits.
  const u32 size = product.m * product.n;
  const u32 matrix = global_id_x / size;
  const u32 place = global_id_x % size;
  if (matrix * product.slices >= product.jobs) return;
  Run<1> sum = {};
  const T* from = parts + (matrix * product.slices * size + place);
  for (u32 first = 0; first < product.slices; first += AT_ONCE) {
    T loaded[AT_ONCE];
    UNROLL for (u32 i = 0; i < AT_ONCE; ++i) loaded[i] = from[least(first + i, product.slices - 1) * size];
    UNROLL for (u32 i = 0; i < AT_ONCE; ++i) sum.at[0] += first + i < product.slices ? loaded[i] : 0;
  }
  Results(product, matrix, c, bias, alpha, beta).store(place / product.n, place % product.n, sum);
}
