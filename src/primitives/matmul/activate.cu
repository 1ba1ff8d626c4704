// On the CPU, the activations that need the math library are a pass of their own. A workgroup takes a piece of one row.
#include "matmul/activation.cuh"
#include "matmul/product.cuh"

__global__ void activate_rows(T* c, Product product, u32 pieces) {
  const u32 row = blockIdx.x / pieces;
  const u32 column = blockIdx.x % pieces * blockDim.x + threadIdx.x;
  T* first = c + row / product.m * product.c.batch + row % product.m * product.c.row;
  if (column < product.n) first[column] = activate(first[column]);
}
