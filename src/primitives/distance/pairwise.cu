// A workgroup writes one tile of the distances.
#include "distance/difference.cuh"

__global__ __launch_bounds__(kThreads, RESIDENT) void pairwise(const T* queries, const T* train, T* out, u32 rows,
                                                               u32 columns, u32 dimensions) {
  const Corner corner = corner_of(blockIdx.x, rows, columns);
  Sums<Difference> sums;
  sweep(sums, {queries, dimensions, rows, dimensions}, {train, dimensions, columns, dimensions}, corner);
  sums.for_each([&]<u32 count>(u32 row, u32 column, Run<count> run) {
    constexpr u32 kRun = OUT_WIDE ? count : 1;
    row += corner.row;
    column += corner.column;
    UNROLL for (u32 i = 0; i < count; ++i) run.at[i] = EUCLIDEAN ? sqrt(run.at[i]) : run.at[i];
    UNROLL for (u32 i = 0; i < count; i += kRun) {
      if (row < rows && column + i < columns) store_run<kRun>(out + u64{row} * columns + column + i, run.at + i);
    }
  });
}
