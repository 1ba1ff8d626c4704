// Bessel functions, computed in double.
namespace __lw {

// Orders 0 and 1 of the first and second kinds.
struct cylinder {
  double j0, j1, y0, y1;
};

// Hankel's expansion, whose terms fall below 1e-17 before they grow once x is 20 or more.
LW_FN cylinder far_cylinder(double x) {
  double p[2] = {1, 1}, q[2] = {}, term[2] = {1, 1};
#pragma unroll 1
  for (int k = 1; k < 30; k += 2) {
    for (int n = 0; n < 2; ++n) {
      q[n] += term[n] *= (4 * n - (2 * k - 1) * (2 * k - 1)) / (8 * x * k);
      p[n] += term[n] *= ((2 * k + 1) * (2 * k + 1) - 4 * n) / (8 * x * (k + 1));
    }
  }
  const double size = 0.5641895835477563 * rsqrt(x), s = isinf(x) ? 0 : sin(x), c = isinf(x) ? 0 : cos(x);
  const double sum = size * (s + c), difference = size * (s - c);
  return {p[0] * sum - q[0] * difference, p[1] * difference + q[1] * sum, p[0] * difference + q[0] * sum,
          q[1] * difference - p[1] * sum};
}

// Miller's downward recurrence gives J of every order, and Neumann's series gives Y from those.
LW_FN cylinder near_cylinder(double x) {
  double odd = 0, even = 1e-200, total = 0, evens = 0, odds = 0;
#pragma unroll 1
  for (int k = x < 1e-9 ? 1 : 12 + (int)x; k > 0; --k) {
    const double sign = k % 2 ? -1 : 1;
    total += 2 * even;
    evens += sign * even / k;
    odds += sign * (2 * k + 1) * odd / (k * (k + 1));
    odd = 4 * k / x * even - odd;
    even = (4 * k - 2) / x * odd - even;
  }
  const bool tiny = x < 1e-9;
  total += even;
  const double j0 = tiny ? 1 : even / total, j1 = tiny ? x / 2 : odd / total, growth = log(x / 2) + 0.5772156649015329;
  return {j0, j1, 0.6366197723675814 * (growth * j0 - (tiny ? 0 : 2 * evens / total)),
          0.6366197723675814 * ((tiny ? 0 : (growth - 1) * j1 - odds / total) - j0 / x)};
}

LW_FN cylinder cylinder_at(double x) { return x < 20 ? near_cylinder(x) : far_cylinder(x); }

LW_FN double raised_order(int n, double x, double zeroth, double first) {
  for (int k = 1; k <= n && !isinf(zeroth); ++k) {
    const double next = 2 * k / x * first - zeroth;
    zeroth = first;
    first = next;
  }
  return zeroth;
}

// Past x, J is stable only downward: the ratios of neighbouring orders are a continued fraction.
LW_FN double first_kind(int n, double x) {
  const double size = fabs(x), sign = n % 2 && signbit(x) ? -1 : 1;
  const cylinder start = cylinder_at(size);
  const int stable = size < n ? (int)size : n;
  double ratio = 0, value = raised_order(stable, size, start.j0, start.j1);
  for (int k = n + 20 + (int)sqrt(40.0 * n); k > stable && n > stable; --k) {
    ratio = size / (2 * k - size * ratio);
    if (k <= n) value *= ratio;
  }
  return n < 0 ? __builtin_nan("") : sign * value;
}

LW_FN double second_kind(int n, double x) {
  const cylinder start = cylinder_at(x);
  return n < 0 || x < 0 ? __builtin_nan("") : raised_order(n, x, start.y0, start.y1);
}

// The power series, whose terms all have one sign.
LW_FN double modified_first_kind(int n, double x) {
  double term = n == 0 ? 1 : x / 2, sum = term;
  for (int k = 1; fabs(term) > 1e-17 * fabs(sum); ++k) sum += term *= x * x / (4.0 * k * (k + n));
  return sum;
}

}  // namespace __lw

#define LW_N_AND_X(T) (int n, T x)
LW_MATH1(j0, j0f, __lw::cylinder_at(fabs(x)).j0);
LW_MATH1(j1, j1f, (signbit(x) ? -1 : 1) * __lw::cylinder_at(fabs(x)).j1);
LW_MATH1(y0, y0f, __lw::second_kind(0, x));
LW_MATH1(y1, y1f, __lw::second_kind(1, x));
LW_FORWARD(jn, jnf, __lw::first_kind, LW_N_AND_X, n, x);
LW_FORWARD(yn, ynf, __lw::second_kind, LW_N_AND_X, n, x);
LW_MATH1(cyl_bessel_i0, cyl_bessel_i0f, __lw::modified_first_kind(0, x));
LW_MATH1(cyl_bessel_i1, cyl_bessel_i1f, __lw::modified_first_kind(1, x));
