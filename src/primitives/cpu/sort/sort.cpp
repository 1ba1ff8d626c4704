// A stable radix sort, most significant part first. One pass through memory cuts the table into buckets that fit in a
// core's cache, and each is finished there. Keys without values take a quicksort where they can.
#include <algorithm>
#include <bit>
#include <numeric>

#include "primitives/cpu/sort/cached_sort.hpp"
#include "primitives/cpu/sort/partition.hpp"
#include "primitives/cpu/sort/quicksort.hpp"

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

/// Sorts buckets on one thread.
class BucketSorter {
 public:
  BucketSorter(Order order, std::size_t most_rows) : sorter_(order, most_rows), most_rows_(most_rows) {}

  /// Keys that both tables share are left in any order.
  void sort(const Table& data, const Table& spare, Into into) {
    Table to = spare;
    if (spare.keys.data == data.keys.data) {
      if (!own_keys_) own_keys_ = std::make_unique_for_overwrite<std::uint64_t[]>(most_rows_);
      to.keys.data = own_keys_.get();
    }
    sorter_.sort(data, to);
    if (into == Into::Data) copy_table(spare, data);
  }

 private:
  CachedSort sorter_;
  std::size_t most_rows_;
  std::unique_ptr<std::uint64_t[]> own_keys_;
};

Splitter splitter_for(Items keys, Order order, unsigned level) {
  if (level >= kFittedLevels) return Splitter::even(rank_range(keys, order), order, kMostBucketBits);
  const auto bits = static_cast<unsigned>(std::bit_width(keys.size / kBucketRows));
  return Splitter::fitted(keys, order, std::clamp(bits, 4u, kMostBucketBits));
}

/// Gives each row the key that its value indexes.
void look_up_keys(const Table& table, const void* indexed_keys) {
  for_each_slice(table.size(), [&](std::size_t first) {
    const Table part = table.slice(first, kUnitRows);
    visit_word(size_of(part.keys.type), [&]<typename Key>(Key) {
      visit_word(size_of(part.values.type), [&]<typename Index>(Index) {
        std::transform(part.values.as<Index>(), part.values.as<Index>() + part.size(), part.keys.as<Key>(),
                       [&](Index index) { return static_cast<const Key*>(indexed_keys)[index]; });
      });
    });
  });
}

struct Job {
  Order order;
  /// In an argsort, the keys that the values index. They stay as they are, and the tables share one copy of them.
  const void* indexed_keys = nullptr;
};

void sort_large(Table data, const Table& spare, Into into, const Job& job, unsigned level) {
  if (is_sorted(data.keys, job.order)) {
    if (into == Into::Data) return;
    return for_each_slice(data.size(), [&](std::size_t first) {
      copy_table(data.slice(first, kUnitRows), spare.slice(first, kUnitRows));
    });
  }

  const std::vector<std::size_t> starts = partition(data, spare, splitter_for(data.keys, job.order, level));
  if (data.keys.data == spare.keys.data) look_up_keys(spare, job.indexed_keys);
  if (job.indexed_keys != nullptr) data.keys = spare.keys;

  const Into next = into == Into::Data ? Into::Spare : Into::Data;
  const auto rows_of = [&](std::size_t bucket) { return starts[bucket + 1] - starts[bucket]; };
  const auto in = [&](const Table& table, std::size_t bucket) { return table.slice(starts[bucket], rows_of(bucket)); };
  const std::size_t buckets = starts.size() - 1;
  const std::size_t run = std::max<std::size_t>(buckets / (32 * thread_count()), 1);
  share_units(divide_up(buckets, run), [&](Units& units) {
    BucketSorter sorter(job.order, std::min(data.size(), CachedSort::kMostRows));
    while (const auto unit = units.take()) {
      for (std::size_t bucket = *unit * run; bucket < std::min(buckets, (*unit + 1) * run); ++bucket) {
        if (rows_of(bucket) <= CachedSort::kMostRows) sorter.sort(in(spare, bucket), in(data, bucket), next);
      }
    }
  });
  for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
    if (rows_of(bucket) > CachedSort::kMostRows) sort_large(in(spare, bucket), in(data, bucket), next, job, level + 1);
  }
}

std::size_t column_bytes(std::size_t rows, std::size_t item_size) { return divide_up(rows * item_size, 64) * 64; }

Table spare_for(Table table, void* memory) {
  table.keys.data = memory;
  if (table.values.data)
    table.values.data = table.keys.as<std::byte>() + column_bytes(table.size(), size_of(table.keys.type));
  return table;
}

}  // namespace

std::size_t sort_spare_bytes(std::size_t rows, std::size_t key_size, std::size_t value_size) {
  return column_bytes(rows, key_size) + column_bytes(rows, value_size);
}

void sort(Items keys, Items values, Order order, void* spare) {
  if (keys.size < 2 || is_sorted(keys, order)) return;
  if (!values.data && try_quicksort(keys, order)) return;
  const Table data{keys, values};
  if (keys.size > kMostRowsAlone) return sort_large(data, spare_for(data, spare), Into::Data, {order}, 0);
  BucketSorter(order, keys.size).sort(data, spare_for(data, spare), Into::Data);
}

void argsort(Items keys, Items indices, Order order, void* spare) {
  if (keys.size == 0) return;
  const Table data{keys, indices.slice(0, keys.size)};
  for_each_slice(keys.size, [&](std::size_t first) {
    const Items part = data.values.slice(first, kUnitRows);
    visit_word(size_of(part.type), [&]<typename Index>(Index) {
      std::iota(part.as<Index>(), part.as<Index>() + part.size, static_cast<Index>(first));
    });
  });
  const Table copy = spare_for(data, spare);
  if (keys.size > kMostRowsAlone) return sort_large(data, copy, Into::Data, {order, keys.data}, 0);
  copy_table(data, copy);
  BucketSorter(order, keys.size).sort(copy, {copy.keys, data.values}, Into::Spare);
}

}  // namespace lanewise::primitives::cpu
