// A block of B is packed into the second-level cache, a strip of A into the first, and a tile of sums stays in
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
// clang-format on

#ifndef LANEWISE_CPU_PAIRS_SHARED
#define LANEWISE_CPU_PAIRS_SHARED
namespace lanewise::primitives::cpu {

constexpr std::size_t kStripRows = 6;
constexpr std::size_t kBlockDepth = 384;
constexpr std::size_t kBlockRowBytes = 1536;

/// Whole strips, and whole lines of the cache.
constexpr std::size_t kSlabRows = 48;
/// With so few lines on one side, vectors run along the lines and not across them.
constexpr std::size_t kFewLines = 3;

struct alignas(64) Room {
  std::byte block[kBlockDepth * kBlockRowBytes];
  std::byte slab[kBlockDepth * kSlabRows * sizeof(double)];
};

static Room& own_room() {
  thread_local const auto kRoom = std::make_unique_for_overwrite<Room>();
  return *kRoom;
}

}  // namespace lanewise::primitives::cpu
#endif

HWY_BEFORE_NAMESPACE();
namespace lanewise::primitives::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
class PairSummer {
 public:
  explicit PairSummer(const Pairs<T>& pairs)
      : pairs_(pairs), packed_(reinterpret_cast<T*>(own_room().block)), slab_(reinterpret_cast<T*>(own_room().slab)) {}

