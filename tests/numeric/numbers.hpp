#pragma once

#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "primitives/common/tuning.hpp"
#include "support/devices.hpp"

namespace lanewise::test {

/// Has the kernels' accesses checked, except on a GPU, which is there to run what users get.
class NumericTest : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (!IsSkipped() && !device().info().is_gpu) primitives::tuning_of(device()).faults = Faults::Report;
  }
};

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

/// The most that one rounding changes a number by, relative to it.
template <typename T>
constexpr double kRoundoff = std::numeric_limits<T>::epsilon() / 2;

template <typename T>
std::vector<T> random_numbers(std::size_t count, unsigned seed, double low = -1, double high = 1) {
  std::mt19937_64 engine(seed);
  std::vector<T> numbers(count);
  for (T& number : numbers) number = low + (high - low) * static_cast<double>(engine() >> 11) * 0x1p-53;
  return numbers;
}

template <typename T>
std::vector<T> random_integers(std::size_t count, unsigned seed, int low, int high) {
  std::vector<T> numbers = random_numbers<T>(count, seed, low, high);
  for (T& number : numbers) number = std::round(number);
  return numbers;
}

/// A sum in higher precision, and the sum of its terms' magnitudes.
struct Exact {
  void add(long double term) {
    value += term;
    magnitude += std::abs(term);
  }

  /// Relative to the magnitude. Infinite where one of the two is NaN, or infinite, and the other is not the same.
  double error_of(long double result) const {
    if (result == value || (std::isnan(result) && std::isnan(value))) return 0;
    const double error = std::abs(result - value) / magnitude;
    return std::isnan(error) ? kInfinity : error;
  }

  long double value = 0;
  long double magnitude = 0;
};

template <typename T>
double worst_error(const std::vector<T>& results, const std::vector<Exact>& exact) {
  if (results.size() != exact.size()) return kInfinity;
  double worst = 0;
  for (std::size_t i = 0; i < results.size(); ++i) worst = std::max(worst, exact[i].error_of(results[i]));
  return worst;
}

/// Of dense matrices that are not transposed.
template <typename T>
std::vector<Exact> exact_product(const std::vector<T>& a, const std::vector<T>& b, MatmulShape shape) {
  std::vector<Exact> product(shape.m * shape.n);
  for (std::size_t i = 0; i < product.size(); ++i) {
    const T* row = a.data() + i / shape.n * shape.k;
    const T* column = b.data() + i % shape.n;
    long double value = 0;
    long double magnitude = 0;
    for (std::size_t j = 0; j < shape.k; ++j) {
      const long double term = static_cast<long double>(row[j]) * column[j * shape.n];
      value += term;
      magnitude += term < 0 ? -term : term;
    }
    product[i] = {value, magnitude};
  }
  return product;
}

}  // namespace lanewise::test
