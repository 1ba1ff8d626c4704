// Sums rows or columns, here called lines. SHARERS threads share one slice of a line, and `out` gets a row of sums for
// each slice.
constexpr u32 kLines = THREADS / SHARERS;
constexpr u32 kChains = 8;

__global__ void sum_lines(const T* in, T* out, u32 lines, u32 depth, u32 slice_depth) {
  __shared__ T shared[THREADS];
  const u32 line = blockIdx.x * kLines + (CONTIGUOUS ? threadIdx.x / SHARERS : threadIdx.x % kLines);
  const u32 sharer = CONTIGUOUS ? threadIdx.x % SHARERS : threadIdx.x / kLines;
  const u32 end = min(depth, (blockIdx.y + 1) * slice_depth);

  // Several chains keep several loads in flight, and each chain's rounding error small.
  T sums[kChains] = {};
  for (u32 first = blockIdx.y * slice_depth; first < end; first += kChains * SHARERS) {
    UNROLL for (u32 chain = 0; chain < kChains; ++chain) {
      const u32 index = first + chain * SHARERS + sharer;
      if (line < lines && index < end)
        sums[chain] += in[CONTIGUOUS ? u64{line} * depth + index : u64{index} * lines + line];
    }
  }
  T sum = ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
  UNROLL for (u32 gap = SHARERS / 2; gap != 0; gap /= 2) {
    if (sharer >= gap && sharer < 2 * gap) shared[threadIdx.x] = sum;
    __syncthreads();
    if (sharer < gap) sum += shared[threadIdx.x + gap * (CONTIGUOUS ? 1 : kLines)];
  }
  if (sharer == 0 && line < lines) out[u64{blockIdx.y} * lines + line] = sum;
}
