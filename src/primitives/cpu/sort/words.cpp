#include "primitives/cpu/sort/words.hpp"

#include <numeric>

// clang-format off
#define HWY_TARGET_INCLUDE "primitives/cpu/sort/words.cpp"
#include "primitives/cpu/simd.hpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "primitives/cpu/sort/network-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace lanewise::primitives::cpu::HWY_NAMESPACE {

template <typename T>
class Words {
  static constexpr hn::ScalableTag<T> d{};
  static constexpr std::size_t kLanes = hn::MaxLanes(d);
  using Vec = hn::Vec<decltype(d)>;
  using Mask = hn::Mask<decltype(d)>;

  static constexpr std::size_t kNetworkRows = 16;
  static constexpr std::size_t kNetworkKeys = kNetworkRows * kLanes;
  /// Vectors that a partition reads at a time.
  static constexpr std::size_t kUnrolled = 4;
  static constexpr std::size_t kStep = kUnrolled * kLanes;

 public:
  explicit Words(Coding coding)
      : if_negative_(hn::Set(d, static_cast<T>(coding.if_negative))),
        always_(hn::Set(d, static_cast<T>(coding.always))) {}

  void sort(T* keys, std::size_t size, int unsafe_levels) const {
    while (size > kNetworkKeys) {
      const std::optional<T> pivot = choose_pivot(keys, size, unsafe_levels-- <= 0);
      if (!pivot) return;
      const std::size_t low = partition(keys, size, *pivot);
      sort(keys, low, unsafe_levels);
      keys += low;
      size -= low;
    }
    sort_by_network(keys, size);
  }

  HWY_INLINE std::optional<T> choose_pivot(const T* keys, std::size_t size, bool is_safe) const {
    constexpr std::size_t kLeastWidelySampled = 32 * kNetworkKeys;
    Spread seen{};
    if (!is_safe) seen = size < kLeastWidelySampled ? sample_vectors(keys, size) : sample_keys(keys, size);
    if (seen.least == seen.greatest) {
      const T repeated = seen.median;
      seen = spread_of(keys, size);
      if (seen.least == seen.greatest) return std::nullopt;
      if (!is_safe) seen.median = repeated;
    }
    return seen.median == seen.greatest ? seen.median - 1 : seen.median;
  }

