// Logarithms.
#include "exponential.hpp"

namespace lanewise::routines {
namespace {

template <typename T>
T log(T x) {
  return finish_log(x, log_of(split(x)));
}

/// Powers of the base come out exact.
template <typename T>
T scaled_log(T x, Pair<T> factor) {
  return finish_log(x, rounded(log_as_pair(x) * factor));
}

float log2(float x) {
  constexpr float kLog2ELow = 0x1.4ae0cp-26F;
  const auto [f, exponent] = split(x);
  return finish_log(x, exponent + mad(f, kLog2E<float>, f * mad(log_tail(f), kLog2E<float>, kLog2ELow)));
}

double log2(double x) { return scaled_log(x, {kLog2E<double>, 0x1.777d0ffda0d24p-56}); }

template <typename T>
T log10(T x) {
  return scaled_log(x, pair_of<T>(0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57));
}

template <typename T>
T log1p(T x) {
  return pick(abs(x) < kSeriesLimit<T>, mad(x * T{-0.5}, x, x), log_of(exact_sum(T{1}, x)));
}

}  // namespace

LW_EXPORT(1, log, log)
LW_EXPORT(1, log2, log2)
LW_EXPORT(1, log10, log10)
LW_EXPORT(1, log1p, log1p)

}  // namespace lanewise::routines
