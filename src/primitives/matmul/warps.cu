// The product of split operands, through the kernel form's matrix operation. The halves are stored as fragments, so
// each warp loads its own straight into registers, and the warps of a group share them through the cache.
//
// Matrix units round toward zero. So they sum only TILE_DEPTH terms at a time, the small products first, and those
// partial sums are added up in ordinary arithmetic.
#include "matmul/split_results.cuh"

constexpr u32 kDown = EACH_ROWS / 2;
constexpr u32 kAcross = EACH_COLUMNS / 4;
constexpr u32 kWarpsAcross = TILE_COLUMNS / (kAcross * kPanelLines);
constexpr u32 kThreads = TILE_ROWS / EACH_ROWS * (TILE_COLUMNS / EACH_COLUMNS);
constexpr u32 kSlices = TILE_DEPTH / 16;
constexpr u32 kStepsPerBlock = kBlockDepth / TILE_DEPTH;

using Tile = __lw::matrix_tile;
using Fragment = u32 __attribute__((ext_vector_type(4)));

/// One step of some panels, by panel, 16 numbers, and part (high, low).
template <u32 panels>
struct Fragments {
  DEVICE Fragments(const Fragment* first, u32 step) {
    const Fragment* from =
        first + u64{step / kStepsPerBlock} * SplitLines::kBlockUnits + step % kStepsPerBlock * kSlices * 64;
    UNROLL for (u32 i = 0; i < panels * kSlices * 2; ++i) {
      const u32 panel = i / (kSlices * 2);
      at[panel][i / 2 % kSlices][i % 2] = from[panel * SplitLines::kPanelUnits + i % (kSlices * 2) * 32];
    }
  }

  Fragment at[panels][kSlices][2];
};

DEVICE Tile multiply_add(Fragment a, Fragment b, u32 side, Tile c) {
  return __lw::matrix_multiply(0, a.x, a.y, a.z, a.w, b[2 * side], b[2 * side + 1], c.x, c.y, c.z, c.w);
}

DEVICE void add_step(f32 (&sums)[kDown][8 * kAcross], const Fragments<kDown>& a, const Fragments<kAcross>& b) {
  UNROLL for (u32 i = 0; i < kDown; ++i) {
    Tile partial[2 * kAcross] = {};
    const auto add = [&](u32 slice, u32 part_a, u32 part_b) {
      UNROLL for (u32 j = 0; j < 2 * kAcross; ++j) {
        partial[j] = multiply_add(a.at[i][slice][part_a], b.at[j / 2][slice][part_b], j % 2, partial[j]);
      }
    };
    UNROLL for (u32 small = 0; small < 2 * kSlices; ++small) add(small / 2, small % 2, 1 - small % 2);
    UNROLL for (u32 slice = 0; slice < kSlices; ++slice) add(slice, 0, 0);
    UNROLL for (u32 j = 0; j < 8 * kAcross; ++j) sums[i][j] += partial[j / 4][j % 4];
  }
}

__global__ __launch_bounds__(kThreads, RESIDENT) void multiply(const Fragment* halves, const f32* unscales,
                                                               const Verdict* verdicts, f32* c, const f32* bias,
                                                               f32 alpha, f32 beta, Product product) {
  const u32 job = blockIdx.x / tiles_per_job(product);
  Corner corner = corner_of(blockIdx.x % tiles_per_job(product), product.m, product.n);
  corner.row += threadIdx.x / 32 / kWarpsAcross * kDown * kPanelLines;
  corner.column += threadIdx.x / 32 % kWarpsAcross * kAcross * kPanelLines;
  if (corner.row >= product.m || corner.column >= product.n) return;
  if (!splitting_is_safe(verdicts, product, job, corner)) return;

  const SplitLines lines(product);
  const Fragment* from_a = halves + lines.unit_of(lines.row(job, corner.row)) + threadIdx.x % 32;
  const Fragment* from_b = halves + lines.unit_of(lines.column(job, corner.column)) + threadIdx.x % 32;
  f32 sums[kDown][8 * kAcross] = {};
#pragma unroll 1
  for (u32 step = 0; step < lines.steps * kStepsPerBlock; ++step) add_step(sums, {from_a, step}, {from_b, step});

  store_tiles<kDown, 2 * kAcross>({product, job, c, bias, alpha, beta}, unscales + lines.row(job, 0),
                                  unscales + lines.column(job, 0), corner, sums);
}