  /// The ends are held in registers, which leaves room to write at both. It reads on from the end that has less, one
  /// step ahead of its writing, so that no load waits for the latest comparisons.
  HWY_NOINLINE std::size_t partition(T* keys, std::size_t size, T pivot_code) const {
    const auto is_high = [self = *this, pivot = hn::Set(d, pivot_code)](Vec words)
                             HWY_ATTR { return hn::Gt(self.code_of(words), pivot); };
    Gap gap{keys, keys + size};
    const auto write = [&](const Step& step, std::size_t vectors = kUnrolled) HWY_ATTR {
#pragma GCC unroll 4
      for (std::size_t i = 0; i < vectors; ++i) gap.fill(step.at[i], is_high(step.at[i]));
    };
    const Step first(keys);
    const Step last(keys + size - kStep);
    Step pending(keys + kStep);
    const T* unread = keys + 2 * kStep;
    std::size_t left = size - 3 * kStep;
    for (; left >= kStep; left -= kStep) {
      const bool reads_front = static_cast<std::size_t>(unread - gap.begin) <= 3 * kStep / 2;
      const Step next(reads_front ? unread : unread + left - kStep);
      unread += reads_front ? kStep : 0;
      write(pending);
      pending = next;
    }

    const Step rest(unread);
    write(pending);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kUnrolled; ++i) gap.fill_exactly(rest.at[i], is_high(rest.at[i]), lanes_below(left, i));
    write(first);
    write(last, kUnrolled - 1);
    gap.fill_exactly(last.at[kUnrolled - 1], is_high(last.at[kUnrolled - 1]), hn::FirstN(d, kLanes));
    return gap.begin - keys;
  }

  static bool has_twins(const T* floats, std::size_t size, bool allows_nan) {
    using Float = std::conditional_t<sizeof(T) == 4, float, double>;
    constexpr auto kInfinity = std::bit_cast<T>(std::numeric_limits<Float>::infinity());
    const T allowed = allows_nan ? std::bit_cast<T>(std::numeric_limits<Float>::quiet_NaN()) : 0;
    T found = 0;
    for (std::size_t i = 0; i < size; ++i) {
      found |= (floats[i] == kLeast) | (((floats[i] & kGreatest) > kInfinity) & (floats[i] != allowed));
    }
    return found != 0;
  }

 private:
  static constexpr T kLeast = std::numeric_limits<T>::min();
  static constexpr T kGreatest = std::numeric_limits<T>::max();

  struct Spread {
    T least;
    T median;
    T greatest;
  };

  struct Step {
    HWY_INLINE explicit Step(const T* keys) {
      for (std::size_t i = 0; i < kUnrolled; ++i) at[i] = hn::LoadU(d, keys + i * kLanes);
    }

    Vec at[kUnrolled];
  };

  /// What lies between the keys that a partition has written at either end.
  struct Gap {
    T* begin;
    T* end;

    /// Needs room for a whole vector at each end.
    HWY_INLINE void fill(Vec items, Mask is_high) {
      const std::size_t highs = hn::CountTrue(d, is_high);
      const Vec lows_first = hn::CompressNot(items, is_high);
      hn::StoreU(lows_first, d, begin);
      hn::StoreU(hn::CompressIsPartition<T>::value ? lows_first : hn::Reverse(d, hn::Compress(items, is_high)), d,
                 end - kLanes);
      begin += kLanes - highs;
      end -= highs;
    }

    HWY_INLINE void fill_exactly(Vec items, Mask is_high, Mask is_real) {
      const Mask lows = hn::AndNot(is_high, is_real);
      const Mask highs = hn::And(is_high, is_real);
      hn::StoreU(hn::Compress(items, lows), d, begin);
      begin += hn::CountTrue(d, lows);
      end -= hn::CountTrue(d, highs);
      hn::BlendedStore(hn::Compress(items, highs), hn::FirstN(d, hn::CountTrue(d, highs)), d, end);
    }
  };

  HWY_INLINE Vec flip_negative(Vec items) const {
    return hn::Xor(items, hn::And(hn::BroadcastSignBit(items), if_negative_));
  }
  HWY_INLINE Vec code_of(Vec words) const { return hn::Xor(flip_negative(words), always_); }
  HWY_INLINE Vec word_of(Vec codes) const { return flip_negative(hn::Xor(codes, always_)); }

  /// Which lanes of that row are among the first `size` items.
  static HWY_INLINE Mask lanes_below(std::size_t size, std::size_t row) {
    return hn::Lt(hn::Iota(d, static_cast<T>(row * kLanes)), hn::Set(d, static_cast<T>(size)));
  }

  template <std::size_t kRows = kNetworkRows>
  HWY_NOINLINE void sort_by_network(T* keys, std::size_t size) const {
    if constexpr (kRows > 2) {
      if (size <= kRows / 2 * kLanes) return sort_by_network<kRows / 2>(keys, size);
    }
    constexpr std::size_t kFullRows = kRows > 2 ? kRows / 2 : 0;
    Vec rows[kRows];
#pragma GCC unroll 16
    for (std::size_t row = 0; row < kRows; ++row) {
      const Mask is_real = lanes_below(row < kFullRows ? kNetworkKeys : size, row);
      rows[row] =
          hn::IfThenElse(is_real, code_of(hn::MaskedLoad(is_real, d, keys + row * kLanes)), hn::Set(d, kGreatest));
    }
    Network<T, kRows>::sort(rows);
    const Words self = *this;
#pragma GCC unroll 16
    for (std::size_t row = 0; row < kRows; ++row) {
      hn::BlendedStore(self.word_of(rows[row]), lanes_below(row < kFullRows ? kNetworkKeys : size, row), d,
                       keys + row * kLanes);
    }
  }

  HWY_INLINE Spread sample_vectors(const T* keys, std::size_t size) const {
    const auto at = [&](std::size_t sixths) HWY_ATTR { return code_of(hn::LoadU(d, keys + size / 6 * sixths)); };
    Vec medians[] = {hn::Max(hn::Min(at(1), at(3)), hn::Min(hn::Max(at(1), at(3)), at(5)))};
    Network<T, 1>::sort(medians);
    T codes[kLanes];
    hn::StoreU(medians[0], d, codes);
    return {codes[0], codes[kLanes / 2], codes[kLanes - 1]};
  }

  HWY_NOINLINE Spread sample_keys(const T* keys, std::size_t size) const {
    T sample[kNetworkKeys / 2];
    const std::size_t stride = size / std::size(sample);
    for (std::size_t i = 0; i < std::size(sample); ++i) {
      // The offset keeps the sample out of step with keys that repeat.
      sample[i] = keys[i * stride + (i * 0x9e37 % 0x10000 * stride >> 16)];
    }
    sort_by_network(sample, std::size(sample));
    const auto code_at = [&](std::size_t i) HWY_ATTR { return hn::GetLane(code_of(hn::Set(d, sample[i]))); };
    return {code_at(0), code_at(std::size(sample) / 2), code_at(std::size(sample) - 1)};
  }

  /// Its median is only the middle of the range.
  HWY_NOINLINE Spread spread_of(const T* keys, std::size_t size) const {
    Vec lows = code_of(hn::LoadU(d, keys + size - kLanes));
    Vec highs = lows;
    for (std::size_t i = 0; i + kLanes <= size; i += kLanes) {
      lows = hn::Min(lows, code_of(hn::LoadU(d, keys + i)));
      highs = hn::Max(highs, code_of(hn::LoadU(d, keys + i)));
    }
    const T least = hn::GetLane(hn::MinOfLanes(d, lows));
    const T greatest = hn::GetLane(hn::MaxOfLanes(d, highs));
    return {least, std::midpoint(least, greatest), greatest};
  }

  Vec if_negative_;
  Vec always_;
};

