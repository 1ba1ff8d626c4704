// A stable radix sort, most significant part first. One pass through memory cuts the table into buckets that fit in a
// core's cache, and each is finished there.
#include <algorithm>
#include <bit>
#include <numeric>

#include "primitives/cpu/sort/cached_sort.hpp"
#include "primitives/cpu/sort/partition.hpp"

namespace lanewise::primitives::cpu {
namespace {

constexpr std::size_t kBucketRows = 16 << 10;
constexpr unsigned kMostBucketBits = 11;
/// Up to this many rows, one thread is done sooner than several.
constexpr std::size_t kMostRowsAlone = 48 << 10;
/// Keys that samples have failed to split this often are split evenly, which always makes progress.
constexpr unsigned kFittedLevels = 3;
constexpr std::size_t kUnitRows = 64 << 10;

/// Which of two tables is to hold the sorted rows.
enum class Into : bool { Data, Spare };

template <typename Body>
void for_each_slice(std::size_t rows, const Body& body) {
  for_each_unit(divide_up(rows, kUnitRows), [&](std::size_t unit) { body(unit * kUnitRows); });
}

bool is_sorted(Items keys, Order order) {
  const auto ascends = [&](Items run) { return next_descent(run, order, 1) >= run.size; };
  if (!ascends(keys.slice(0, 256))) return false;
  std::atomic<bool> sorted = true;
  for_each_slice(keys.size, [&](std::size_t first) {
    if (sorted && !ascends(keys.slice(first, kUnitRows + 1))) sorted = false;
  });
  return sorted;
}

void sort_cached(CachedSort& sorter, const Table& data, const Table& spare, Into into) {
  sorter.sort(data, spare);
  if (into == Into::Data) copy_table(spare, data);
}

Splitter splitter_for(Items keys, Order order, unsigned level) {
  if (level >= kFittedLevels) return Splitter::even(rank_range(keys, order), order, kMostBucketBits);
  const auto bits = static_cast<unsigned>(std::bit_width(keys.size / kBucketRows));
  return Splitter::fitted(keys, order, std::clamp(bits, 4u, kMostBucketBits));
}

void sort_large(const Table& data, const Table& spare, Into into, Order order, unsigned level) {
  if (is_sorted(data.keys, order)) {
    if (into == Into::Data) return;
    return for_each_slice(data.size(), [&](std::size_t first) {
      copy_table(data.slice(first, kUnitRows), spare.slice(first, kUnitRows));
    });
  }

  const std::vector<std::size_t> starts = partition(data, spare, splitter_for(data.keys, order, level));
  const Into next = into == Into::Data ? Into::Spare : Into::Data;
  const auto rows_of = [&](std::size_t bucket) { return starts[bucket + 1] - starts[bucket]; };
  const auto in = [&](const Table& table, std::size_t bucket) { return table.slice(starts[bucket], rows_of(bucket)); };
  const std::size_t buckets = starts.size() - 1;
  const std::size_t run = std::max<std::size_t>(buckets / (32 * thread_count()), 1);
  share_units(divide_up(buckets, run), [&](Units& units) {
    CachedSort sorter(order, std::min(data.size(), CachedSort::kMostRows));
    while (const auto unit = units.take()) {
      for (std::size_t bucket = *unit * run; bucket < std::min(buckets, (*unit + 1) * run); ++bucket) {
        if (rows_of(bucket) <= CachedSort::kMostRows) sort_cached(sorter, in(spare, bucket), in(data, bucket), next);
      }
    }
  });
  for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
    if (rows_of(bucket) > CachedSort::kMostRows)
      sort_large(in(spare, bucket), in(data, bucket), next, order, level + 1);
  }
}

std::size_t column_bytes(std::size_t rows, std::size_t item_size) { return divide_up(rows * item_size, 64) * 64; }

}  // namespace

std::size_t sort_spare_bytes(std::size_t rows, std::size_t key_size, std::size_t value_size) {
  return column_bytes(rows, key_size) + column_bytes(rows, value_size);
}

std::size_t argsort_spare_bytes(std::size_t rows, std::size_t key_size, std::size_t index_size) {
  return column_bytes(rows, key_size) + sort_spare_bytes(rows, key_size, index_size);
}

void sort(Items keys, Items values, Order order, void* spare) {
  if (keys.size < 2 || order.begin_bit == order.end_bit) return;
  const Table data{keys, values};
  Table other = data;
  other.keys.data = spare;
  if (values.data) other.values.data = other.keys.as<std::byte>() + column_bytes(keys.size, size_of(keys.type));
  if (keys.size > kMostRowsAlone) return sort_large(data, other, Into::Data, order, 0);
  CachedSort sorter(order, keys.size);
  sort_cached(sorter, data, other, Into::Data);
}

void argsort(Items keys, Items indices, Order order, void* spare) {
  const Table table{{keys.type, spare, keys.size}, indices.slice(0, keys.size)};
  for_each_slice(keys.size, [&](std::size_t first) {
    const Table part = table.slice(first, kUnitRows);
    copy_table({keys.slice(first, kUnitRows), {}}, part);
    visit_word(size_of(indices.type), [&]<typename Index>(Index) {
      std::iota(part.values.as<Index>(), part.values.as<Index>() + part.size(), static_cast<Index>(first));
    });
  });
  sort(table.keys, table.values, order, table.keys.as<std::byte>() + column_bytes(keys.size, size_of(keys.type)));
}

}  // namespace lanewise::primitives::cpu
