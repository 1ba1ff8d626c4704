// What happens to the sums of a product.
#include "matmul/activation.cuh"
#include "matmul/product.cuh"
#include "tiles/run.cuh"

/// The matrix that one job writes. C is read only where beta is not zero.
struct Results {
  DEVICE Results(const Product& product, u32 job, T* c, const T* bias, T alpha, T beta)
      : data(c + job * product.c.batch),
        stride(product.c.row),
        m(product.m),
        n(product.n),
        bias(bias),
        alpha(alpha),
        beta(beta) {}

  template <u32 count>
  DEVICE void store(u32 row, u64 column, Run<count> sums) const {
    constexpr u32 kRun = C_WIDE ? least(count, kWidest) : 1;
    UNROLL for (u32 first = 0; first < count; first += kRun) {
      const bool is_inside = row < m && u32(column + first) < n;
      T* to = data + row * stride + column + first;
      const Run<kRun> old = HAS_BETA && is_inside ? load_run<kRun>(to) : Run<kRun>{};
      UNROLL for (u32 i = 0; i < kRun; ++i) {
        T value = alpha * sums.at[first + i];
        if (HAS_BETA) value += beta * old.at[i];
        if (HAS_BIAS) value += bias[least(column + first + i, n - 1)];
        sums.at[first + i] = activate(value);
      }
      if (is_inside) store_run<kRun>(to, sums.at + first);
    }
  }

  T* data;
  u64 stride;
  u32 m;
  u32 n;
  const T* bias;
  T alpha;
  T beta;
};
