// A histogram finds the bins of a block of items, and then counts them.
#include <algorithm>
#include <array>
#include <mutex>
#include <span>
#include <vector>

#include "primitives/cpu/algorithms.hpp"
#include "primitives/cpu/bin_guesses.hpp"

namespace lanewise::primitives::cpu {
namespace {

constexpr std::size_t kUnitRows = 64 << 10;
constexpr std::size_t kFoundRows = 256;
constexpr std::size_t kRowsAhead = 2 * kFoundRows;
/// Threads count on their own while that takes no more than this, or a twentieth of the data.
constexpr std::size_t kSpareBytes = 2 << 20;
/// Few bins are counted in several copies, so that equal items do not wait for each other.
constexpr std::size_t kCopies = 4;
constexpr std::size_t kMostCopiedBins = 1024;

template <typename T>
std::uint32_t search_edges(const Bins& bins, T item, std::uint32_t outside) {
  const T* const edges = bins.edges.as<T>();
  const std::size_t last = bins.edges.size - 1;
  if (!(item >= edges[0] && item <= *static_cast<const T*>(bins.highest))) return outside;
  const double guess = (static_cast<double>(item) - static_cast<double>(edges[0])) * bins.scale + bins.offset;
  const std::size_t bin = guess > 0 ? static_cast<std::int64_t>(std::min(guess, static_cast<double>(last))) : 0;
  if (edges[bin] <= item && (bin == last || item < edges[bin + 1])) return bin;
  return std::upper_bound(edges, edges + last + 1, item) - edges - 1;
}

/// Counting reads no items, so memory would stand idle meanwhile.
void prefetch(Items items) {
  const std::size_t bytes = items.size * size_of(items.type);
  for (std::size_t line = 0; line < bytes; line += 64) __builtin_prefetch(items.as<char>() + line);
}

class BinFinder {
 public:
  /// Measuring an edge costs about as much as searching for an item.
  BinFinder(const Bins& bins, std::size_t rows, std::size_t outside)
      : bins_(bins),
        ruler_(bins.edges.size != 0 && rows > 2 * bins.edges.size ? Ruler::of(bins) : std::nullopt),
        outside_(outside) {}

  /// Calls `count` with the bins of each block of the items. An item in no bin has the number past the last.
  template <typename Count>
  void for_each_block(Items items, const Count& count) const {
    std::array<std::uint32_t, kFoundRows> found;
    for (std::size_t first = 0; first < items.size; first += kFoundRows) {
      const Items block = items.slice(first, kFoundRows);
      prefetch(items.slice(std::min(first + kRowsAhead, items.size), kFoundRows));
      visit_type(block.type, [&]<typename T>(T) { find<T>(block, found.data()); });
      count(std::span(found.data(), block.size));
    }
  }

 private:
  template <typename T>
  void find(Items block, std::uint32_t* __restrict found) const {
    const T* const items = block.as<T>();
    if (ruler_) {
      if (guess_bins(block, bins_, *ruler_, outside_, found)) return;
      const std::span edges(bins_.edges.as<T>(), bins_.edges.size);
      for (std::size_t row = 0; row < block.size; ++row) {
        const std::size_t bin = std::min<std::size_t>(found[row], edges.size() - 1);
        found[row] -= static_cast<int>(bin == found[row]) & static_cast<int>(items[row] < edges[bin]);
      }
    } else if (bins_.edges.size != 0) {
      for (std::size_t row = 0; row < block.size; ++row) found[row] = search_edges(bins_, items[row], outside_);
    } else {
      take_as_bins(block, outside_, found);
    }
  }

  const Bins& bins_;
  std::optional<Ruler> ruler_;
  std::uint32_t outside_;
};

template <std::size_t kSlots>
void count_in_slots(std::span<const std::uint32_t> bins, std::uint64_t* __restrict slots) {
  std::size_t row = 0;
  for (; row + kCopies <= bins.size(); row += kCopies) {
    for (std::size_t copy = 0; copy < kCopies; ++copy) ++slots[bins[row + copy] * kSlots + copy % kSlots];
  }
  for (; row < bins.size(); ++row) ++slots[bins[row] * kSlots];
}

/// Each bin has `kSlots` counters in each thread.
template <std::size_t kSlots>
void count_privately(Items in, const BinFinder& finder, Items counts) {
  std::mutex merging;
  share_units(divide_up(in.size, kUnitRows), [&](Units& units) {
    std::vector<std::uint64_t> own((counts.size + 1) * kSlots);
    while (const auto unit = units.take()) {
      finder.for_each_block(in.slice(*unit * kUnitRows, kUnitRows),
                            [&](std::span<const std::uint32_t> bins) { count_in_slots<kSlots>(bins, own.data()); });
    }
    const std::lock_guard lock(merging);
    visit_word(size_of(counts.type), [&]<typename Count>(Count) {
      for (std::size_t slot = 0; slot < counts.size * kSlots; ++slot) counts.as<Count>()[slot / kSlots] += own[slot];
    });
  });
}

/// Each thread reads every item and counts those in its own share of the bins.
void count_by_shares(Items in, const BinFinder& finder, Items counts) {
  const std::size_t share = divide_up(counts.size, thread_count());
  for_each_unit(divide_up(counts.size, share), [&](std::size_t unit) {
    const std::size_t first = unit * share;
    const std::size_t mine = std::min(share, counts.size - first);
    visit_word(size_of(counts.type), [&]<typename Count>(Count) {
      finder.for_each_block(in, [&](std::span<std::uint32_t> bins) {
        // A branch on whose each item is could not be predicted.
        std::size_t kept = 0;
        for (const std::uint32_t bin : bins) {
          bins[kept] = bin;
          kept += bin - first < mine ? 1 : 0;
        }
        for (const std::uint32_t bin : bins.first(kept)) ++counts.as<Count>()[bin];
      });
    });
  });
}

}  // namespace

void histogram(Items in, const Bins& bins, Items counts) {
  std::fill_n(counts.as<std::byte>(), counts.size * size_of(counts.type), std::byte{0});
  const BinFinder finder(bins, in.size, counts.size);
  const std::size_t private_bytes = thread_count() * counts.size * sizeof(std::uint64_t);
  if (private_bytes > kSpareBytes + in.size * size_of(in.type) / 20) {
    count_by_shares(in, finder, counts);
  } else if (counts.size > kMostCopiedBins) {
    count_privately<1>(in, finder, counts);
  } else {
    count_privately<kCopies>(in, finder, counts);
  }
}

}  // namespace lanewise::primitives::cpu
