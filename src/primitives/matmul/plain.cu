// The product in ordinary arithmetic. With AFTER_SPLIT it does only the squares that the matrix units left.
#include "matmul/results.cuh"
#include "matmul/verdict.cuh"
#include "tiles/sweep.cuh"

struct Multiply {
  static DEVICE T add(T sum, T a, T b) { return sum + a * b; }
};

/// Doubles go through Hopper's matrix units, which round as `fma` does. A warp has 8 * EACH_ROWS rows and 4 *
/// EACH_COLUMNS columns. The lanes hold them in an order of their own, so that each reads two neighbours at once.
class DoubleUnitSums {
 public:
  DEVICE void add(const Slab<TILE_ROWS>& a, const Slab<TILE_COLUMNS>& b) {
    const u32 pair = threadIdx.x % 32 / 4 * 2;
    UNROLL for (u32 first = 0; first < TILE_DEPTH; first += 4) {
      const u32 index = first + threadIdx.x % 4;
      Run<2> right[kAcross];
      UNROLL for (u32 j = 0; j < kAcross; ++j) right[j] = load_run<2>(&b.at[index][column(j) + pair]);
      UNROLL for (u32 i = 0; i < kDown; ++i) {
        const Run<2> left = load_run<2>(&a.at[index][row(i) + pair]);
        UNROLL for (u32 j = 0; j < 2 * kAcross; ++j) multiply(sums_[i][j / 2], j % 2, left, right[j / 2].at[j % 2]);
      }
    }
  }

  template <class Use>
  DEVICE void for_each(Use use) const {
    UNROLL for (u32 i = 0; i < 2 * kDown; ++i) {
      UNROLL for (u32 j = 0; j < kAcross; ++j) {
        use(row(i / 2) + threadIdx.x % 32 / 4 * 2 + i % 2, column(j) + threadIdx.x % 4 * 4, sums_[i / 2][j][i % 2]);
      }
    }
  }

 private:
  static constexpr u32 kDown = tiles_in(EACH_ROWS, 2);
  static constexpr u32 kAcross = tiles_in(EACH_COLUMNS, 4);
  static constexpr u32 kWarpsAcross = tiles_in(TILE_COLUMNS, 16 * kAcross);

  static DEVICE u32 row(u32 i) { return (threadIdx.x / 32 / kWarpsAcross * kDown + i) * 16; }
  static DEVICE u32 column(u32 j) { return (threadIdx.x / 32 % kWarpsAcross * kAcross + j) * 16; }

  static DEVICE void multiply(Run<4> (&rows)[2], u32 odd, Run<2> left, T right) {
#if DOUBLE_UNITS
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+d"(rows[0].at[odd]), "+d"(rows[0].at[odd + 2]), "+d"(rows[1].at[odd]), "+d"(rows[1].at[odd + 2])
        : "d"(left.at[0]), "d"(left.at[1]), "d"(right));
#endif
  }

  Run<4> sums_[kDown][kAcross][2] = {};
};

__global__ __launch_bounds__(kThreads, RESIDENT) void multiply(const T* a, const T* b, const Verdict* verdicts, T* c,
                                                               const T* bias, T alpha, T beta, Product product) {
  const u32 job = blockIdx.x / tiles_per_job(product);
  const Corner corner = corner_of(blockIdx.x % tiles_per_job(product), product.m, product.n);
  if (AFTER_SPLIT && splitting_is_safe(verdicts, product, job, corner)) return;

#if DOUBLE_UNITS
  DoubleUnitSums sums;
#else
  Sums<Multiply> sums;
#endif
  sweep(sums, slice_of<LinesA>(product, job, a, product.a, product.m),
        slice_of<LinesB>(product, job, b, product.b, product.n), corner);
  const Results results(product, job, c, bias, alpha, beta);
  sums.for_each([&](u32 row, u32 column, auto run) { results.store(corner.row + row, corner.column + column, run); });
}
