// What the CPU's numeric loops share. Highway includes this once for each instruction set.
#if defined(LANEWISE_CPU_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_CPU_VECTORS_INL
#undef LANEWISE_CPU_VECTORS_INL
#else
#define LANEWISE_CPU_VECTORS_INL
#endif

#include <hwy/highway.h>

#include "primitives/tiles/cpu_pairs.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanewise::primitives::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename Vec>
HWY_INLINE Vec add_term(Term term, Vec a, Vec b, Vec sum) {
  return term == Term::Product ? hn::MulAdd(a, b, sum) : hn::MulAdd(hn::Sub(a, b), hn::Sub(a, b), sum);
}

/// Transposes a square whose side is one vector. Each round moves the lowest bit of the column into the row.
template <typename T>
HWY_INLINE void turn_square(const T* from, std::size_t from_stride, T* to, std::size_t to_stride) {
  constexpr hn::ScalableTag<T> d{};
  constexpr std::size_t kSide = hn::MaxLanes(d);
  hn::Vec<decltype(d)> rows[kSide];
  HWY_UNROLL(16)
  for (std::size_t i = 0; i < kSide; ++i) rows[i] = hn::LoadU(d, from + i * from_stride);
#if HWY_TARGET != HWY_SCALAR
  HWY_UNROLL(4)
  for (std::size_t gap = 1; gap < kSide; gap *= 2) {
    HWY_UNROLL(16)
    for (std::size_t i = 0; i < kSide; ++i) {
      if ((i & gap) != 0) continue;
      const auto even = hn::ConcatEven(d, rows[i + gap], rows[i]);
      rows[i + gap] = hn::ConcatOdd(d, rows[i + gap], rows[i]);
      rows[i] = even;
    }
  }
#endif
  HWY_UNROLL(16)
  for (std::size_t i = 0; i < kSide; ++i) hn::StoreU(rows[i], d, to + i * to_stride);
}

}  // namespace lanewise::primitives::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
