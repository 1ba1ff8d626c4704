#include "primitives/cpu/sort/ranks.hpp"

// clang-format off
#define HWY_TARGET_INCLUDE "primitives/cpu/sort/ranks.cpp"
#include "primitives/cpu/simd.hpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

// These loops are plain enough for the compiler to vectorize for each instruction set.
HWY_BEFORE_NAMESPACE();
namespace lanewise::primitives::cpu::HWY_NAMESPACE {

template <typename Word>
constexpr Word kTopBit = Word{1} << (8 * sizeof(Word) - 1);

template <typename Word>
struct IntegerRank {
  Word flip;
  unsigned shift;
  Word field;

  HWY_INLINE Word operator()(Word key) const { return ((key ^ flip) >> shift) & field; }
};

template <typename Word>
struct FloatRank {
  static constexpr Word kInfinity = sizeof(Word) == 4 ? Word{0x7f800000} : static_cast<Word>(0x7ff0000000000000);
  Word flip;

  HWY_INLINE Word operator()(Word key) const {
    const Word size = key & ~kTopBit<Word>;
    const Word rank = (key ^ flip) & kTopBit<Word> ? kTopBit<Word> - size : kTopBit<Word> + size;
    return size > kInfinity ? kTopBit<Word> + kInfinity + 1 : rank;
  }
};

/// Calls `loop(words, rank)`.
template <typename Loop>
HWY_INLINE auto with_rank(Items keys, Order order, const Loop& loop) {
  return visit_word(size_of(keys.type), [&]<typename Word>(Word) HWY_ATTR {
    const Word* const words = keys.as<Word>();
    const Word reverse = order.descending ? ~Word{0} : 0;
    if (keys.type == Scalar::F32 || keys.type == Scalar::F64) return loop(words, FloatRank<Word>{reverse});
    const Word sign = keys.type == Scalar::I32 || keys.type == Scalar::I64 ? kTopBit<Word> : 0;
    const unsigned bits = order.end_bit - order.begin_bit;
    return loop(words, IntegerRank<Word>{reverse ^ sign, order.begin_bit, ~Word{0} >> (8 * sizeof(Word) - bits)});
  });
}

RankRange rank_range(Items keys, Order order) {
  return with_rank(keys, order, [size = keys.size]<typename Word>(const Word* words, auto rank) HWY_ATTR {
    Word least = ~Word{0};
    Word greatest = 0;
    for (std::size_t i = 0; i < size; ++i) {
      least = std::min(least, rank(words[i]));
      greatest = std::max(greatest, rank(words[i]));
    }
    return RankRange{least, greatest};
  });
}

template <typename Word, typename Rank>
void place(const Word* HWY_RESTRICT words, std::size_t size, Rank rank, Word least, Word greatest, unsigned bits,
           std::uint32_t* HWY_RESTRICT places) {
  const int up = std::countl_zero<Word>(greatest - least);
  const unsigned down = 8 * sizeof(Word) - bits;
  for (std::size_t i = 0; i < size; ++i) {
    places[i] = (std::min(std::max(rank(words[i]), least), greatest) - least) << up >> down;
  }
}

void place_keys(Items keys, Order order, RankRange range, unsigned bits, std::uint32_t* places) {
  with_rank(keys, order, [&]<typename Word>(const Word* words, auto rank) HWY_ATTR {
    place<Word>(words, keys.size, rank, range.least, range.greatest, bits, places);
  });
}

std::size_t next_descent(Items keys, Order order, std::size_t from) {
  return with_rank(keys, order, [size = keys.size, from]<typename Word>(const Word* words, auto rank) HWY_ATTR {
    constexpr std::size_t kStep = 32;
    std::size_t at = from;
    for (; at + kStep <= size; at += kStep) {
      Word descents = 0;
#pragma GCC unroll 1
      for (std::size_t i = 0; i < kStep; ++i) descents |= rank(words[at + i]) < rank(words[at + i - 1]);
      if (descents != 0) break;
    }
    while (at < size && rank(words[at]) >= rank(words[at - 1])) ++at;
    return at;
  });
}

std::size_t insertion_point(Items keys, Order order, std::size_t index) {
  return with_rank(keys, order, [index](const auto* words, auto rank) HWY_ATTR {
    std::size_t at = index;
    while (at > 0 && rank(words[at - 1]) > rank(words[index])) --at;
    return at;
  });
}

void follow_curve(const std::uint32_t* HWY_RESTRICT curve, unsigned bucket_bits, std::uint32_t* HWY_RESTRICT places,
                  std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint32_t piece = curve[places[i] >> 16];
    places[i] = ((piece & 0xffff0000) + (piece & 0xffff) * (places[i] & 0xffff)) >> (32 - bucket_bits);
  }
}

}  // namespace lanewise::primitives::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise::primitives::cpu {

RankRange rank_range(Items keys, Order order) { return LANEWISE_DISPATCH(rank_range)(keys, order); }

void place_keys(Items keys, Order order, RankRange range, unsigned bits, std::uint32_t* places) {
  LANEWISE_DISPATCH(place_keys)(keys, order, range, bits, places);
}

std::size_t next_descent(Items keys, Order order, std::size_t from) {
  return LANEWISE_DISPATCH(next_descent)(keys, order, from);
}

std::size_t insertion_point(Items keys, Order order, std::size_t index) {
  return LANEWISE_DISPATCH(insertion_point)(keys, order, index);
}

void follow_curve(const std::uint32_t* curve, unsigned bucket_bits, std::uint32_t* places, std::size_t count) {
  LANEWISE_DISPATCH(follow_curve)(curve, bucket_bits, places, count);
}

}  // namespace lanewise::primitives::cpu
#endif
