// Sums over pairs of lines on the CPU: the products of `matmul`, and the squared differences of the distances.
#pragma once

#include <algorithm>
#include <cmath>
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

inline constexpr std::size_t kStripRows = 6;
inline constexpr std::size_t kPackedDepth = 384;
inline constexpr std::size_t kBlockRowBytes = 1536;
/// Whole strips, and whole lines of the cache.
inline constexpr std::size_t kSlabRows = 48;
/// With so few lines on one side, and runs of memory so long on the other, nothing is tiled.
inline constexpr std::size_t kFewLines = 4;
inline constexpr std::size_t kLeastRun = 32;
/// How much of each stored row is summed at a time, where the other side has few lines.
inline constexpr std::size_t kFewRowBytes = 16384;

/// A thread's memory for packed operands, which fits its second-level cache.
struct alignas(64) Room {
  std::byte block[kPackedDepth * kBlockRowBytes];
  std::byte slab[(kPackedDepth + 16) * kSlabRows * sizeof(double)];
};

Room& own_room();

enum class Side : std::uint8_t { Neither, A, B };

enum class Term : std::uint8_t { Product, SquaredDifference };

/// `out = alpha * sum + beta * out + bias`, for each line of `a` with each of `b`.
template <typename T>
struct Pairs {
  /// The side whose lines are too few for tiles, if the other's memory has runs that fill vectors.
  Side few_side() const {
    const auto suits = [&](const Lines<T>& few, const Lines<T>& many) {
      const bool fits = !many.contiguous || depth * few.count * sizeof(T) <= sizeof(Room::block);
      return few.count <= kFewLines && fits && (many.contiguous ? depth : many.count) >= kLeastRun;
    };
    return suits(b, a) ? Side::B : suits(a, b) ? Side::A : Side::Neither;
  }

  void finish(T& result, std::size_t column, T sum) const {
    sum = takes_root ? std::sqrt(sum) : alpha * sum;
    if (beta != 0) sum += beta * result;
    if (bias != nullptr) sum += bias[column];
    result = rectifies && sum < 0 ? 0 : sum;
  }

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

/// Likewise, for pairs that have a `few_side`.
template <typename T>
void sum_few_pairs(const Pairs<T>& pairs);

/// `count` problems of one shape, on the device's threads.
template <typename T>
void sum_pairs(std::size_t count, const std::function<Pairs<T>(std::size_t)>& problem);

}  // namespace lanewise::primitives::cpu
