// Moves between vector masks and words of bits. Highway includes this once for each instruction set.
#if defined(LANEWISE_BIT_MASKS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_BIT_MASKS_INL
#undef LANEWISE_BIT_MASKS_INL
#else
#define LANEWISE_BIT_MASKS_INL
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lanewise::primitives::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The mask whose first lane is bit `first` of `word`.
template <typename D>
HWY_INLINE auto mask_from(D d, std::uint64_t word, std::size_t first) {
  const std::uint64_t bits = word >> first;
  return hn::LoadMaskBits(d, reinterpret_cast<const std::uint8_t*>(&bits));
}

template <typename D>
HWY_INLINE std::uint64_t bits_from(D d, hn::Mask<D> mask) {
  std::uint64_t bits = 0;
  hn::StoreMaskBits(d, mask, reinterpret_cast<std::uint8_t*>(&bits));
  return bits;
}

/// The rows after the last whole word of a mask, then zeros, so that a vector loop may read 64 of them.
template <typename T>
struct LastRows {
  explicit LastRows(Items items) : first(items.size / 64 * 64), bits((std::uint64_t{1} << items.size % 64) - 1) {
    std::memcpy(rows, items.as<std::byte>() + first * sizeof(T), items.size % 64 * sizeof(T));
  }

  std::size_t first;
  std::uint64_t bits;
  T rows[64] = {};
};

}  // namespace lanewise::primitives::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
