// T is an unsigned integer, so that every bit survives.

/// A square goes through workgroup memory, so that both reads and writes are along rows.
__global__ void through_squares(const T* in, T* out, u32 rows, u32 columns) {
  constexpr u32 kRowsAtOnce = THREADS / SIDE;
  __shared__ T square[SIDE][SIDE + 1];
  const u32 across = (columns + SIDE - 1) / SIDE;
  const u32 row = blockIdx.x / across * SIDE;
  const u32 column = blockIdx.x % across * SIDE;
  const u32 x = threadIdx.x % SIDE;
  UNROLL for (u32 turn = 0; turn < SIDE; turn += kRowsAtOnce) {
    const u32 y = turn + threadIdx.x / SIDE;
    square[y][x] = row + y < rows && column + x < columns ? in[u64{row + y} * columns + column + x] : 0;
  }
  __syncthreads();
  UNROLL for (u32 turn = 0; turn < SIDE; turn += kRowsAtOnce) {
    const u32 y = turn + threadIdx.x / SIDE;
    if (column + y < columns && row + x < rows) out[u64{column + y} * rows + row + x] = square[x][y];
  }
}

/// Where one side is short, a thread moves all of it.
__global__ void directly(const T* in, T* out, u32 rows, u32 columns) {
  const u64 i = u32(global_id_x);
  if (rows < columns) {
    for (u32 row = 0; row < rows && i < columns; ++row) out[i * rows + row] = in[u64{row} * columns + i];
  } else {
    for (u32 column = 0; column < columns && i < rows; ++column) out[u64{column} * rows + i] = in[i * columns + column];
  }
}
