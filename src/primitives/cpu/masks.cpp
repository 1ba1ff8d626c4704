#include "primitives/cpu/masks.hpp"

// clang-format off
#define HWY_TARGET_INCLUDE "primitives/cpu/masks.cpp"
#include "primitives/cpu/simd.hpp"
#include <hwy/foreach_target.h>
#include "primitives/cpu/bit_masks-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace lanewise::primitives::cpu::HWY_NAMESPACE {

template <typename T>
HWY_INLINE std::uint64_t inside_of_64(const T* rows, T least, T greatest) {
  constexpr hn::ScalableTag<T> d;
  std::uint64_t bits = 0;
  for (std::size_t row = 0; row < 64; row += hn::MaxLanes(d)) {
    const auto items = hn::LoadU(d, rows + row);
    if constexpr (std::is_integral_v<T>) {
      const auto outside = hn::Or(hn::Lt(items, hn::Set(d, least)), hn::Gt(items, hn::Set(d, greatest)));
      bits |= bits_from(d, hn::Not(outside)) << row;
    } else {
      bits |= bits_from(d, hn::And(hn::Ge(items, hn::Set(d, least)), hn::Le(items, hn::Set(d, greatest)))) << row;
    }
  }
  return bits;
}

void mark_interval(Items rows, const Interval& interval, std::uint64_t* mask) {
  visit_type(rows.type, [&]<typename T>(T) HWY_ATTR {
    const auto least = static_cast<T>(interval.least);
    const auto greatest = static_cast<T>(interval.greatest);
    const std::uint64_t flip = interval.outside ? ~std::uint64_t{0} : 0;
    const T* const items = rows.as<T>();
    const std::size_t words = rows.size / 64;
    for (std::size_t word = 0; word < words; ++word)
      mask[word] = inside_of_64(items + 64 * word, least, greatest) ^ flip;
    if (rows.size % 64 != 0) {
      const LastRows<T> last(rows);
      mask[words] = (inside_of_64(last.rows, least, greatest) ^ flip) & last.bits;
    }
  });
}

void mark_changes(Items rows, std::uint64_t* mask) {
  visit_wide_type(rows.type, [&]<typename T>(T) HWY_ATTR {
    constexpr hn::ScalableTag<T> d;
    for (std::size_t first = 0; first < rows.size; first += 64) {
      const T* const items = rows.as<T>() + first;
      const std::size_t count = std::min<std::size_t>(64, rows.size - first);
      std::uint64_t bits = 0;
      std::size_t row = 0;
      for (; row + hn::MaxLanes(d) <= count; row += hn::MaxLanes(d)) {
        bits |= bits_from(d, hn::Not(hn::Eq(hn::LoadU(d, items + row), hn::LoadU(d, items + row - 1)))) << row;
      }
      for (; row < count; ++row) bits |= std::uint64_t{items[row] != (items - 1)[row]} << row;
      mask[first / 64] = bits;
    }
  });
}

template <typename Word>
HWY_INLINE Word* keep_of_64(const Word* rows, std::uint64_t bits, Word* out) {
  constexpr hn::ScalableTag<Word> d;
  if (bits == 0) return out;
  for (std::size_t row = 0; row < 64; row += hn::MaxLanes(d)) {
    const auto on = mask_from(d, bits, row);
    hn::StoreU(hn::Compress(hn::LoadU(d, rows + row), on), d, out);
    out += hn::CountTrue(d, on);
  }
  return out;
}

std::size_t keep_marked(Items rows, const std::uint64_t* mask, void* out) {
  return visit_word(size_of(rows.type), [&]<typename Word>(Word) HWY_ATTR {
    // Whole vectors are stored, which would run into the next block's part of `out`.
    Word kept[kBlockRows + 64];
    Word* end = kept;
    const std::size_t words = rows.size / 64;
    for (std::size_t word = 0; word < words; ++word) end = keep_of_64(rows.as<Word>() + 64 * word, mask[word], end);
    if (rows.size % 64 != 0) end = keep_of_64(LastRows<Word>(rows).rows, mask[words], end);
    const auto count = static_cast<std::size_t>(end - kept);
    std::memcpy(out, kept, count * sizeof(Word));
    return count;
  });
}

}  // namespace lanewise::primitives::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise::primitives::cpu {

void mark_interval(Items rows, const Interval& interval, std::uint64_t* mask) {
  LANEWISE_DISPATCH(mark_interval)(rows, interval, mask);
}

void mark_changes(Items rows, std::uint64_t* mask) { LANEWISE_DISPATCH(mark_changes)(rows, mask); }

std::size_t keep_marked(Items rows, const std::uint64_t* mask, void* out) {
  return LANEWISE_DISPATCH(keep_marked)(rows, mask, out);
}

}  // namespace lanewise::primitives::cpu
#endif
