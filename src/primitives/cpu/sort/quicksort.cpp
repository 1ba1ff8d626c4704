#include "primitives/cpu/sort/quicksort.hpp"

#include <bit>
#include <mutex>
#include <vector>

#include "primitives/cpu/sort/words.hpp"

namespace lanewise::primitives::cpu {
namespace {

/// Up to this many bytes, one thread is done sooner than several.
constexpr std::size_t kMostBytesAlone = 64 << 10;
/// Each thread's least part of one partition.
constexpr std::size_t kLeastSharedBytes = 512 << 10;

std::size_t bytes_of(Items keys) { return keys.size * size_of(keys.type); }

struct Range {
  Items keys;
  int unsafe_levels;
};

class Quicksort {
 public:
  Quicksort(const WordSteps& steps, Coding coding) : steps_(steps), coding_(coding) {}

  void sort(Items keys) {
    const int unsafe_levels = 2 * std::bit_width(keys.size);
    if (bytes_of(keys) <= kMostBytesAlone || thread_count() == 1) return steps_.sort(keys, coding_, unsafe_levels);
    cut_together({keys, unsafe_levels}, std::max(3 * bytes_of(keys) / (2 * thread_count()), 2 * kLeastSharedBytes));
    unfinished_ = offered_ = waiting_.size();
    const std::size_t most_bytes = std::max(bytes_of(keys) / (32 * thread_count()), kMostBytesAlone / 4);
    for_each_unit(std::min(thread_count(), divide_up(bytes_of(keys), kMostBytesAlone)), [&](std::size_t) {
      while (const std::optional<Range> range = take()) finish(*range, most_bytes);
    });
  }

 private:
  /// While there are fewer ranges than threads, all work on one.
  void cut_together(Range range, std::size_t most_bytes) {
    if (bytes_of(range.keys) <= most_bytes) return waiting_.push_back(range);
    const auto pivot = steps_.choose_pivot(range.keys, coding_, range.unsafe_levels <= 0);
    if (!pivot) return;
    const std::size_t low = partition_together(range.keys, *pivot);
    cut_together({range.keys.slice(0, low), range.unsafe_levels - 1}, most_bytes);
    cut_together({range.keys.slice(low, SIZE_MAX), range.unsafe_levels - 1}, most_bytes);
  }

  /// Each thread partitions a part, and then the keys that lie on the wrong side of the whole change places.
  std::size_t partition_together(Items keys, std::int64_t pivot) const {
    const std::size_t parts = std::min(thread_count(), bytes_of(keys) / kLeastSharedBytes);
    const auto start_of = [&](std::size_t part) { return part == parts ? keys.size : keys.size / parts * part; };
    std::vector<std::size_t> middles(parts);
    std::atomic<std::size_t> lows = 0;
    for_each_unit(parts, [&](std::size_t part) {
      const std::size_t start = start_of(part);
      middles[part] = start + steps_.partition(keys.slice(start, start_of(part + 1) - start), coding_, pivot);
      lows += middles[part] - start;
    });

    const std::size_t low = lows;
    std::vector<std::pair<Items, Items>> swaps;
    Items early_highs{keys.type};
    Items late_lows{keys.type};
    const auto between = [&](std::size_t begin, std::size_t end) {
      return keys.slice(begin, std::max(begin, end) - begin);
    };
    for (std::size_t early = 0, late = 0; early < parts || early_highs.size != 0;) {
      if (early_highs.size == 0) {
        early_highs = between(middles[early], std::min(start_of(early + 1), low));
        ++early;
      } else if (late_lows.size == 0) {
        late_lows = between(std::max(start_of(late), low), middles[late]);
        ++late;
      } else {
        const std::size_t size = std::min({early_highs.size, late_lows.size, kMostBytesAlone / size_of(keys.type)});
        swaps.emplace_back(early_highs.slice(0, size), late_lows.slice(0, size));
        early_highs = early_highs.slice(size, SIZE_MAX);
        late_lows = late_lows.slice(size, SIZE_MAX);
      }
    }
    for_each_unit(swaps.size(), [&](std::size_t index) {
      const auto [early, late] = swaps[index];
      std::swap_ranges(early.as<std::byte>(), early.as<std::byte>() + bytes_of(early), late.as<std::byte>());
    });
    return low;
  }

  /// Leaves parts for other threads until its own is small.
  void finish(Range range, std::size_t most_bytes) {
    while (bytes_of(range.keys) > most_bytes) {
      const auto pivot = steps_.choose_pivot(range.keys, coding_, range.unsafe_levels-- <= 0);
      const std::size_t low = pivot ? steps_.partition(range.keys, coding_, *pivot) : 0;
      if (pivot) give({range.keys.slice(low, SIZE_MAX), range.unsafe_levels});
      range.keys.size = low;
    }
    steps_.sort(range.keys, coding_, range.unsafe_levels);
    --unfinished_;
  }

  void give(Range range) {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(range);
    ++unfinished_;
    ++offered_;
  }

  std::optional<Range> take() {
    while (unfinished_ != 0) {
      poll_until([&] { return offered_ != 0 || unfinished_ == 0; });
      const std::lock_guard lock(mutex_);
      if (waiting_.empty()) continue;
      const Range range = waiting_.back();
      waiting_.pop_back();
      --offered_;
      return range;
    }
    return std::nullopt;
  }

  const WordSteps& steps_;
  Coding coding_;
  std::mutex mutex_;
  std::vector<Range> waiting_;
  /// How many are waiting, for threads that do not hold the mutex.
  std::atomic<std::size_t> offered_ = 0;
  std::atomic<std::size_t> unfinished_ = 0;
};

bool has_twins(Items floats, Order order, const WordSteps& steps) {
  constexpr std::size_t kUnitKeys = 64 << 10;
  std::atomic<bool> found = false;
  for_each_unit(divide_up(floats.size, kUnitKeys), [&](std::size_t unit) {
    // The usual NaN has the greatest code, which is its place only in a rising order.
    if (!found && steps.has_twins(floats.slice(unit * kUnitKeys, kUnitKeys), !order.descending)) found = true;
  });
  return found;
}

}  // namespace

bool try_quicksort(Items keys, Order order) {
  const unsigned bits = 8 * size_of(keys.type);
  const WordSteps* const steps = word_steps(size_of(keys.type));
  if (steps == nullptr || order.end_bit - order.begin_bit != bits) return false;
  if (is_float(keys.type) && has_twins(keys, order, *steps)) return false;
  const std::int64_t below_sign = INT64_MAX >> (64 - bits);
  const bool is_unsigned = keys.type == Scalar::U32 || keys.type == Scalar::U64;
  Quicksort(*steps, {.if_negative = is_float(keys.type) ? below_sign : 0,
                     .always = (is_unsigned ? ~below_sign : 0) ^ (order.descending ? -1 : 0)})
      .sort(keys);
  return true;
}

}  // namespace lanewise::primitives::cpu
