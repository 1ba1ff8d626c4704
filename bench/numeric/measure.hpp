#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numbers>
#include <span>
#include <vector>

namespace bench {

struct Result {
  double seconds;
  /// The worst of some results, against a plain loop in higher precision.
  double error;
};

inline constexpr std::chrono::milliseconds kWarmUp(50);
/// Under Vulkan, NVIDIA's driver lets a GPU that has been idle run at under half its speed for a while.
inline constexpr std::chrono::milliseconds kVulkanWarmUp(200);

/// The median time of `work`, which must wait for the device, after compiling and bringing the clocks up.
inline double median_seconds(const std::function<void()>& work, std::chrono::milliseconds warm_up = kWarmUp) {
  using Clock = std::chrono::steady_clock;
  constexpr std::size_t kFewestRuns = 5;
  constexpr std::chrono::milliseconds kEnough(20);
  work();
  for (const auto start = Clock::now(); Clock::now() - start < warm_up;) work();
  std::vector<double> times;
  for (const auto first = Clock::now(); times.size() < kFewestRuns || Clock::now() - first < kEnough;) {
    const auto start = Clock::now();
    work();
    times.push_back(std::chrono::duration<double>(Clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// The `index`th number of a fixed random sequence in [0, 1), by SplitMix64.
inline double random_at(std::uint64_t index) {
  std::uint64_t bits = (index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return static_cast<double>((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

/// The start of that sequence, moved to [-1, 1). It is valid until the next call.
template <typename T>
std::span<const T> random_numbers(std::size_t count) {
  static std::vector<T> numbers;
  numbers.reserve(count);
  while (numbers.size() < count) numbers.push_back(2 * random_at(numbers.size()) - 1);
  return std::span(numbers).first(count);
}

/// The worst `error_at(row, column)` over a random square of places. NaN is worse than any number.
inline double worst_error(std::size_t rows, std::size_t columns, std::size_t side,
                          const std::function<double(std::size_t, std::size_t)>& error_at) {
  double worst = 0;
  for (std::size_t i = 0; i < std::min(side, rows); ++i) {
    for (std::size_t j = 0; j < std::min(side, columns); ++j) {
      const double error = error_at(random_at(i) * rows, random_at(side + j) * columns);
      if (std::isnan(error)) return error;
      worst = std::max(worst, error);
    }
  }
  return worst;
}

/// The radius within which each of `count` random points of the cube [-1, 1)³ has that many neighbours.
inline double radius_for(std::size_t count, double neighbours) {
  return std::cbrt(6 * neighbours / (std::numbers::pi * static_cast<double>(count)));
}

/// A particle's density against a loop over all the others. Masses are 1.
template <typename T>
double density_error(std::span<const T> positions, T h, std::size_t particle, double density) {
  double exact = 0;
  for (std::size_t other = 0; other < positions.size(); other += 3) {
    double rest = 1;
    for (std::size_t axis = 0; axis < 3 && rest > 0; ++axis) {
      const double difference = double{positions[other + axis]} - positions[3 * particle + axis];
      rest = std::abs(difference) < h ? rest - difference * difference / h / h : 0;
    }
    if (rest > 0) exact += rest * rest;
  }
  return std::abs(density - exact) / exact;
}

}  // namespace bench
