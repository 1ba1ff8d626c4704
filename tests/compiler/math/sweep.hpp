// Evaluates an expression on a device for many arguments, and measures its error against the host's.
#pragma once

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <random>
#include <string>
#include <vector>

#include "support/devices.hpp"

namespace lanewise::test {

template <typename T>
using Operands = std::array<T, 3>;

/// Every pair of special values, then a seeded mix of magnitudes, integers and angles near the axes.
template <typename T>
std::vector<Operands<T>> sample_operands(std::size_t count) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> specials;
  for (const T x : {T{0}, T{0.5}, T{1}, T{2}, T{3}, 1 + Limits::epsilon(), Limits::denorm_min(), Limits::min(),
                    Limits::max() / 2, Limits::infinity(), Limits::quiet_NaN()}) {
    specials.insert(specials.end(), {x, -x});
  }
  std::mt19937_64 random(1);
  const auto draw = [&]() -> T {
    const double unit = std::uniform_real_distribution<double>(-1, 1)(random);
    const auto below = [&](unsigned limit) { return static_cast<int>(random() % limit); };
    const std::array<long double, 10> choices{
        unit,
        1 + unit / 2,
        10 * unit,
        110 * unit,
        800 * unit,
        std::round(40 * unit),
        std::ldexp(unit, below(80) - 40),
        std::ldexp(unit, below(2 * Limits::max_exponent + Limits::digits) - Limits::max_exponent - Limits::digits),
        below(1U << below(22)) * std::numbers::pi_v<long double> / 2,
        specials[below(specials.size())]};
    return static_cast<T>(choices[below(choices.size())]);
  };
  std::vector<Operands<T>> operands;
  for (const T x : specials) {
    for (const T y : specials) operands.push_back({x, y, draw()});
  }
  while (operands.size() < count) {
    const T x = draw();
    const T y = draw();
    operands.push_back({x, y, operands.size() % 3 == 0 ? -x * y : draw()});
  }
  return operands;
}

/// Infinite where a NaN, an infinity or the sign of a zero is wrong.
template <typename T>
double ulps_between(T got, long double exact) {
  using Limits = std::numeric_limits<T>;
  const auto rounded = static_cast<T>(exact);
  if (std::isnan(rounded) && std::isnan(got)) return 0;
  if (!std::isfinite(rounded) || !std::isfinite(got) || (exact == 0 && got == 0)) {
    return got == rounded && std::signbit(got) == std::signbit(rounded) ? 0 : INFINITY;
  }
  const int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
  return static_cast<double>(std::ldexp(std::abs(got - exact), Limits::digits - 1 - exponent));
}

class Sweep : public DeviceTest {
 protected:
  /// `expression` is CUDA C++ in x, y and z. Where `reference` gives nothing, any result will do.
  template <typename T>
  void expect_within(double bound, const std::string& expression,
                     const std::function<std::optional<long double>(T, T, T)>& reference,
                     const CompileOptions& options = {}) const {
    static const std::vector<Operands<T>> kOperands = sample_operands<T>(4096);
    const Source source = cuda(fmt::format(R"(
      __global__ void sweep(const {0}* operands, {0}* results) {{
        const {0}* own = operands + 3 * global_id_x;
        const {0} x = own[0], y = own[1], z = own[2];
        results[global_id_x] = {1};
      }})",
                                           sizeof(T) == 4 ? "float" : "double", expression));
    const auto results = device().template zeros<T>(kOperands.size());
    device().run(device().compile(source, options), threads(kOperands.size()), device().upload(kOperands).as({}),
                 results);

    const std::vector<T> got = results.download();
    for (std::size_t i = 0; i < got.size(); ++i) {
      const auto [x, y, z] = kOperands[i];
      const std::optional<long double> exact = reference(x, y, z);
      if (!exact || may_flush({x, y, z, static_cast<T>(*exact)})) continue;
      ASSERT_LE(ulps_between(got[i], *exact), bound)
          << fmt::format("f{} {} of {}, {}, {} gave {}, not {}", 8 * sizeof(T), expression, x, y, z, got[i], *exact);
    }
  }

 private:
  template <typename T>
  bool may_flush(std::initializer_list<T> values) const {
    return on(DeviceKind::Vulkan) &&
           std::ranges::any_of(values, [](T x) { return std::fpclassify(x) == FP_SUBNORMAL; });
  }
};

}  // namespace lanewise::test