  void run() {
    const bool is_long = pairs_.depth >= 4 * kLanes && pairs_.depth * kFewLines * sizeof(T) <= sizeof(Room::block);
    if (is_long && pairs_.b.count <= kFewLines && pairs_.a.contiguous) return sum_along_lines(true);
    if (is_long && pairs_.a.count <= kFewLines && pairs_.b.contiguous) return sum_along_lines(false);

    // Blocks of one depth, so that the last is not a short one.
    const std::size_t blocks = std::max<std::size_t>(divide_up(pairs_.depth, kBlockDepth), 1);
    const std::size_t most = divide_up(pairs_.depth, blocks * kCacheLine) * kCacheLine;
    for (std::size_t column = 0; column < pairs_.b.count; column += kBlockColumns) {
      const Lines<T> columns = pairs_.b.from(column, kBlockColumns);
      for (std::size_t block = 0; block < blocks; ++block) {
        first_ = block * most;
        depth_ = std::min(most, pairs_.depth - first_);
        kept_ = block == 0 ? pairs_.beta : 1;
        is_last_ = block + 1 == blocks;
        pack_block(columns);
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
    const std::size_t step = columns.contiguous ? 1 : columns.stride;
    for (std::size_t column = 0; column < columns.count; ++column) {
      const T* from = columns.at(column, first_);
      __builtin_prefetch(from + (end + kCacheLine) * step);
#pragma clang loop vectorize(disable)
      for (std::size_t i = first; i < end; ++i) to[i * width + column] = from[i * step];
    }
  }

  /// A strip of a transposed A uses little of each line of the cache, so several are fetched together.
  void pack_slab(const Lines<T>& rows) const {
    constexpr std::size_t kAhead = 8;
    for (std::size_t i = 0; i < depth_; ++i) {
      for (std::size_t row = 0; row <= kSlabRows; row += kCacheLine)
        __builtin_prefetch(rows.at(row, first_ + i + kAhead));
      std::copy_n(rows.at(0, first_ + i), rows.count, slab_ + i * kSlabRows);
      std::fill(slab_ + i * kSlabRows + rows.count, slab_ + (i + 1) * kSlabRows, T{0});
    }
  }

  /// The strip keeps A's orientation.
  void pack_strip(std::size_t first_row, std::size_t count) {
    if (pairs_.a.contiguous) {
      for (std::size_t i = 0; i < kStripRows; ++i) {
        std::copy_n(pairs_.a.at(first_row + std::min(i, count - 1), first_), depth_, strip_ + i * kBlockDepth);
      }
      return;
    }
    if (first_row % kSlabRows == 0) pack_slab(pairs_.a.from(first_row, kSlabRows));
    for (std::size_t i = 0; i < depth_; ++i) {
      std::memcpy(strip_ + i * kStripRows, slab_ + i * kSlabRows + first_row % kSlabRows, kStripRows * sizeof(T));
    }
  }

  void sum_strip(std::size_t row, std::size_t first_column, std::size_t columns) {
    const Lines<T> rows = pairs_.a.from(row, kStripRows);
    pack_strip(row, rows.count);
    T* out = pairs_.out + row * pairs_.out_stride + first_column;
    for (std::size_t column = 0; column < columns; column += kPanel) {
      // Each tile fetches one row of the next strip.
      const std::size_t next = row + kStripRows + column / kPanel;
      ahead_ = rows.contiguous && next < pairs_.a.count ? pairs_.a.at(next, first_) : strip_;
      const std::size_t width = std::min(kPanel, columns - column);
      if (rows.count == kStripRows && width == panel_width(width)) {
        sum_tile(width, packed_ + column * depth_, out + column, pairs_.out_stride, pairs_.streams);
      } else {
        sum_ragged_tile(rows.count, width, packed_ + column * depth_, out + column);
      }
    }
    if (!is_last_) return;
    for (std::size_t i = 0; i < rows.count; ++i) finish_row(out + i * pairs_.out_stride, first_column, columns);
  }

  void sum_ragged_tile(std::size_t rows, std::size_t columns, const T* panel, T* out) const {
    T whole[kStripRows * kPanel] = {};
    for (std::size_t i = 0; i < rows && kept_ != 0; ++i)
      std::copy_n(out + i * pairs_.out_stride, columns, whole + i * kPanel);
    sum_tile(panel_width(columns), panel, whole, kPanel, false);
    for (std::size_t i = 0; i < rows; ++i) std::copy_n(whole + i * kPanel, columns, out + i * pairs_.out_stride);
  }

  void sum_tile(std::size_t width, const T* panel, T* out, std::size_t stride, bool streams) const {
    const auto run = [&]<Term term>() {
      if (width == kPanel) return sum_tile<term, kVectors>(panel, out, stride, streams);
      if (width == kLanes) return sum_tile<term, 1>(panel, out, stride, streams);
      sum_tile<term, 2>(panel, out, stride, streams);
    };
    if (pairs_.term == Term::Product) return run.template operator()<Term::Product>();
    run.template operator()<Term::SquaredDifference>();
  }

  static HWY_INLINE Vec add_term(Term term, Vec a, Vec b, Vec sum) {
    return term == Term::Product ? hn::MulAdd(a, b, sum) : hn::MulAdd(hn::Sub(a, b), hn::Sub(a, b), sum);
  }

  template <Term term, std::size_t vectors>
  HWY_INLINE void add_terms(Vec (&sums)[kStripRows * vectors], const T* panel, std::size_t index) const {
    Vec b[vectors];
    for (std::size_t j = 0; j < vectors; ++j) b[j] = hn::Load(d, panel + (index * vectors + j) * kLanes);
    HWY_UNROLL(24)
    for (std::size_t i = 0; i < kStripRows * vectors; ++i) {
      sums[i] =
          add_term(term, hn::Set(d, strip_[i / vectors * row_step_ + index * index_step_]), b[i % vectors], sums[i]);
    }
  }

  template <Term term, std::size_t vectors>
  HWY_NOINLINE void sum_tile(const T* panel, T* out, std::size_t stride, bool streams) const {
    constexpr std::size_t kSums = kStripRows * vectors;
    const auto place = [&](std::size_t i) { return out + i / vectors * stride + i % vectors * kLanes; };
    Vec sums[kSums];
    HWY_UNROLL(24)
    for (std::size_t i = 0; i < kSums; ++i) sums[i] = hn::Zero(d);
    // The results and the next strip come in a line at a time, while the sums are made.
    __builtin_prefetch(ahead_ + depth_, 0, 2);
    for (std::size_t i = depth_ / kCacheLine; i < kSums && !streams; ++i) __builtin_prefetch(place(i), 1);
    for (std::size_t first = 0; first < depth_; first += kCacheLine) {
      __builtin_prefetch(ahead_ + first, 0, 2);
      if (!streams) __builtin_prefetch(place(first / kCacheLine % kSums), 1);
      HWY_UNROLL(1)
      for (std::size_t i = first; i < std::min(first + kCacheLine, depth_); ++i)
        add_terms<term, vectors>(sums, panel, i);
    }

    const Vec alpha = hn::Set(d, pairs_.alpha);
    const T kept = kept_;
    const bool takes_root = term == Term::SquaredDifference && pairs_.takes_root && is_last_;
    HWY_UNROLL(24)
    for (std::size_t i = 0; i < kSums; ++i) {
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

  T sum_line(const T* a, const T* b) const {
    constexpr std::size_t kChains = 4;
    Vec sums[kChains] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
    std::size_t i = 0;
    for (; i + kChains * kLanes <= pairs_.depth; i += kChains * kLanes) {
      for (std::size_t j = 0; j < kChains; ++j) {
        sums[j] = add_term(pairs_.term, hn::LoadU(d, a + i + j * kLanes), hn::LoadU(d, b + i + j * kLanes), sums[j]);
      }
    }
    T sum = hn::GetLane(hn::SumOfLanes(d, hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]))));
    for (; i < pairs_.depth; ++i)
      sum += hn::GetLane(add_term(pairs_.term, hn::Set(d, a[i]), hn::Set(d, b[i]), hn::Zero(d)));
    return sum;
  }

  /// The many lines are contiguous, and are read once from end to end. The few are packed.
  void sum_along_lines(bool rows_are_many) {
    const Lines<T>& many = rows_are_many ? pairs_.a : pairs_.b;
    const Lines<T>& few = rows_are_many ? pairs_.b : pairs_.a;
    for (std::size_t j = 0; j < few.count; ++j) {
      for (std::size_t i = 0; i < pairs_.depth; ++i) packed_[j * pairs_.depth + i] = *few.at(j, i);
    }
    for (std::size_t i = 0; i < many.count; ++i) {
      for (std::size_t j = 0; j < few.count; ++j) {
        T& out = pairs_.out[rows_are_many ? i * pairs_.out_stride + j : j * pairs_.out_stride + i];
        const T sum = pairs_.alpha * sum_line(many.at(i, 0), packed_ + j * pairs_.depth);
        out = pairs_.takes_root ? std::sqrt(sum) : pairs_.beta != 0 ? sum + pairs_.beta * out : sum;
      }
    }
    for (std::size_t i = 0; i < pairs_.a.count; ++i) finish_row(pairs_.out + i * pairs_.out_stride, 0, pairs_.b.count);
  }

  void finish_row(T* HWY_RESTRICT out, std::size_t first_column, std::size_t columns) const {
    if (pairs_.bias != nullptr) {
      for (std::size_t i = 0; i < columns; ++i) out[i] += pairs_.bias[first_column + i];
    }
    if (pairs_.rectifies) {
      for (std::size_t i = 0; i < columns; ++i) out[i] = out[i] < 0 ? 0 : out[i];
    }
  }

  const Pairs<T> pairs_;
  T* packed_;
  T* slab_;
  const std::size_t row_step_ = pairs_.a.contiguous ? kBlockDepth : 1;
  const std::size_t index_step_ = pairs_.a.contiguous ? 1 : kStripRows;
  /// The numbers of each line that the block holds.
  std::size_t first_ = 0;
  std::size_t depth_ = 0;
  /// The factor of what `out` holds. With 0 it is not read.
  T kept_ = 0;
  bool is_last_ = false;
  const T* ahead_ = nullptr;
  alignas(64) T strip_[kStripRows * kBlockDepth];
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

/// The size of each of about `parts` equal parts, as a multiple of `unit`.
std::size_t part_of(std::size_t size, std::size_t parts, std::size_t unit) {
  return divide_up(divide_up(size, parts), unit) * unit;
}

}  // namespace

template <typename T>
void sum_pairs(const Pairs<T>& pairs) {
  LANEWISE_DISPATCH(sum_block<T>)(pairs);
}

template <typename T>
void sum_pairs(std::size_t count, const std::function<Pairs<T>(std::size_t)>& problem) {
  const Pairs<T> shape = problem(0);
  const std::size_t m = shape.a.count;
  const std::size_t n = shape.b.count;
  const std::size_t columns = part_of(n, divide_up(n * sizeof(T), kBlockRowBytes), 256 / sizeof(T));
  const std::size_t across = divide_up(n, columns);
  const double terms = static_cast<double>(std::max(m, kStripRows)) * columns * (shape.depth + 16);
  const std::size_t threads = thread_count();
  const std::size_t for_balance = std::min(divide_up(kUnitsPerThread * threads, across * count), m / kAmpleRows);
  const std::size_t for_threads =
      across * count >= kUnitsPerThread * threads ? 1 : threads / std::gcd(threads, across * count);
  const auto worthwhile = static_cast<std::size_t>(std::clamp<double>(terms / kLeastUnitTerms, 1, m));
  const std::size_t rows = part_of(m, std::min(std::max(for_balance, for_threads), worthwhile), kStripRows);
  const std::size_t down = divide_up(m, rows);

  const bool is_written_once = shape.term == Term::SquaredDifference && shape.depth <= kBlockDepth;
  const bool is_aligned = (reinterpret_cast<std::uintptr_t>(shape.out) | shape.out_stride * sizeof(T)) % 64 == 0;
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
