// A block of B is packed into the second-level cache, and each strip of A passes over it with a tile of sums in
// registers. Threads share nothing but the operands, so none ever waits for another.
#include "primitives/tiles/cpu_pairs.hpp"

#include <memory>
#include <numeric>

// clang-format off
#define HWY_TARGET_INCLUDE "primitives/tiles/cpu_pairs.cpp"
#include "primitives/cpu/simd.hpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/cache_control.h>
#include "primitives/tiles/cpu_vectors-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace lanewise::primitives::cpu::HWY_NAMESPACE {

template <typename T>
class PairSummer {
 public:
  explicit PairSummer(const Pairs<T>& pairs)
      : pairs_(pairs), packed_(reinterpret_cast<T*>(own_room().block)), slab_(reinterpret_cast<T*>(own_room().slab)) {}

  void run() {
    // Blocks of one depth, so that the last is not a short one.
    const std::size_t blocks = std::max<std::size_t>(divide_up(pairs_.depth, kPackedDepth), 1);
    const std::size_t most = divide_up(pairs_.depth, blocks * kCacheLine) * kCacheLine;
    for (std::size_t column = 0; column < pairs_.b.count; column += kBlockColumns) {
      const Lines<T> columns = pairs_.b.from(column, kBlockColumns);
      for (std::size_t block = 0; block < blocks; ++block) {
        first_ = block * most;
        depth_ = std::min(most, pairs_.depth - first_);
        kept_ = block == 0 ? pairs_.beta : 1;
        is_last_ = block + 1 == blocks;
        if (packs_blocks_) pack_block(columns);
        for (std::size_t row = 0; row < pairs_.a.count; row += kStripRows) sum_strip(row, column, columns.count);
      }
    }
    if (pairs_.streams) hwy::FlushStream();
  }

 private:
  static constexpr hn::ScalableTag<T> d{};
  using Vec = hn::Vec<decltype(d)>;
  static constexpr std::size_t kLanes = hn::MaxLanes(d);
  /// What 32 registers hold, or 16.
  static constexpr std::size_t kVectors = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON ? 4 : 2;
  static constexpr std::size_t kPanel = kVectors * kLanes;
  static constexpr std::size_t kBlockColumns = kBlockRowBytes / sizeof(T);
  static constexpr std::size_t kCacheLine = 64 / sizeof(T);
  static constexpr std::size_t kSlabPitch = kStripRows * kPackedDepth + kCacheLine;

  /// Where a tile's operands and results are. A step leads from one number of the lines to the next.
  struct Strip {
    const T* rows[kStripRows];
    std::size_t step;
  };
  struct Panel {
    const T* data;
    std::size_t step;
  };
  struct Results {
    T* data;
    std::size_t stride;
    std::size_t rows;
    bool streams;
  };

  /// The last panel is no wider than it must be.
  static std::size_t panel_width(std::size_t columns_left) {
    return columns_left >= kPanel ? kPanel : std::bit_ceil(divide_up(columns_left, kLanes)) * kLanes;
  }

  /// By panel, number and column.
  void pack_block(const Lines<T>& columns) {
    for (std::size_t first = 0; first < depth_; first += kCacheLine) {
      const std::size_t end = std::min(first + kCacheLine, depth_);
      for (std::size_t column = 0; column < columns.count; column += kPanel) {
        pack_panel(columns.from(column, kPanel), first, end, packed_ + column * depth_);
      }
    }
  }

  void pack_panel(const Lines<T>& columns, std::size_t first, std::size_t end, T* HWY_RESTRICT to) const {
    const std::size_t width = panel_width(columns.count);
    if (!columns.contiguous && columns.count == kPanel) {
      for (std::size_t i = first; i < end; ++i)
        std::memcpy(to + i * kPanel, columns.at(0, first_ + i), kPanel * sizeof(T));
      return;
    }
    if (columns.count != width) std::fill(to + first * width, to + end * width, T{0});
    if (!columns.contiguous) {
      for (std::size_t i = first; i < end; ++i) std::copy_n(columns.at(0, first_ + i), columns.count, to + i * width);
      return;
    }
    std::size_t column = 0;
    for (; end - first == kCacheLine && column + kLanes <= columns.count; column += kLanes) {
      for (std::size_t i = 0; i < kLanes; ++i)
        __builtin_prefetch(columns.at(column + i + kLanes, first_ + first), 0, 2);
      for (std::size_t i = first; i < end; i += kLanes) {
        turn_square(columns.at(column, first_ + i), columns.stride, to + i * width + column, width);
      }
    }
    for (; column < columns.count; ++column) {
      const T* from = columns.at(column, first_);
#pragma clang loop vectorize(disable)
      for (std::size_t i = first; i < end; ++i) to[i * width + column] = from[i];
    }
  }

