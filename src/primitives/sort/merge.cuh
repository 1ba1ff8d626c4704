// Merging by rank: an item's place is found by a binary search in each of the other runs. That is more work than
// walking the runs, but all of it is parallel.
#include "sort/keys.cuh"

/// `from` holds `size` items in sorted runs of `run`, and each `ways` of those become one. Moves the item at `place`.
/// With BY_INDEX only values move, and `from.keys` is the array that they index. It searches `kAtOnce` runs at a time.
template <u32 kAtOnce>
DEVICE void merge_item(Arrays from, Arrays to, Offset size, Offset run, u32 ways, Offset place, Order order) {
  const auto key_at = [&](Offset index) { return from.keys[BY_INDEX ? from.values[index] : index]; };
  const Key key = key_at(place);
  const Key number = order(key);
  const u32 own = place / run % ways;
  const Offset begin = place - place % run - own * run;
  const u32 others = lesser<Offset>((size - begin - 1) / run, ways - 1);
  Offset target = begin + place % run;
  for (u32 first = 0; first < others; first += kAtOnce) {
    // Items of an earlier run go first where the keys are equal.
    bool is_earlier[kAtOnce];
    Offset next[kAtOnce];
    Offset ends[kAtOnce];
    UNROLL for (u32 i = 0; i < kAtOnce; ++i) {
      is_earlier[i] = first + i < own;
      next[i] = first + i < others ? begin + (first + i + !is_earlier[i]) * run : size;
      ends[i] = next[i] + lesser(run, size - next[i]);
      target -= next[i];
    }
    for (Offset step = Offset(1) << (bit_width(run) - 1) % (8 * sizeof(Offset)); step != 0; step /= 2) {
      // No branches, so that the loads overlap.
      Key probes[kAtOnce];
      UNROLL for (u32 i = 0; i < kAtOnce; ++i) probes[i] = key_at(lesser<Offset>(next[i] + step, ends[i]) - 1);
      UNROLL for (u32 i = 0; i < kAtOnce; ++i) {
        const Key other = order(probes[i]);
        const bool goes_first = (other < number) | (other == number) & is_earlier[i];
        next[i] = goes_first ? lesser<Offset>(next[i] + step, ends[i]) : +next[i];
      }
    }
    UNROLL for (const Offset end : next) target += end;
  }
  if (!BY_INDEX) to.keys[target] = key;
  if (kHasValues) to.values[target] = from.values[place];
}
