// What the kernels of split operands share.
#include "matmul/results.cuh"
#include "matmul/verdict.cuh"

/// Undoes the scales of a warp's tiles of 16 by 8 sums, and stores them.
template <u32 down, u32 across>
DEVICE void store_tiles(const Results& results, const f32* row_unscales, const f32* column_unscales, Corner corner,
                        const f32 (&sums)[down][across * 4]) {
  const u32 row = corner.row + threadIdx.x % 32 / 4;
  const u32 column = corner.column + threadIdx.x % 4 * 2;
  f32 of_rows[2 * down];
  Run<2> of_columns[across];
  UNROLL for (u32 i = 0; i < 2 * down; ++i) of_rows[i] = (row_unscales + row)[8 * i];
  UNROLL for (u32 j = 0; j < across; ++j) of_columns[j] = load_run<2>(column_unscales + column + 8 * j);
  UNROLL for (u32 i = 0; i < 2 * down; ++i) {
    UNROLL for (u32 j = 0; j < across; ++j) {
      const f32* pair = sums[i / 2] + 4 * j + i % 2 * 2;
      const Run<2> run{pair[0] * of_rows[i] * of_columns[j].at[0], pair[1] * of_rows[i] * of_columns[j].at[1]};
      results.store(row + 8 * i, u64{column} + 8 * j, run);
    }
  }
}