  /// A strip of a transposed A uses little of each line of the cache, so several are packed together.
  void pack_slab(std::size_t first_row) const {
    constexpr std::size_t kCopied = std::bit_ceil(kStripRows);
    constexpr std::size_t kAhead = 12;
    const Lines<T> rows = pairs_.a.from(first_row, kSlabRows + kCopied - kStripRows);
    const T* from = rows.at(0, first_);
    T* const end = slab_ + depth_ * kStripRows;
    for (T* to = slab_; to != end; to += kStripRows, from += rows.stride) {
      for (std::size_t row = 0; row <= kSlabRows; row += kCacheLine)
        __builtin_prefetch(from + kAhead * rows.stride + row);
      HWY_UNROLL(8)
      for (std::size_t row = 0; row < kSlabRows; row += kStripRows) {
        if (row + kCopied <= rows.count) {
          std::memcpy(to + row / kStripRows * kSlabPitch, from + row, kCopied * sizeof(T));
        } else if (row < rows.count) {
          std::copy(from + row, from + rows.count, to + row / kStripRows * kSlabPitch);
        }
      }
    }
  }

  /// A row past the last repeats it.
  void find_strip(std::size_t first_row, std::size_t count) {
    const bool is_packed = !pairs_.a.contiguous && packs_slabs_;
    if (is_packed && first_row % kSlabRows == 0) pack_slab(first_row);
    const Lines<T> rows =
        is_packed ? Lines<T>{slab_ + first_row % kSlabRows / kStripRows * kSlabPitch, count, kStripRows, false}
                  : Lines<T>{pairs_.a.at(first_row, first_), count, pairs_.a.stride, pairs_.a.contiguous};
    for (std::size_t i = 0; i < kStripRows; ++i) strip_.rows[i] = rows.at(std::min(i, count - 1), 0);
    strip_.step = rows.contiguous ? 1 : rows.stride;
  }

  void sum_strip(std::size_t row, std::size_t first_column, std::size_t columns) {
    const std::size_t rows = std::min(kStripRows, pairs_.a.count - row);
    find_strip(row, rows);
    // Each tile fetches one row of the next strip. The rows for which there is no tile are fetched here.
    const auto next_row = [&](std::size_t i) {
      return pairs_.a.contiguous ? pairs_.a.at(row + kStripRows + i, first_) : strip_.rows[0];
    };
    for (std::size_t i = divide_up(columns, kPanel); i < kStripRows && pairs_.a.contiguous; ++i) {
      for (std::size_t at = 0; at < depth_; at += kCacheLine) __builtin_prefetch(next_row(i) + at, 0, 2);
    }
    T* out = pairs_.out + row * pairs_.out_stride + first_column;
    for (std::size_t column = 0; column < columns; column += kPanel) {
      ahead_ = next_row(column / kPanel);
      const std::size_t width = std::min(kPanel, columns - column);
      const Panel panel = packs_blocks_ ? Panel{packed_ + column * depth_, panel_width(width)}
                                        : Panel{pairs_.b.at(first_column + column, first_), pairs_.b.stride};
      if (width == panel_width(width)) {
        sum_tile(width, panel, {out + column, pairs_.out_stride, rows, pairs_.streams});
      } else {
        sum_ragged_tile(rows, width, panel, out + column);
      }
    }
    if (!is_last_ || (pairs_.bias == nullptr && !pairs_.rectifies)) return;
    for (std::size_t i = 0; i < rows; ++i) finish_row(out + i * pairs_.out_stride, first_column, columns);
  }

  void sum_ragged_tile(std::size_t rows, std::size_t columns, const Panel& panel, T* out) const {
    T whole[kStripRows * kPanel];
    for (std::size_t i = 0; i < rows && kept_ != 0; ++i) {
      std::fill_n(whole + i * kPanel, kPanel, T{0});
      std::copy_n(out + i * pairs_.out_stride, columns, whole + i * kPanel);
    }
    sum_tile(panel_width(columns), panel, {whole, kPanel, rows, false});
    for (std::size_t i = 0; i < rows; ++i) std::copy_n(whole + i * kPanel, columns, out + i * pairs_.out_stride);
  }

  void sum_tile(std::size_t width, const Panel& panel, const Results& out) const {
    const auto run = [&]<Term term>() {
      if (width == kPanel) return sum_tile<term, kVectors>(panel, out);
      if (width == kLanes) return sum_tile<term, 1>(panel, out);
      sum_tile<term, 2>(panel, out);
    };
    if (pairs_.term == Term::Product) return run.template operator()<Term::Product>();
    run.template operator()<Term::SquaredDifference>();
  }

