#include "sweep.hpp"

namespace lanewise::test {
namespace {

class ExactMath : public Sweep {
 protected:
  /// The device must give the bits that the host gives in the same type.
  void check(const std::string& expression, auto host, const CompileOptions& options = {}) {
    expect_within<float>(0, expression, host, options);
    expect_within<double>(0, expression, host, options);
  }
};
LANEWISE_ON_EVERY_DEVICE(ExactMath);

TEST_P(ExactMath, FmaRoundsOnce) {
  check("fma(x, y, z)", [](auto x, auto y, auto z) { return std::fma(x, y, z); });
}

TEST_P(ExactMath, Remainders) {
  check("fmod(x, y)", [](auto x, auto y, auto) { return std::fmod(x, y); });
  check("remainder(x, y)", [](auto x, auto y, auto) { return std::remainder(x, y); });
}

TEST_P(ExactMath, StrictDivisionAndSquareRootRoundCorrectly) {
  check("x / y", [](auto x, auto y, auto) { return x / y; }, {.strict_float = true});
  check("sqrt(x)", [](auto x, auto, auto) { return std::sqrt(x); }, {.strict_float = true});
}

TEST_P(ExactMath, VectorsOfHalvesGoThroughSingles) {
  const auto values = device().upload({7.5F, -9.F, 2.F, 4.F, 0.F, 0.F, 0.F, 0.F, 0.F, 0.F});
  const Source source = wgsl(R"(
    @group(0) @binding(0) var<storage, read_write> v: array<vec2f>;
    @compute @workgroup_size(1) fn main() {
      let a = vec2h(v[0]);
      let b = vec2h(v[1]);
      v[2] = vec2f(a % b);
      v[3] = vec2f(fma(a, b, a));
      v[4] = vec2f(a / sqrt(b * b));
    })");
  device().run(device().compile(source, {.strict_float = true}), groups(1), values);
  EXPECT_THAT(values.view(4).download(), testing::ElementsAre(1.5, -1, 22.5, -45, 3.75, -2.25));
}

}  // namespace
}  // namespace lanewise::test