template <typename T>
const WordSteps* steps_for() {
  // Narrower vectors do not pay, and only these have loads and stores that leave out lanes.
  if constexpr (HWY_ARCH_X86 && hn::MaxLanes(hn::ScalableTag<T>()) >= 8) {
    static constexpr WordSteps kSteps{
        [](Items keys, Coding coding, bool is_safe) HWY_ATTR -> std::optional<std::int64_t> {
          return Words<T>(coding).choose_pivot(keys.as<T>(), keys.size, is_safe);
        },
        [](Items keys, Coding coding, std::int64_t pivot)
            HWY_ATTR { return Words<T>(coding).partition(keys.as<T>(), keys.size, static_cast<T>(pivot)); },
        [](Items keys, Coding coding, int levels) HWY_ATTR { Words<T>(coding).sort(keys.as<T>(), keys.size, levels); },
        [](Items floats, bool allows_nan)
            HWY_ATTR { return Words<T>::has_twins(floats.as<T>(), floats.size, allows_nan); }};
    return &kSteps;
  } else {
    return nullptr;
  }
}

const WordSteps* word_steps(std::size_t key_size) {
  return key_size == 4 ? steps_for<std::int32_t>() : steps_for<std::int64_t>();
}

}  // namespace lanewise::primitives::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise::primitives::cpu {

const WordSteps* word_steps(std::size_t key_size) { return LANEWISE_DISPATCH(word_steps)(key_size); }

}  // namespace lanewise::primitives::cpu
#endif
