// Roots, and the length of a vector.
#include "exponential.hpp"

namespace lanewise::routines {
namespace {

template <typename T>
T rsqrt(T x) {
  return 1 / sqrt(x);
}

/// Newton's method. The last step's residual is exact, so cubes come out exact.
template <typename T>
T cbrt(T x) {
  const auto [f, exponent] = split(abs(x));
  const Scale<T> third(exponent, T{1} / 3);
  const T left = mad(third.exponent(), T{-3}, exponent);
  const T cube = (1 + f) * pick(left == 0, T{1}, pick(left > 0, T{2}, T{0.5}));
  T root = polynomial(static_cast<float>(f), 1.0000051F, 0.33322427F, -0.111605294F, 0.06566189F, -0.037240475F) *
           pick(left == 0, 1.F, pick(left > 0, 1.259921F, 0.7937005F));
  if constexpr (!kSingle<T>) root -= mad(root * root, root, -cube) / (3 * root * root);
  const Pair<T> back = exact_product(root, root) * root;
  root -= rough_divide(back.high - cube + back.low, 3 * root * root);
  return pick(x != 0 && is_finite(x), with_sign(third.apply(root), x), x);
}

template <typename T>
T hypot(T x, T y) {
  const T larger = pick(abs(x) > abs(y), abs(x), abs(y));
  const int shift = shift_to_moderate(larger);
  const T a = larger * power_of_two<T>(shift);
  const T b = pick(abs(x) > abs(y), y, x) * power_of_two<T>(shift);
  const T length = sqrt(mad(a, a, b * b)) * power_of_two<T>(-shift);
  return pick(abs(x) == kInfinity<T> || abs(y) == kInfinity<T>, kInfinity<T>, length);
}

}  // namespace

LW_EXPORT(1, rsqrt, rsqrt)
LW_EXPORT(1, cbrt, cbrt)
LW_EXPORT(2, hypot, hypot)

}  // namespace lanewise::routines
