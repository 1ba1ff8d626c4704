#include "primitives/cpu/totals.hpp"

// clang-format off
#define HWY_TARGET_INCLUDE "primitives/cpu/totals.cpp"
#include "primitives/cpu/simd.hpp"
#include <hwy/foreach_target.h>
#include "primitives/cpu/bit_masks-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace lanewise::primitives::cpu::HWY_NAMESPACE {

/// Narrow integers are widened as they are loaded.
template <typename T>
using LaneOf = std::conditional_t<(sizeof(T) < 4), std::int32_t, T>;

/// An exact sum without wider lanes: see `sum_from_halves`.
template <typename T, bool = std::is_integral_v<T>>
class Sum {
 public:
  HWY_INLINE Sum() : wrapped_(hn::Zero(d)), upper_(hn::Zero(d)) {}

  HWY_INLINE void add(hn::Vec<hn::ScalableTag<LaneOf<T>>> items) {
    wrapped_ = hn::Add(wrapped_, items);
    if constexpr (sizeof(T) >= 4) upper_ = hn::Add(upper_, hn::ShiftRight<kHalf>(items));
  }

  HWY_INLINE void merge(const Sum& other) {
    wrapped_ = hn::Add(wrapped_, other.wrapped_);
    upper_ = hn::Add(upper_, other.upper_);
  }

  HWY_INLINE void store(Totals& totals) const {
    const LaneOf<T> wrapped = hn::GetLane(hn::SumOfLanes(d, wrapped_));
    if constexpr (sizeof(T) < 4) {
      totals.integer_sum = wrapped;
    } else {
      totals.integer_sum = sum_from_halves<T>(wrapped, hn::GetLane(hn::SumOfLanes(d, upper_)));
    }
  }

 private:
  static constexpr hn::ScalableTag<LaneOf<T>> d{};
  static constexpr int kHalf = 4 * sizeof(T);
  hn::Vec<decltype(d)> wrapped_;
  hn::Vec<decltype(d)> upper_;
};

/// Floats are summed as doubles.
template <typename T>
class Sum<T, false> {
 public:
  HWY_INLINE Sum() : sum_(hn::Zero(d)) {}

  HWY_INLINE void add(hn::Vec<hn::ScalableTag<T>> items) {
    if constexpr (std::is_same_v<T, double>) {
      sum_ = hn::Add(sum_, items);
    } else {
#if HWY_TARGET == HWY_SCALAR
      sum_ = hn::Add(sum_, hn::PromoteTo(d, items));
#else
      constexpr hn::Rebind<float, hn::ScalableTag<double>> half;
      const auto pair = hn::Add(hn::PromoteTo(d, hn::LowerHalf(items)), hn::PromoteTo(d, hn::UpperHalf(half, items)));
      sum_ = hn::Add(sum_, pair);
#endif
    }
  }

  HWY_INLINE void merge(const Sum& other) { sum_ = hn::Add(sum_, other.sum_); }
  HWY_INLINE void store(Totals& totals) const { totals.float_sum = hn::GetLane(hn::SumOfLanes(d, sum_)); }

 private:
  static constexpr hn::ScalableTag<double> d{};
  hn::Vec<decltype(d)> sum_;
};

template <typename Lane>
class Extremes {
  static constexpr hn::ScalableTag<Lane> d{};
  using Vec = hn::Vec<decltype(d)>;
  using Limits = std::numeric_limits<Lane>;

 public:
  HWY_INLINE Extremes()
      : least_(hn::Set(d, Limits::has_infinity ? Limits::infinity() : Limits::max())),
        greatest_(hn::Set(d, Limits::has_infinity ? -Limits::infinity() : Limits::min())) {}

  /// A comparison with NaN is false, so NaN never gets in.
  HWY_INLINE void add(Vec items) {
    least_ = hn::IfThenElse(hn::Lt(items, least_), items, least_);
    greatest_ = hn::IfThenElse(hn::Gt(items, greatest_), items, greatest_);
  }

  HWY_INLINE void add(Vec items, hn::Mask<hn::ScalableTag<Lane>> on) {
    least_ = hn::IfThenElse(on, hn::IfThenElse(hn::Lt(items, least_), items, least_), least_);
    greatest_ = hn::IfThenElse(on, hn::IfThenElse(hn::Gt(items, greatest_), items, greatest_), greatest_);
  }

  HWY_INLINE void merge(const Extremes& other) {
    least_ = hn::Min(least_, other.least_);
    greatest_ = hn::Max(greatest_, other.greatest_);
  }

