#include "primitives/cpu/sort/cached_sort.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <ranges>

namespace lanewise::primitives::cpu {
namespace {

constexpr unsigned kMostDigitBits = 12;
constexpr unsigned kRowBits = 32 - kMostDigitBits;
static_assert(CachedSort::kMostRows <= 1 << kRowBits);

constexpr std::size_t kMostInsertedRows = 12;
/// With this many more places than rows, as a power of two, few rows share one.
constexpr unsigned kSpareBits = 7;

/// Of ranks that span `width` bits, how many tell little: most floats share a few exponents, whatever their range.
unsigned idle_exponent_bits(Scalar type, unsigned width) {
  const unsigned telling = type == Scalar::F32 ? 27 : type == Scalar::F64 ? 56 : width;
  return width - std::min(telling, width);
}

void count_to_starts(std::uint32_t* counts, unsigned bits) {
  std::exclusive_scan(counts, counts + (std::size_t{1} << bits), counts, 0u);
}

/// Calls `visit(row)` for each row, and fetches as many of `wanted` from `first_wanted` on.
template <typename Visit>
void for_each_row(std::size_t rows, Items wanted, std::size_t first_wanted, const Visit& visit) {
  constexpr std::size_t kRun = 128;
  for (std::size_t first = 0; first < rows; first += kRun) {
    prefetch_rows(wanted, first_wanted + first, kRun);
    const std::size_t end = std::min(first + kRun, rows);
#pragma GCC unroll 4
    for (std::size_t row = first; row < end; ++row) visit(row);
  }
}

}  // namespace

CachedSort::CachedSort(Order order, std::size_t most_rows)
    : order_(order),
      places_(std::make_unique_for_overwrite<std::uint32_t[]>(most_rows)),
      words_(std::make_unique_for_overwrite<std::uint32_t[]>(most_rows)) {}

void CachedSort::sort(const Table& from, const Table& to) {
  const std::size_t rows = from.size();
  if (rows <= kMostInsertedRows) {
    copy_table(from, to);
    return sort_by_insertion(to);
  }
  const RankRange range = rank_range(from.keys, order_);
  const auto width = static_cast<unsigned>(std::bit_width(range.greatest - range.least));
  if (width == 0) return copy_table(from, to);

  const unsigned enough = std::bit_width(rows) + kSpareBits + idle_exponent_bits(from.keys.type, width);
  const unsigned bits = std::min(width <= enough + 2 ? width : enough, 2 * kMostDigitBits);
  place_keys(from.keys, order_, range, bits, places_.get());
  order_by_places(from.keys, to.keys, bits);
  for_each_column(from, to, [rows, order = places_.get()](const auto* __restrict in, auto* __restrict out) {
#pragma GCC unroll 4
    for (std::size_t row = 0; row < rows; ++row) out[row] = in[order[row]];
  });
  if (bits < width) mend(to, from, range, bits);
}

void CachedSort::order_by_places(Items from, Items to, unsigned bits) {
  const std::size_t rows = from.size;
  std::uint32_t* __restrict const places = places_.get();
  std::uint32_t* __restrict const words = words_.get();
  const unsigned low_bits = bits / 2;
  const std::uint32_t low_mask = (1u << low_bits) - 1;
  std::uint32_t low[1 << kMostDigitBits];
  std::uint32_t high[1 << kMostDigitBits];
  std::fill_n(low, 1 << low_bits, 0);
  std::fill_n(high, 1 << (bits - low_bits), 0);

  for_each_row(rows, to, 0, [&](std::size_t row) {
    ++low[places[row] & low_mask];
    ++high[places[row] >> low_bits];
  });
  count_to_starts(low, low_bits);
  count_to_starts(high, bits - low_bits);
#pragma GCC unroll 4
  for (std::uint32_t row = 0; row < rows; ++row) {
    words[low[places[row] & low_mask]++] = places[row] >> low_bits << kRowBits | row;
  }
  for_each_row(rows, from, rows,
               [&](std::size_t i) { places[high[words[i] >> kRowBits]++] = words[i] & ((1u << kRowBits) - 1); });
}

void CachedSort::mend(const Table& table, const Table& spare, RankRange range, unsigned bits) {
  const auto place_of = [&](std::size_t row) {
    std::uint32_t place = 0;
    place_keys(table.keys.slice(row, 1), order_, range, bits, &place);
    return place;
  };
  for (std::size_t row = 1; (row = next_descent(table.keys, order_, row)) < table.size();) {
    const std::size_t at = insertion_point(table.keys, order_, row);
    if (row - at <= kMostInsertedRows) {
      insert(table, row++, at);
      continue;
    }
    // Many rows share this place. Their own range is narrower by `bits`.
    const std::uint32_t place = place_of(row);
    const auto shares = [&](std::size_t other) { return place_of(other) == place; };
    const std::size_t first =
        *std::ranges::partition_point(std::views::iota(std::size_t{0}, at + 1), std::not_fn(shares));
    const auto later = std::views::iota(row, table.size());
    const std::size_t end = row + (std::ranges::partition_point(later, shares) - later.begin());
    copy_table(table.slice(first, end - first), spare.slice(first, end - first));
    sort(spare.slice(first, end - first), table.slice(first, end - first));
    row = end;
  }
}

void CachedSort::insert(const Table& table, std::size_t row, std::size_t at) const {
  for_each_column({}, table, [&](const auto*, auto* words) {
    for (std::size_t i = row; i > at; --i) std::swap(words[i], words[i - 1]);
  });
}

void CachedSort::sort_by_insertion(const Table& table) const {
  for (std::size_t row = 1; row < table.size(); ++row) insert(table, row, insertion_point(table.keys, order_, row));
}

}  // namespace lanewise::primitives::cpu
