#include "sweep.hpp"

namespace lanewise::test {
namespace {

using Real = long double;

class MathFunctions : public Sweep {
 protected:
  /// The bounds are in ULPs from the true value.
  void check(const std::string& call, double f32, double f64,
             const std::function<std::optional<Real>(Real, Real)>& exact) {
    const auto reference = [&](auto x, auto y, auto) { return exact(x, y); };
    expect_within<float>(f32, call, reference);
    expect_within<double>(f64, call, reference);
  }
};
LANEWISE_ON_EVERY_DEVICE(MathFunctions);

#define UNARY(name, f32, f64) check(#name "(x)", f32, f64, [](Real x, Real) { return std::name(x); })
#define BINARY(name, f32, f64) check(#name "(x, y)", f32, f64, [](Real x, Real y) { return std::name(x, y); })

/// sin(pi x) for x from -1 to 1, with no error near its zeros.
Real sine_of_half_turns(Real x) {
  return std::sin(std::numbers::pi_v<Real> * (std::abs(x) > 0.5 ? std::copysign(1, x) - x : x));
}

TEST_P(MathFunctions, Trigonometric) {
  UNARY(sin, 2, 2);
  UNARY(cos, 2, 2);
  UNARY(tan, 4, 2.5);
  check("sinpi(x)", 2, 2, [](Real x, Real) {
    const Real sine = sine_of_half_turns(std::remainder(x, 2));
    return sine == 0 ? std::copysign(0, x) : sine;
  });
  check("cospi(x)", 2, 2, [](Real x, Real) { return sine_of_half_turns(0.5L - std::abs(std::remainder(x, 2))); });
}

TEST_P(MathFunctions, InverseTrigonometric) {
  UNARY(asin, 2, 2);
  UNARY(acos, 2, 2);
  UNARY(atan, 2, 2);
  BINARY(atan2, 3, 2);
}

TEST_P(MathFunctions, Hyperbolic) {
  UNARY(sinh, 3, 2);
  UNARY(cosh, 2.5, 1.5);
  UNARY(tanh, 2, 1.5);
  UNARY(asinh, 3, 3);
  UNARY(acosh, 4, 3);
  UNARY(atanh, 3, 2);
}

TEST_P(MathFunctions, Exponentials) {
  UNARY(exp, 2.5, 1.5);
  UNARY(exp2, 2.5, 1.5);
  UNARY(expm1, 1.5, 1.5);
  check("exp10(x)", 2, 1.5, [](Real x, Real) { return std::pow(10.L, x); });
}

TEST_P(MathFunctions, Logarithms) {
  UNARY(log, 1, 1);
  UNARY(log2, 2, 1);
  UNARY(log10, 2, 1);
  UNARY(log1p, 1, 1);
}

TEST_P(MathFunctions, PowersAndRoots) {
  BINARY(pow, 1, 1);
  BINARY(hypot, 3, 2);
  UNARY(cbrt, 1, 1);
  check("rsqrt(x)", 2.5, 2, [](Real x, Real) { return 1 / std::sqrt(x); });
  check("pow(x, decltype(x)(2))", 0.5, 0.5, [](Real x, Real) { return x * x; });
}

TEST_P(MathFunctions, WholePowersAreExact) {
  check("pow(x, y)", 0, 0, [](Real x, Real y) -> std::optional<Real> {
    const Real power = std::pow(x, y);
    return x == std::round(x) && y == std::round(y) && y >= 0 && std::abs(power) < 1e7 ? std::optional(power)
                                                                                       : std::nullopt;
  });
}

TEST_P(MathFunctions, ErrorAndGamma) {
  UNARY(erf, 2, 2);
  UNARY(erfc, 4.5, 5);
  UNARY(tgamma, 5, 10);
  // As in CUDA, there is no relative bound among the zeros.
  check("lgamma(x)", 6, 4.5,
        [](Real x, Real) { return x > -10.001 && x < -2.264 ? std::nullopt : std::optional(std::lgamma(x)); });
}

TEST_P(MathFunctions, Exponents) {
  UNARY(logb, 0, 0);
  check("ilogb(x)", 0, 0,
        [](Real x, Real) { return std::isnormal(x) ? std::optional<Real>(std::ilogb(x)) : std::nullopt; });
  check("ldexp(x, int(y))", 0.5, 0.5, [](Real x, Real y) {
    return std::abs(y) < 5000 ? std::optional(std::ldexp(x, static_cast<int>(y))) : std::nullopt;
  });
  const auto next = [](auto x, auto y, auto) { return std::nextafter(x, y); };
  expect_within<float>(0, "nextafter(x, y)", next);
  expect_within<double>(0, "nextafter(x, y)", next);
}

TEST_P(MathFunctions, ApproximationsMeetWgslsBounds) {
  const auto results = device().zeros<std::array<float, 4>>(64);
  device().run(wgsl(R"(
    @group(0) @binding(0) var<storage, read_write> results: array<vec4f>;
    @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {
      let x = f32(i + 1u) / 21.0;
      results[i] = vec4f(sin(x), cos(x), exp2(x), log2(x));
    })"),
               groups(1), results);
  float step = 0;
  for (const auto& got : results.download()) {
    const float x = ++step / 21;
    EXPECT_THAT(
        got, testing::Pointwise(testing::FloatNear(0x1p-11F), {std::sin(x), std::cos(x), std::exp2(x), std::log2(x)}));
  }
}

}  // namespace
}  // namespace lanewise::test