  /// Highway's portable `MinOfLanes` turns infinity into the largest finite number.
  HWY_INLINE void store(Totals& totals) const {
    Lane lanes[hn::MaxLanes(d)];
    hn::StoreU(least_, d, lanes);
    totals.least = std::ranges::min(lanes);
    hn::StoreU(greatest_, d, lanes);
    totals.greatest = std::ranges::max(lanes);
  }

 private:
  Vec least_;
  Vec greatest_;
};

template <typename T, bool kSum, bool kExtremes>
class Accumulator {
 public:
  /// An implicit constructor would not be compiled for this instruction set.
  HWY_INLINE Accumulator() {}

  /// Takes 64 rows, in several chains so that no addition waits for the one before it.
  template <bool kMasked>
  HWY_INLINE void add(const T* rows, std::uint64_t bits) {
    constexpr std::size_t kLanes = hn::MaxLanes(d);
    for (std::size_t line = 0; line < 64; line += 64 / sizeof(T)) __builtin_prefetch(rows + line + kAhead);
    for (std::size_t row = 0; row < 64; row += kChains * kLanes) {
      HWY_UNROLL(4)
      for (std::size_t chain = 0; chain < kChains; ++chain) {
        const auto items = load(rows + row + chain * kLanes);
        if constexpr (kMasked) {
          const auto on = mask_from(d, bits, row + chain * kLanes);
          if constexpr (kSum) sums_[chain].add(hn::IfThenElseZero(on, items));
          if constexpr (kExtremes) extremes_[chain].add(items, on);
        } else {
          if constexpr (kSum) sums_[chain].add(items);
          if constexpr (kExtremes) extremes_[chain].add(items);
        }
      }
    }
  }

  HWY_INLINE void store(Totals& totals) {
    for (std::size_t chain = 1; chain < kChains; ++chain) {
      sums_[0].merge(sums_[chain]);
      extremes_[0].merge(extremes_[chain]);
    }
    if constexpr (kSum) sums_[0].store(totals);
    if constexpr (kExtremes) extremes_[0].store(totals);
  }

 private:
  static constexpr hn::ScalableTag<LaneOf<T>> d{};
  static constexpr std::size_t kChains = HWY_TARGET == HWY_AVX3 ? 4 : 2;
  static constexpr std::size_t kAhead = 2048 / sizeof(T);

  static HWY_INLINE auto load(const T* rows) {
    if constexpr (sizeof(T) < 4) {
      return hn::PromoteTo(d, hn::LoadU(hn::Rebind<T, hn::ScalableTag<LaneOf<T>>>(), rows));
    } else {
      return hn::LoadU(d, rows);
    }
  }

  Sum<T> sums_[kChains];
  Extremes<LaneOf<T>> extremes_[kChains];
};

template <typename T, bool kSum, bool kExtremes>
void accumulate(Items items, const std::uint64_t* mask, Totals& totals) {
  Accumulator<T, kSum, kExtremes> accumulator;
  const T* rows = items.as<T>();
  const std::size_t words = items.size / 64;
  if (mask) {
    for (std::size_t word = 0; word < words; ++word) accumulator.template add<true>(rows + 64 * word, mask[word]);
  } else {
    for (std::size_t word = 0; word < words; ++word) accumulator.template add<false>(rows + 64 * word, 0);
  }
  if (items.size % 64 != 0) {
    const LastRows<T> last(items);
    accumulator.template add<true>(last.rows, mask ? mask[words] : last.bits);
  }
  accumulator.store(totals);
}

Totals total_block(Items rows, const std::uint64_t* mask, Wanted wanted) {
  Totals totals{.count = mask ? 0 : rows.size};
  if (mask) {
    for (std::size_t word = 0; word < divide_up(rows.size, 64); ++word) totals.count += hwy::PopCount(mask[word]);
  }
  if (totals.count == 0 || !(wanted.sum || wanted.extremes)) return totals;
  visit_type(rows.type, [&]<typename T>(T) {
    (!wanted.extremes ? accumulate<T, true, false>
     : !wanted.sum    ? accumulate<T, false, true>
                      : accumulate<T, true, true>)(rows, mask, totals);
  });
  return totals;
}

}  // namespace lanewise::primitives::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise::primitives::cpu {

Totals total_block(Items rows, const std::uint64_t* mask, Wanted wanted) {
  return LANEWISE_DISPATCH(total_block)(rows, mask, wanted);
}

Totals total_rows(Items rows, Wanted wanted) {
  Totals totals;
  for (std::size_t first = 0; first < rows.size; first += kBlockRows) {
    totals.add(total_block(rows.slice(first, kBlockRows), nullptr, wanted));
  }
  return totals;
}

}  // namespace lanewise::primitives::cpu
#endif
