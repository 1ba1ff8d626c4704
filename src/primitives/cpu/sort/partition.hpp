#pragma once

#include <vector>

#include "primitives/cpu/sort/ranks.hpp"
#include "primitives/cpu/sort/table.hpp"

namespace lanewise::primitives::cpu {

/// A rising map from ranks to buckets.
class Splitter {
 public:
  /// Buckets of about one size, if the keys are like a sample of them.
  static Splitter fitted(Items keys, Order order, unsigned bucket_bits);
  /// Buckets of one width. Each is sure to be narrower than `range`, which holds more than one rank.
  static Splitter even(RankRange range, Order order, unsigned bucket_bits) { return {order, range, bucket_bits}; }

  std::size_t buckets() const { return std::size_t{1} << bucket_bits_; }
  void assign(Items keys, std::uint32_t* buckets) const;

 private:
  Splitter(Order order, RankRange range, unsigned bucket_bits)
      : order_(order), range_(range), bucket_bits_(bucket_bits) {}

  Order order_;
  RankRange range_;
  unsigned bucket_bits_;
  std::vector<std::uint32_t> curve_;
};

/// Moves the rows into their buckets, in order and on all threads. Returns where each bucket starts, then the end.
std::vector<std::size_t> partition(const Table& from, const Table& to, const Splitter& splitter);

}  // namespace lanewise::primitives::cpu
