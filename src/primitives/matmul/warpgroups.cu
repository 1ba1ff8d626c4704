// The product of split operands on Hopper. One thread has the copy engine fill a ring of stages, and each warpgroup
// multiplies 64 rows of them. A workgroup stays for tile after tile, so the ring is full again when a tile has been
// stored. While one warpgroup adds up its partial sums (see warps.cu), the other has the matrix units.
#include "matmul/hopper.cuh"
#include "matmul/split_results.cuh"

constexpr u32 kWarpgroups = TILE_ROWS / kBlockLines;
constexpr u32 kBlockBytes = SplitLines::kBlockUnits * 16;
constexpr u32 kStageBytes = (kWarpgroups + 2) * kBlockBytes;
constexpr u32 kStages = 200 * 1024 / kStageBytes;
static_assert(TILE_COLUMNS == 2 * kBlockLines);

/// A place in the ring. The stages are followed by two barriers for each.
struct Ring {
  DEVICE u32 block(u32 index) const { return start + stage * kStageBytes + index * kBlockBytes; }
  DEVICE u32 filled() const { return start + kStages * kStageBytes + stage * 16; }
  DEVICE u32 emptied() const { return filled() + 8; }

  DEVICE void advance() {
    stage = stage + 1 == kStages ? 0 : stage + 1;
    parity ^= stage == 0;
  }

  u32 start;
  u32 stage = 0;
  u32 parity = 0;
};

DEVICE void fill(Ring& ring, const uint4* halves, const SplitLines& lines, u32 row, u32 column) {
  for (u32 step = 0; step < lines.steps; ++step, ring.advance()) {
    await_phase(ring.emptied(), ring.parity ^ 1);
    arrive_expecting(ring.filled(), kStageBytes);
    UNROLL for (u32 i = 0; i < kWarpgroups + 2; ++i) {
      const u32 line = i < 2 ? column + i * kBlockLines : row + (i - 2) * kBlockLines;
      const uint4* from = halves + lines.unit_of(line) + u64{step} * SplitLines::kBlockUnits;
      copy_in_bulk(ring.block(i), from, kBlockBytes, ring.filled());
    }
  }
}

DEVICE void drain(Ring& ring, u32 warpgroup, u32 steps, f32 (&sums)[64]) {
  // In a descriptor's units of 16 bytes.
  constexpr u32 kToLow = 64;
  constexpr u32 kToNextSlice = 16;
  f32 partial[64] = {};
#pragma unroll 1
  for (u32 step = 0; step < steps; ++step, ring.advance()) {
    const u64 a = describe(ring.block(2 + warpgroup));
    const u64 b = describe(ring.block(0));
    await_phase(ring.filled(), ring.parity);
    begin_products(partial);
    UNROLL for (u32 at = 0; at < kToLow; at += kToNextSlice) {
      start_product(partial, a + at + kToLow, b + at, at != 0);
      start_product(partial, a + at, b + at + kToLow, true);
    }
    UNROLL for (u32 at = 0; at < kToLow; at += kToNextSlice) start_product(partial, a + at, b + at, true);
    finish_products(partial);
    if (threadIdx.x % 32 == 0) arrive(ring.emptied());
    UNROLL for (u32 i = 0; i < 64; ++i) sums[i] += partial[i];
  }
}

__global__ __launch_bounds__(kWarpgroups * 128 + 32, 1) void multiply(const uint4* halves, const f32* unscales,
                                                                      const Verdict* verdicts, f32* c, const f32* bias,
                                                                      f32 alpha, f32 beta, Product product) {
  __shared__ __align__(128) u8 memory[kStages * (kStageBytes + 16)];
  Ring ring{u32(__cvta_generic_to_shared(memory))};
  if (threadIdx.x < kStages) {
    const Ring own{ring.start, threadIdx.x};
    init_barrier(own.filled(), 1);
    init_barrier(own.emptied(), 4 * kWarpgroups);
    publish_barriers();
  }
  __syncthreads();
  // The shuffle tells the assembler that a whole warp has one role.
  const u32 warpgroup = __shfl_sync(~0u, threadIdx.x / 128, 0);
  if (threadIdx.x > kWarpgroups * 128) return;

  const SplitLines lines(product);
  const u32 tiles = tiles_per_job(product);
  for (u32 tile = blockIdx.x; tile < tiles * product.jobs; tile += gridDim.x) {
    const u32 job = tile / tiles;
    const Corner corner = corner_of(tile % tiles, product.m, product.n);
    if (!splitting_is_safe(verdicts, product, job, corner)) continue;
    if (warpgroup == kWarpgroups) {
      fill(ring, halves, lines, lines.row(job, corner.row), lines.column(job, corner.column));
      continue;
    }
    f32 sums[1][64] = {};
    drain(ring, warpgroup, lines.steps, sums[0]);
    store_tiles<1, 16>({product, job, c, bias, alpha, beta}, unscales + lines.row(job, 0),
                       unscales + lines.column(job, 0), {corner.row + threadIdx.x / 32 * 16, corner.column}, sums);
  }
}
