// A sorting network on up to 16 vectors of signed integers, for files that are compiled once for each instruction set.
#if defined(LANEWISE_SORT_NETWORK_TOGGLE) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_SORT_NETWORK_TOGGLE
#undef LANEWISE_SORT_NETWORK_TOGGLE
#else
#define LANEWISE_SORT_NETWORK_TOGGLE
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lanewise::primitives::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The items are numbered row by row. A *merge* takes the items that lie `kStride` apart, of which the even and the odd
/// ones are each sorted already, and compares mirror images in ever smaller blocks (Dowd's balanced network). Most of
/// those pairs lie in different rows, and nothing is ever transposed.
template <typename T, std::size_t kRows>
class Network {
  static constexpr hn::ScalableTag<T> d{};
  static constexpr std::size_t kLanes = hn::MaxLanes(d);
  using Vec = hn::Vec<decltype(d)>;

 public:
  template <std::size_t kStride = kRows * kLanes / 2>
  static HWY_INLINE void sort(Vec (&rows)[kRows]) {
    compare_mirrored<kStride, kRows * kLanes>(rows);
    if constexpr (kStride > 1) sort<kStride / 2>(rows);
  }

 private:
  template <std::size_t kFlipped>
  static HWY_INLINE Vec flip_lanes(Vec items) {
    if constexpr (kFlipped == 0) return items;
    return hn::TableLookupLanes(items, hn::IndicesFromVec(d, hn::Xor(hn::Iota(d, 0), hn::Set(d, kFlipped))));
  }

  template <std::size_t kStride, std::size_t kBlock>
  static HWY_INLINE void compare_mirrored(Vec (&rows)[kRows]) {
    constexpr std::size_t kFlipped = kBlock - kStride;
    constexpr std::size_t kFlippedLanes = kFlipped % kLanes;
#pragma GCC unroll 16
    for (std::size_t row = 0; row < kRows; ++row) {
      const std::size_t other = row ^ kFlipped / kLanes;
      if (other < row) continue;
      const Vec partners = flip_lanes<kFlippedLanes>(rows[other]);
      const Vec lesser = hn::Min(rows[row], partners);
      const Vec greater = hn::Max(rows[row], partners);
      if constexpr (kBlock <= kLanes) {
        rows[row] = hn::IfThenElse(hn::TestBit(hn::Iota(d, 0), hn::Set(d, kBlock / 2)), greater, lesser);
      } else {
        rows[row] = lesser;
        rows[other] = greater;
      }
      // Each stage has left the later row of a pair flipped, which the next does not mind.
      if constexpr (kBlock == 2 * kLanes) {
        rows[std::popcount(row) % 2 != 0 ? row : other] =
            flip_lanes<kFlippedLanes>(rows[std::popcount(row) % 2 != 0 ? row : other]);
      }
    }
    if constexpr (kBlock > 2 * kStride) compare_mirrored<kStride, kBlock / 2>(rows);
  }
};

}  // namespace lanewise::primitives::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
