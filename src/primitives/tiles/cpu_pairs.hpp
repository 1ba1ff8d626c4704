// Sums over pairs of lines on the CPU: the products of `matmul`, and the squared differences of the distances.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>

namespace lanewise::primitives::cpu {

template <typename T>
struct Lines {
  const T* data;
  std::size_t count;
  std::size_t stride;
  /// Whether a line's numbers are neighbours in memory. Otherwise the lines are.
  bool contiguous = true;

  const T* at(std::size_t line, std::size_t index) const {
    return contiguous ? data + line * stride + index : data + index * stride + line;
  }
  /// At most `most` lines.
  Lines from(std::size_t first, std::size_t most) const {
    return {at(first, 0), std::min(most, count - first), stride, contiguous};
  }
};

enum class Term : std::uint8_t { Product, SquaredDifference };

/// `out = alpha * sum + beta * out + bias`, for each line of `a` with each of `b`.
template <typename T>
struct Pairs {
  Term term;
  Lines<T> a;
  Lines<T> b;
  std::size_t depth;
  T* out;
  std::size_t out_stride;
  T alpha = 1;
  T beta = 0;
  const T* bias = nullptr;
  /// Results below zero become zero.
  bool rectifies = false;
  bool takes_root = false;
  /// The results are too many to stay in the cache, and so should pass it by.
  bool streams = false;
};

/// On the calling thread.
template <typename T>
void sum_pairs(const Pairs<T>& pairs);

/// `count` problems of one shape, on the device's threads.
template <typename T>
void sum_pairs(std::size_t count, const std::function<Pairs<T>(std::size_t)>& problem);

}  // namespace lanewise::primitives::cpu
