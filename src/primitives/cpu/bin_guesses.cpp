#include "primitives/cpu/bin_guesses.hpp"

#include <span>

// clang-format off
#define HWY_TARGET_INCLUDE "primitives/cpu/bin_guesses.cpp"
#include "primitives/cpu/simd.hpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace lanewise::primitives::cpu::HWY_NAMESPACE {

/// It has no sum after its product, so no compiler can fuse one copy of it and not another.
template <typename T>
HWY_INLINE auto place_of(T item, T lowest, double scale) {
  using Real = std::conditional_t<sizeof(T) == 8, double, float>;
  if constexpr (std::is_integral_v<T>) {
    using Unsigned = std::make_unsigned_t<T>;
    const auto distance = static_cast<Unsigned>(static_cast<Unsigned>(item) - static_cast<Unsigned>(lowest));
    return static_cast<Real>(distance) * static_cast<Real>(scale);
  } else {
    return (item - lowest) * static_cast<Real>(scale);
  }
}

bool guess_bins(Items items, const Bins& bins, const Ruler& given, std::uint32_t outside, std::uint32_t* found) {
  return visit_type(items.type, [&]<typename T>(T) HWY_ATTR {
    const Ruler ruler = given;
    const T* const __restrict in = items.as<T>();
    const T lowest = *bins.edges.as<T>();
    const T highest = *static_cast<const T*>(bins.highest);
    const auto last = static_cast<std::int32_t>(bins.edges.size - 1);
    const std::int32_t within = (1 << ruler.shift) - 1;
    std::int32_t nearest = within;
    for (std::size_t row = 0, size = items.size; row < size; ++row) {
      const T above = in[row] > lowest ? in[row] : lowest;
      const T clamped = above < highest ? above : highest;
      const auto place = static_cast<std::int32_t>(place_of(clamped, lowest, ruler.scale)) - ruler.start;
      // The first bin's edge and the last one's end are no boundaries.
      const std::int32_t inner = std::clamp(place, within, last << ruler.shift | within);
      nearest = std::min(nearest, inner & within);
      found[row] = clamped == in[row] ? inner >> ruler.shift : outside;
    }
    return nearest >= ruler.doubt;
  });
}

void take_as_bins(Items items, std::uint32_t outside, std::uint32_t* found) {
  visit_type(items.type, [&]<typename T>(T) HWY_ATTR {
    if constexpr (std::is_integral_v<T>) {
      using Word = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
      std::transform(items.as<T>(), items.as<T>() + items.size, found,
                     [outside](T item) { return std::min<Word>(item, outside); });
    }
  });
}

}  // namespace lanewise::primitives::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise::primitives::cpu {
namespace {

/// Places stay below two to this power, which leaves room to move them by as much again.
constexpr unsigned kPlaceBits = 29;

template <typename T>
T just_below(T edge) {
  if constexpr (std::is_integral_v<T>) {
    return edge - 1;
  } else {
    return std::nextafter(edge, -std::numeric_limits<T>::infinity());
  }
}

template <typename T>
std::optional<Ruler> measure(const Bins& bins) {
  const std::span edges(bins.edges.as<T>(), bins.edges.size);
  const unsigned bin_bits = std::bit_width(edges.size());
  if (bin_bits >= kPlaceBits) return std::nullopt;
  const unsigned shift = kPlaceBits - bin_bits;
  const double scale = std::ldexp(bins.scale, static_cast<int>(shift));
  const auto place = [&](T item) { return HWY_NAMESPACE::place_of(item, edges[0], scale); };
  if (!(scale <= std::numeric_limits<decltype(place(T()))>::max())) return std::nullopt;
  if (!(place(*static_cast<const T*>(bins.highest)) <= 1 << kPlaceBits)) return std::nullopt;

  std::int32_t start = 1 << kPlaceBits;
  std::int32_t end = -start;
  for (std::size_t bin = 1; bin < edges.size(); ++bin) {
    const auto due = static_cast<std::int32_t>(bin << shift);
    start = std::min(start, static_cast<std::int32_t>(place(edges[bin])) - due);
    if (edges[bin] > edges[0]) end = std::max(end, static_cast<std::int32_t>(place(just_below(edges[bin]))) - due + 1);
  }
  return end - start < 1 << shift ? std::optional(Ruler{scale, shift, start, end - start}) : std::nullopt;
}

}  // namespace

std::optional<Ruler> Ruler::of(const Bins& bins) {
  return visit_type(bins.edges.type, [&]<typename T>(T) { return measure<T>(bins); });
}

bool guess_bins(Items items, const Bins& bins, const Ruler& ruler, std::uint32_t outside, std::uint32_t* found) {
  return LANEWISE_DISPATCH(guess_bins)(items, bins, ruler, outside, found);
}

void take_as_bins(Items items, std::uint32_t outside, std::uint32_t* found) {
  LANEWISE_DISPATCH(take_as_bins)(items, outside, found);
}

}  // namespace lanewise::primitives::cpu
#endif
