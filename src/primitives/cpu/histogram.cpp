#include <algorithm>
#include <mutex>
#include <vector>

#include "primitives/cpu/algorithms.hpp"

namespace lanewise::primitives::cpu {
namespace {

constexpr std::size_t kUnitRows = 64 << 10;
/// Threads count on their own while that takes no more than this, or a twentieth of the data.
constexpr std::size_t kSpareBytes = 2 << 20;
/// Few bins are counted in several copies, so that equal items do not wait for each other.
constexpr std::size_t kCopies = 4;
constexpr std::size_t kMostCopiedBins = 1024;

/// Gives an item's bin, or `count` where it has none.
template <typename T>
struct OwnBin {
  std::size_t count;
  std::size_t operator()(T item) const { return std::min<std::uint64_t>(static_cast<std::int64_t>(item), count); }
};

template <typename T>
struct BinByEdges {
  BinByEdges(const Bins& bins, std::size_t count)
      : edges(bins.edges.as<T>()),
        last(bins.edges.size - 1),
        lowest(edges[0]),
        highest(*static_cast<const T*>(bins.highest)),
        scale(bins.scale),
        offset(bins.offset),
        count(count) {}

  std::size_t operator()(T item) const {
    if (!(item >= lowest && item <= highest)) return count;
    const double guess = (static_cast<double>(item) - static_cast<double>(lowest)) * scale + offset;
    const std::size_t bin = guess > 0 ? static_cast<std::int64_t>(std::min(guess, static_cast<double>(last))) : 0;
    if (edges[bin] <= item && (bin == last || item < edges[bin + 1])) return bin;
    return std::upper_bound(edges, edges + last + 1, item) - edges - 1;
  }

  const T* edges;
  std::size_t last;
  T lowest;
  T highest;
  double scale;
  double offset;
  std::size_t count;
};

template <typename T, typename BinOf>
void count_privately(Items in, const BinOf bin_of, Items counts) {
  const std::size_t copies = counts.size <= kMostCopiedBins ? kCopies : 1;
  std::mutex merging;
  share_units(divide_up(in.size, kUnitRows), [&](Units& units) {
    std::vector<std::uint64_t> own((counts.size + 1) * copies);
    while (const auto unit = units.take()) {
      const Items rows = in.slice(*unit * kUnitRows, kUnitRows);
      const auto count_rows = [items = rows.as<T>(), size = rows.size, bin_of, copies](std::uint64_t* __restrict into) {
        for (std::size_t row = 0; row < size; ++row) ++into[bin_of(items[row]) * copies + (row & (copies - 1))];
      };
      count_rows(own.data());
    }
    const std::lock_guard lock(merging);
    visit_word(size_of(counts.type), [&]<typename Count>(Count) {
      for (std::size_t slot = 0; slot < counts.size * copies; ++slot) {
        counts.as<Count>()[copies == 1 ? slot : slot / kCopies] += own[slot];
      }
    });
  });
}

/// Each thread reads every item and counts those in its own share of the bins.
template <typename T, typename BinOf>
void count_by_shares(Items in, const BinOf bin_of, Items counts) {
  const std::size_t share = divide_up(counts.size, thread_count());
  for_each_unit(divide_up(counts.size, share), [&](std::size_t unit) {
    const Items mine = counts.slice(unit * share, share);
    visit_word(size_of(counts.type), [&]<typename Count>(Count) {
      Count others = 0;
      for (const T item : std::span(in.as<T>(), in.size)) {
        const std::size_t bin = bin_of(item) - unit * share;
        ++*(bin < mine.size ? mine.as<Count>() + bin : &others);
      }
    });
  });
}

template <typename T, typename BinOf>
void count(Items in, const BinOf& bin_of, Items counts) {
  const std::size_t private_bytes = thread_count() * counts.size * sizeof(std::uint64_t);
  if (private_bytes <= kSpareBytes + in.size * sizeof(T) / 20) {
    count_privately<T>(in, bin_of, counts);
  } else {
    count_by_shares<T>(in, bin_of, counts);
  }
}

}  // namespace

void histogram(Items in, const Bins& bins, Items counts) {
  std::fill_n(counts.as<std::byte>(), counts.size * size_of(counts.type), std::byte{0});
  visit_type(in.type, [&]<typename T>(T) {
    if (bins.edges.size != 0) {
      count<T>(in, BinByEdges<T>(bins, counts.size), counts);
    } else if constexpr (std::is_integral_v<T>) {
      count<T>(in, OwnBin<T>{counts.size}, counts);
    }
  });
}

}  // namespace lanewise::primitives::cpu