  template <Term term, std::size_t vectors>
  static HWY_INLINE void add_terms(Vec (&sums)[kStripRows * vectors], const Strip& strip, const Panel& panel,
                                   std::size_t index) {
    Vec b[vectors];
    for (std::size_t j = 0; j < vectors; ++j) b[j] = hn::LoadU(d, panel.data + index * panel.step + j * kLanes);
    HWY_UNROLL(24)
    for (std::size_t i = 0; i < kStripRows * vectors; ++i) {
      sums[i] = add_term(term, hn::Set(d, strip.rows[i / vectors][index * strip.step]), b[i % vectors], sums[i]);
    }
  }

  template <Term term, std::size_t vectors>
  HWY_NOINLINE void sum_tile(const Panel panel, const Results& results) const {
    constexpr std::size_t kSums = kStripRows * vectors;
    const auto [out, stride, rows, streams] = results;
    const Strip strip = strip_;
    const auto place = [&](std::size_t i) { return out + i / vectors * stride + i % vectors * kLanes; };
    Vec sums[kSums];
    HWY_UNROLL(24)
    for (std::size_t i = 0; i < kSums; ++i) sums[i] = hn::Zero(d);
    // The results and the next strip come in a line at a time, while the sums are made.
    const T* ahead = ahead_;
    for (std::size_t i = depth_ / kCacheLine; i < kSums && !streams; ++i) __builtin_prefetch(place(i), 1);
    for (std::size_t first = 0; first < depth_; first += kCacheLine) {
      __builtin_prefetch(ahead + first, 0, 2);
      if (!streams) __builtin_prefetch(place(first / kCacheLine % kSums), 1);
      HWY_UNROLL(1)
      for (std::size_t i = first; i < std::min(first + kCacheLine, depth_); ++i)
        add_terms<term, vectors>(sums, strip, panel, i);
    }
    __builtin_prefetch(ahead + depth_, 0, 2);

    const Vec alpha = hn::Set(d, pairs_.alpha);
    const T kept = kept_;
    const bool takes_root = term == Term::SquaredDifference && pairs_.takes_root && is_last_;
    HWY_UNROLL(24)
    for (std::size_t i = 0; i < kSums; ++i) {
      if (i / vectors == rows) return;
      Vec result = term == Term::Product ? hn::Mul(alpha, sums[i]) : sums[i];
      if (kept != 0) result = hn::MulAdd(hn::Set(d, kept), hn::LoadU(d, place(i)), result);
      if (takes_root) result = hn::Sqrt(result);
      if (streams) {
        hn::Stream(result, d, place(i));
      } else {
        hn::StoreU(result, d, place(i));
      }
    }
  }

  void finish_row(T* HWY_RESTRICT out, std::size_t first_column, std::size_t columns) const {
    if (pairs_.bias != nullptr) {
      for (std::size_t i = 0; i < columns; ++i) out[i] += pairs_.bias[first_column + i];
    }
    if (pairs_.rectifies) {
      for (std::size_t i = 0; i < columns; ++i) out[i] = out[i] < 0 ? 0 : out[i];
    }
  }

  const Pairs<T>& pairs_;
  T* packed_;
  T* slab_;
  /// Operands with short stored rows are as good as packed.
  const bool packs_slabs_ = pairs_.a.stride > kSlabRows;
  const bool packs_blocks_ = pairs_.b.contiguous || pairs_.b.stride > kPanel ||
                             pairs_.b.count != panel_width(pairs_.b.count);
  /// The numbers of each line that the block holds.
  std::size_t first_ = 0;
  std::size_t depth_ = 0;
  /// The factor of what `out` holds. With 0 it is not read.
  T kept_ = 0;
  bool is_last_ = false;
  Strip strip_{};
  const T* ahead_ = nullptr;
};

