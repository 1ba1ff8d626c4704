// What Lanewise's benchmark and CUB's share: the jobs, their data, the timing and the report.
//
// Each argument of either program is JOB:DATA:SIZES, with commas between several of each, and sizes as powers of two.
// Each line of output is the job, the data, the size, the median time in seconds of a call and the wait for it, and a
// checksum of the result.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

/// Hands its code to nvcc as it is, and to Lanewise as text.
#ifdef __CUDACC__
#define DEVICE_CODE(...) __VA_ARGS__
#else
#define DEVICE_CODE(...) inline constexpr const char* kDeviceCode = #__VA_ARGS__;
#endif

// clang-format off
DEVICE_CODE(
  using u64 = unsigned long long;

  __device__ inline u64 mix(u64 x) {
    x = (x ^ x >> 31) * 0x9e3779b97f4a7c15ull + 1;
    x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9ull;
    return x ^ x >> 32;
  }

  template <class T>
  __global__ void generate(T* out, u64 size, int data) {
    const u64 i = u64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i >= size) return;
    const int width = 8 * sizeof(T);
    const u64 bits = mix(mix(i) + 1);
    const u64 other = mix(bits);
    const u64 choices[] = {bits >> (64 - width), i, mix(bits % 16) >> (64 - width), bits >> (64 - width) >> other % width};
    const u64 value = data == 0 ? choices[0] : data == 1 ? choices[1] : data == 2 ? choices[2] : choices[3];
    const long long bell = (long long)(bits >> 34) + (bits & 0x3fffffff) - (other >> 34) - (other & 0x3fffffff);
    const bool is_float = T(0.5) != T(0);
    out[i] = is_float && data == 0 ? T(bell) / T(1 << 29) : T(value);
  }

  template <class T>
  __global__ void add_checksum(const T* items, u64 size, u64* checksum) {
    u64 sum = 0;
    for (u64 i = u64(blockIdx.x) * blockDim.x + threadIdx.x; i < size; i += u64(gridDim.x) * blockDim.x) {
      sum += mix(mix(i) + items[i]);
    }
    atomicAdd((unsigned*)checksum, unsigned(sum));
  }
)
// clang-format on

namespace bench {

/// Random floats follow a bell curve. Skewed keys have a uniformly random number of leading zeros.
inline const std::vector<std::string> kData{"random", "sorted", "few", "skewed"};

struct Case {
  std::string job;
  int data;
  std::uint64_t size;
};

struct Trial {
  /// Restores the input, untimed. May be empty.
  std::function<void()> reset;
  /// Includes the wait.
  std::function<void()> run;
  std::function<std::uint64_t()> checksum;
};

inline std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

inline std::vector<Case> cases_of(const std::string& argument) {
  const std::vector<std::string> fields = split(argument, ':');
  if (fields.size() != 3) throw std::invalid_argument("'" + argument + "' is not JOB:DATA:SIZES");
  std::vector<Case> cases;
  for (const std::string& job : split(fields[0], ',')) {
    for (const std::string& data : split(fields[1], ',')) {
      const auto found = std::find(kData.begin(), kData.end(), data);
      if (found == kData.end()) throw std::invalid_argument("there is no data called '" + data + "'");
      for (const std::string& power : split(fields[2], ',')) {
        cases.push_back(
            {job, static_cast<int>(found - kData.begin()), static_cast<std::uint64_t>(std::exp2(std::stod(power)))});
      }
    }
  }
  return cases;
}

inline void measure(const Case& which, const Trial& trial) {
  constexpr std::size_t kLeastRuns = 5;
  constexpr std::size_t kMostRuns = 101;
  constexpr double kEnoughSeconds = 0.01;
  constexpr double kIdleSeconds = 0.2;
  constexpr double kWarmUpSeconds = 0.3;
  const auto once = [&] {
    if (trial.reset) trial.reset();
    const auto start = std::chrono::steady_clock::now();
    trial.run();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  // The first call compiles, and a GPU that stood idle meanwhile needs work to reach its full clock again.
  const double warm_up = once() > kIdleSeconds ? kWarmUpSeconds : 0;
  for (double total = 0; total < warm_up;) total += once();
  std::vector<double> times;
  for (double total = 0; times.size() < kLeastRuns || (total < kEnoughSeconds && times.size() < kMostRuns);) {
    total += times.emplace_back(once());
  }
  std::sort(times.begin(), times.end());
  std::printf("%s %s %llu %.4g %llx\n", which.job.c_str(), kData[which.data].c_str(),
              static_cast<unsigned long long>(which.size), times[times.size() / 2],
              static_cast<unsigned long long>(trial.checksum()));
  std::fflush(stdout);
}

}  // namespace bench
