// Products that are too thin or too small for tiles. A thread loads its operands straight from memory, and sums a patch
// of EACH_ROWS by EACH_COLUMNS results. SHARERS threads share one patch, and take turns along its lines. With ALONG
// they are neighbours; otherwise neighbours take the next patches.
#include "matmul/job.cuh"
#include "matmul/results.cuh"

constexpr u32 kPatches = THREADS / SHARERS;
constexpr u32 kSums = EACH_ROWS * EACH_COLUMNS;

/// `kWidest` numbers of each of some lines. A line past the edge repeats one inside; a number past the end is zero.
template <u32 lines>
struct Piece {
  template <class Source>
  DEVICE Piece(const Source& source, u32 first_line, u32 first, bool is_whole) {
    constexpr u32 kAlong = Source::kContiguous ? Source::kRun : 1;
    constexpr u32 kAcross = Source::kContiguous ? 1 : least(Source::kRun, lines);
    UNROLL for (u32 line = 0; line < lines; line += kAcross) {
      UNROLL for (u32 i = 0; i < kWidest; i += kAlong) {
        const T* from = source.at(least(first_line + line, source.count - kAcross), first + i);
        Run<kAlong * kAcross> run = {};
        if (is_whole || first + i < source.depth) run = load_run<kAlong * kAcross>(from);
        UNROLL for (u32 j = 0; j < kAlong * kAcross; ++j) at[line + j % kAcross][i + j % kAlong] = run.at[j];
      }
    }
  }

  T at[lines][kWidest];
};

DEVICE void add_turn(Run<EACH_COLUMNS> (&sums)[EACH_ROWS], const Piece<EACH_ROWS>& a, const Piece<EACH_COLUMNS>& b) {
  UNROLL for (u32 index = 0; index < kWidest; ++index) {
    UNROLL for (u32 i = 0; i < kSums; ++i) {
      sums[i / EACH_COLUMNS].at[i % EACH_COLUMNS] += a.at[i / EACH_COLUMNS][index] * b.at[i % EACH_COLUMNS][index];
    }
  }
}

/// The first sharer gets the totals.
DEVICE void gather(Run<EACH_COLUMNS> (&sums)[EACH_ROWS], u32 sharer) {
  __shared__ T shared[kSums][THREADS];
  UNROLL for (u32 gap = SHARERS / 2; gap != 0; gap /= 2) {
    if (sharer >= gap && sharer < 2 * gap) {
      UNROLL for (u32 i = 0; i < kSums; ++i) shared[i][threadIdx.x] = sums[i / EACH_COLUMNS].at[i % EACH_COLUMNS];
    }
    __syncthreads();
    if (sharer >= gap) continue;
    const u32 other = threadIdx.x + gap * (ALONG ? 1 : kPatches);
    UNROLL for (u32 i = 0; i < kSums; ++i) sums[i / EACH_COLUMNS].at[i % EACH_COLUMNS] += shared[i][other];
  }
}

__global__ __launch_bounds__(THREADS, RESIDENT) void multiply(const T* a, const T* b, T* c, const T* bias, T alpha,
                                                              T beta, Product product) {
  const u32 sharer = ALONG ? threadIdx.x % SHARERS : threadIdx.x / kPatches;
  const u32 wanted = blockIdx.x * kPatches + (ALONG ? threadIdx.x / SHARERS : threadIdx.x % kPatches);
  const u32 patch = least(wanted, tiles_per_job(product) * product.jobs - 1);
  const u32 job = patch / tiles_per_job(product);
  const u32 across = tiles_in(product.n, EACH_COLUMNS);
  const u32 row = patch % tiles_per_job(product) / across * EACH_ROWS;
  const u32 column = patch % across * EACH_COLUMNS;
  const auto left = slice_of<LinesA>(product, job, a, product.a, product.m);
  const auto right = slice_of<LinesB>(product, job, b, product.b, product.n);

  Run<EACH_COLUMNS> sums[EACH_ROWS] = {};
  const auto take = [&](u32 first, bool is_whole) {
    add_turn(sums, {left, row, first, is_whole}, {right, column, first, is_whole});
  };
  u32 first = sharer * kWidest;
#pragma unroll 1
  for (; first + (TILE_DEPTH - kWidest) * SHARERS + kWidest <= left.depth; first += TILE_DEPTH * SHARERS) {
    UNROLL for (u32 turn = 0; turn < TILE_DEPTH; turn += kWidest) take(first + turn * SHARERS, true);
  }
#pragma unroll 1
  for (; first < left.depth; first += kWidest * SHARERS) take(first, false);
  gather(sums, sharer);
  if (sharer != 0 || patch != wanted) return;
  const Results results(product, job, c, bias, alpha, beta);
  UNROLL for (u32 i = 0; i < EACH_ROWS; ++i) results.store(row + i, column, sums[i]);
}