template <typename T>
void sum_block(const Pairs<T>& pairs) {
  PairSummer<T>(pairs).run();
}

}  // namespace lanewise::primitives::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise::primitives::cpu {
namespace {

/// Less work than this, in terms, is not worth waking a thread for.
constexpr std::size_t kLeastUnitTerms = 1 << 20;
/// Each unit packs its own block of B. That is lost in the time of this many rows.
constexpr std::size_t kAmpleRows = 512;
constexpr std::size_t kUnitsPerThread = 4;
constexpr std::size_t kStreamingBytes = 32 << 20;

/// Products so small take less time than setting up a tile.
constexpr std::size_t kTinySide = 4;

template <typename T>
void multiply_tiny(const Pairs<T>& given) {
  // A copy, which no result can be taken to change.
  const Pairs<T> pairs = given;
  T b[kTinySide][kTinySide] = {};
  for (std::size_t i = 0; i < pairs.depth; ++i) {
    for (std::size_t column = 0; column < kTinySide; ++column)
      b[i][column] = *pairs.b.at(std::min(column, pairs.b.count - 1), i);
  }
  for (std::size_t row = 0; row < pairs.a.count; ++row) {
    T sums[kTinySide] = {};
    for (std::size_t i = 0; i < pairs.depth; ++i) {
      for (std::size_t column = 0; column < kTinySide; ++column) sums[column] += *pairs.a.at(row, i) * b[i][column];
    }
    T* out = pairs.out + row * pairs.out_stride;
    for (std::size_t column = 0; column < pairs.b.count; ++column) pairs.finish(out[column], column, sums[column]);
  }
}

/// The size of each of about `parts` equal parts, as a multiple of `unit`.
std::size_t part_of(std::size_t size, std::size_t parts, std::size_t unit) {
  return divide_up(divide_up(size, parts), unit) * unit;
}

}  // namespace

Room& own_room() {
  thread_local const auto kRoom = std::make_unique_for_overwrite<Room>();
  return *kRoom;
}

template <typename T>
void sum_pairs(const Pairs<T>& pairs) {
  const bool is_tiny = std::max({pairs.a.count, pairs.b.count, pairs.depth}) <= kTinySide;
  if (is_tiny && pairs.term == Term::Product) return multiply_tiny(pairs);
  if (pairs.few_side() != Side::Neither) return sum_few_pairs(pairs);
  LANEWISE_DISPATCH(sum_block<T>)(pairs);
}

template <typename T>
void sum_pairs(std::size_t count, const std::function<Pairs<T>(std::size_t)>& problem) {
  const Pairs<T> shape = problem(0);
  const std::size_t m = shape.a.count;
  const std::size_t n = shape.b.count;
  const std::size_t threads = thread_count();
  const std::size_t row_bytes = shape.few_side() == Side::A && !shape.b.contiguous
                                    ? std::clamp(n * sizeof(T) * count / threads, kBlockRowBytes, kFewRowBytes)
                                    : kBlockRowBytes;
  const std::size_t columns = part_of(n, divide_up(n * sizeof(T), row_bytes), 256 / sizeof(T));
  const std::size_t across = divide_up(n, columns);
  const double terms = static_cast<double>(std::max(m, kStripRows)) * columns * (shape.depth + 16);
  const std::size_t for_balance = std::min(divide_up(kUnitsPerThread * threads, across * count), m / kAmpleRows);
  const std::size_t for_threads =
      across * count >= kUnitsPerThread * threads ? 1 : threads / std::gcd(threads, across * count);
  const auto worthwhile = static_cast<std::size_t>(std::clamp<double>(terms / kLeastUnitTerms, 1, m));
  const std::size_t rows = part_of(m, std::min(std::max(for_balance, for_threads), worthwhile), kStripRows);
  const std::size_t down = divide_up(m, rows);

  const bool is_written_once = shape.term == Term::SquaredDifference && shape.depth <= kPackedDepth;
  const bool is_aligned = (reinterpret_cast<std::uintptr_t>(shape.out) | shape.out_stride * sizeof(T)) % 64 == 0;
  if (across * down == 1 && m * n * sizeof(T) < kStreamingBytes)
    return for_each_unit(count, [&](std::size_t unit) { sum_pairs(problem(unit)); });
  for_each_unit(count * across * down, [&](std::size_t unit) {
    Pairs<T> pairs = problem(unit / (across * down));
    const std::size_t row = unit % down * rows;
    const std::size_t column = unit / down % across * columns;
    pairs.a = pairs.a.from(row, rows);
    pairs.b = pairs.b.from(column, columns);
    pairs.out += row * pairs.out_stride + column;
    if (pairs.bias != nullptr) pairs.bias += column;
    pairs.streams = is_written_once && is_aligned && m * n * sizeof(T) >= kStreamingBytes;
    sum_pairs(pairs);
  });
}

template void sum_pairs(const Pairs<float>&);
template void sum_pairs(const Pairs<double>&);
template void sum_pairs(std::size_t, const std::function<Pairs<float>(std::size_t)>&);
template void sum_pairs(std::size_t, const std::function<Pairs<double>(std::size_t)>&);

}  // namespace lanewise::primitives::cpu
#endif
