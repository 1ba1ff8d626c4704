#include "primitives/cpu/sort/partition.hpp"

#include <algorithm>
#include <numeric>
#include <span>

namespace lanewise::primitives::cpu {
namespace {

constexpr std::size_t kRowsAtOnce = 256;
constexpr std::size_t kLeastRowsPerPart = 32 << 10;

/// Short runs of keys from all along the table, so that one cache line gives several.
std::vector<std::uint64_t> sample_of(Items keys, Items& sample) {
  constexpr std::size_t kRun = 8;
  constexpr std::size_t kMostRuns = 16 << 10;
  const std::size_t runs = std::min(kMostRuns, keys.size / (32 * kRun));
  std::vector<std::uint64_t> storage(runs * kRun);
  sample = {keys.type, storage.data(), runs * kRun};
  const std::size_t stride = keys.size / runs;
  for (std::size_t run = 0; run < runs; ++run) {
    // The offset keeps the sample out of step with keys that repeat.
    const std::size_t first = run * stride + (run * 0x9e3779b97f4a7c15 >> 32) % (stride - kRun);
    std::memcpy(sample.slice(run * kRun, kRun).data, keys.slice(first, kRun).data, kRun * size_of(keys.type));
  }
  return storage;
}

/// Whether no stretch of the range has much more than its share of the sample, so that a curve would gain nothing.
bool is_flat(std::span<const std::uint32_t> counts, std::size_t sampled) {
  constexpr std::size_t kStretches = 64;
  const std::size_t width = counts.size() / kStretches;
  for (auto first = counts.begin(); first != counts.end(); first += width) {
    if (std::accumulate(first, first + width, std::size_t{0}) > 5 * sampled / (2 * kStretches)) return false;
  }
  return true;
}

/// Calls `visit(buckets, rows)` for short runs of the table.
template <typename Visit>
void for_each_run(const Table& table, const Splitter& splitter, const Visit& visit) {
  std::uint32_t buckets[kRowsAtOnce];
  for (std::size_t first = 0; first < table.size(); first += kRowsAtOnce) {
    const Table rows = table.slice(first, kRowsAtOnce);
    prefetch_rows(table.keys, first + 3 * kRowsAtOnce, kRowsAtOnce);
    splitter.assign(rows.keys, buckets);
    visit(buckets, rows.size());
  }
}

template <typename Word>
void scatter(const Word* __restrict in, const std::uint32_t* __restrict buckets, std::size_t rows,
             std::size_t* __restrict next, Word* __restrict out) {
#pragma GCC unroll 4
  for (std::size_t row = 0; row < rows; ++row) {
    Word* const place = out + next[buckets[row]]++;
    *place = in[row];
    // The processor follows only a few dozen streams by itself.
    __builtin_prefetch(reinterpret_cast<std::byte*>(place) + 64, 1);
  }
}

}  // namespace

Splitter Splitter::fitted(Items keys, Order order, unsigned bucket_bits) {
  Items sample{};
  const std::vector<std::uint64_t> storage = sample_of(keys, sample);
  RankRange range = rank_range(sample, order);
  if (range.least == range.greatest) {
    // The one rank that was seen gets a bucket, between those below and those above.
    const std::uint64_t highest = UINT64_MAX >> (64 - 8 * size_of(keys.type));
    return even({range.least - (range.least != 0), range.least + (range.least != highest)}, order, 2);
  }

  std::vector<std::uint32_t> pieces(sample.size);
  place_keys(sample, order, range, kCurveBits, pieces.data());
  Splitter splitter(order, range, bucket_bits);
  splitter.curve_.resize(std::size_t{1} << kCurveBits);
  for (const std::uint32_t piece : pieces) ++splitter.curve_[piece];
  if (is_flat(splitter.curve_, sample.size)) return even(range, order, bucket_bits);
  std::uint64_t below = 0;
  for (std::uint32_t& piece : splitter.curve_) {
    const auto start = static_cast<std::uint32_t>(below * 0xffff / sample.size);
    below += piece;
    piece = start << 16 | (static_cast<std::uint32_t>(below * 0xffff / sample.size) - start);
  }
  return splitter;
}

void Splitter::assign(Items keys, std::uint32_t* buckets) const {
  place_keys(keys, order_, range_, curve_.empty() ? bucket_bits_ : kCurvePlaceBits, buckets);
  if (!curve_.empty()) follow_curve(curve_.data(), bucket_bits_, buckets, keys.size);
}

std::vector<std::size_t> partition(const Table& from, const Table& to, const Splitter& splitter) {
  const std::size_t parts = std::min(divide_up(from.size(), kLeastRowsPerPart), 4 * thread_count());
  const std::size_t part_rows = divide_up(from.size(), parts);
  const auto part_of = [&](std::size_t part) { return from.slice(part * part_rows, part_rows); };

  std::vector<std::vector<std::size_t>> places(parts);
  for_each_unit(parts, [&](std::size_t part) {
    places[part].resize(splitter.buckets());
    for_each_run(part_of(part), splitter,
                 [counts = places[part].data()](const std::uint32_t* buckets, std::size_t rows) {
#pragma GCC unroll 4
                   for (const std::uint32_t bucket : std::span(buckets, rows)) ++counts[bucket];
                 });
  });

  std::vector<std::size_t> starts(splitter.buckets() + 1);
  for (std::size_t bucket = 0; bucket < splitter.buckets(); ++bucket) {
    std::size_t next = starts[bucket];
    for (auto& part : places) next += std::exchange(part[bucket], next);
    starts[bucket + 1] = next;
  }

  for_each_unit(parts, [&](std::size_t part) {
    std::vector<std::size_t> next[2] = {places[part], places[part]};
    std::size_t first = part * part_rows;
    for_each_run(part_of(part), splitter, [&](const std::uint32_t* buckets, std::size_t rows) {
      std::size_t column = 0;
      for_each_column(
          from, to, [&](const auto* in, auto* out) { scatter(in + first, buckets, rows, next[column++].data(), out); });
      first += rows;
    });
  });
  return starts;
}

}  // namespace lanewise::primitives::cpu
