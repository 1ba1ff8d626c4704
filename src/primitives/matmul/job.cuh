// Where a job's operands are.
#include "matmul/product.cuh"
#include "tiles/lines.cuh"

template <class Source>
DEVICE Source slice_of(const Product& product, u32 job, const T* data, Strides strides, u32 lines) {
  const u32 first = job % product.slices * product.slice_depth;
  Source source{data + job / product.slices * strides.batch, strides.row, lines,
                least(product.slice_depth, product.k - first)};
  source.data = source.at(0, first);
  return source;
}

DEVICE u32 tiles_per_job(const Product& product) {
  return tiles_in(product.m, TILE_ROWS) * tiles_in(product.n, TILE_COLUMNS);
}
