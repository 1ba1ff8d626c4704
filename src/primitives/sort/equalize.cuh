// Histogram equalization: spreads numbers that crowd together over their whole range, and keeps their order.
//
// A pass counts the numbers in equal cells, and gives each cell a part of the range in proportion to its count. Within
// a cell it interpolates by the number, or, if many have the same number, by their places in the tile. Only numbers
// that are nearly alone in their cell can become equal.
#include "sort/sort_words.cuh"

constexpr u32 kRankBits = 32 - __builtin_clz(kCapacity);
constexpr u32 kCellBits = 31 - __builtin_clz(kBins - 1 < kCapacity / 3 ? kBins - 1 : kCapacity / 3);
constexpr u32 kCells = 1 << kCellBits;
constexpr u32 kLostBits = kRankBits - kCellBits;
static_assert(1 << kLostBits <= kCrowd, "numbers that became equal must not pass for one repeated key");

/// False, with nothing changed, if no cell is crowded. The bins are clear before, and not after.
DEVICE bool equalize_once(WordMemory& memory, Key (&numbers)[kItems], u32 size, Votes& votes) {
  constexpr u32 kFractionBits = kKeyBits - kCellBits;
  // Any one of a cell's numbers, and whether another differs from it.
  u32* const lows = memory.words;
  u32* const highs = lows + kCells;
  u32* const is_mixed = highs + kCells;
  const auto high_of = [&](u32 item) { return u32(u64(numbers[item]) >> 32); };
  Share(size).each([&](u32 item) {
    const u32 cell = numbers[item] >> kFractionBits;
    atomicAdd(&memory.bins[cell], 1);
    store_relaxed(&lows[cell], u32(numbers[item]));
    if (sizeof(Key) == 8) store_relaxed(&highs[cell], high_of(item));
    store_relaxed(&is_mixed[cell], 0u);
  });
  meet();
  if (!scan_bins(memory, kCrowd, votes)) return false;

  Share(size).each([&](u32 item) {
    const u32 cell = numbers[item] >> kFractionBits;
    if (lows[cell] != u32(numbers[item]) || (sizeof(Key) == 8 && highs[cell] != high_of(item))) {
      store_relaxed(&is_mixed[cell], 1u);
    }
  });
  meet();
  const Key place_step = Key(((1u << 32 - kCellBits) - 1) / size) << kKeyBits - 32;
  const Share share(size);
  share.each([&](u32 item) {
    const u32 cell = numbers[item] >> kFractionBits;
    const u32 start = memory.bins[cell];
    const u32 count = memory.bins[cell + 1] - start;
    const bool repeats = (count > kCrowd) & (is_mixed[cell] == 0);
    const Key fraction = repeats ? share.place_of(item) * place_step : numbers[item] & ~Key(0) >> kCellBits;
    numbers[item] = (Key(start) << kKeyBits - kRankBits) + (fraction >> kLostBits) * count +
                    u32(fraction) % (1 << kLostBits) * (count >> kLostBits);
  });
  meet();
  return true;
}

/// The bins are clear before and after. Gives a bound on the numbers' top 32 bits.
DEVICE u32 equalize(WordMemory& memory, Key (&numbers)[kItems], u32 size, Votes& votes) {
  // Each pass looks this much closer at a crowd.
  constexpr u32 kMostPasses = kKeyBits / (kCellBits - 3) + 2;
  u32 bound = ~0u;
  bool changed = true;
  _Pragma("nounroll") for (u32 pass = 0; changed && pass < kMostPasses; ++pass) {
    changed = equalize_once(memory, numbers, size, votes);
    if (changed) bound = size << 32 - kRankBits;
    clear_bins(memory);
    meet();
  }
  return bound;
}
