#pragma once

#include <memory>

#include "primitives/cpu/sort/ranks.hpp"
#include "primitives/cpu/sort/table.hpp"

namespace lanewise::primitives::cpu {

/// Sorts tables that fit in one core's cache. It radix-sorts 32-bit words, each a row's number beside the leading bits
/// of its rank, then moves each row once, and mends the few places where those bits did not decide the order.
class CachedSort {
 public:
  static constexpr std::size_t kMostRows = 1 << 17;

  CachedSort(Order order, std::size_t most_rows);

  /// Leaves anything in `from`.
  void sort(const Table& from, const Table& to);

 private:
  /// Puts the rows' numbers in `places_`, in the order of their places. Meanwhile it fetches `to`, and the keys that
  /// follow `from`, which are likely to be sorted next.
  void order_by_places(Items from, Items to, unsigned bits);
  void mend(const Table& table, const Table& spare, RankRange range, unsigned bits);
  void insert(const Table& table, std::size_t row, std::size_t at) const;
  void sort_by_insertion(const Table& table) const;

  Order order_;
  std::unique_ptr<std::uint32_t[]> places_;
  std::unique_ptr<std::uint32_t[]> words_;
};

}  // namespace lanewise::primitives::cpu
