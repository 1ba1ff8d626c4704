// One workgroup's stable sort of up to `kCapacity` keys and their values.
//
// Each key is stood in for by one word: a digit of its distance from the least key, above its place in the tile. The
// top digit nearly always decides, if need be once the keys are equalized. Where it does not, the tile is sorted by
// every digit, from the lowest.
#include "sort/equalize.cuh"

/// The longest run of equal top digits that one thread puts in order.
constexpr u32 kLongestTie = kCrowd;

struct KeyRange {
  Key low;
  Key high;
};

DEVICE KeyRange range_of(const Key (&keys)[kItems], u32 size) {
  __shared__ Key lows[kWarps];
  __shared__ Key flipped_highs[kWarps];
  __shared__ KeyRange range;
  Key low = ~Key(0);
  Key high = 0;
  Share(size).each([&](u32 item) {
    low = lesser(low, keys[item]);
    high = greater(high, keys[item]);
  });
  low = warp_min(low);
  Key flipped_high = warp_min(~high);
  if (lane() == 0) {
    lows[warp()] = low;
    flipped_highs[warp()] = flipped_high;
  }
  // From here on the keys may be overwritten.
  __syncthreads();
  if (warp() == 0) {
    for (u32 other = lane(); other < kWarps; other += kWarp) {
      low = lesser(low, lows[other]);
      flipped_high = lesser(flipped_high, flipped_highs[other]);
    }
    low = warp_min(low);
    high = ~warp_min(flipped_high);
    if (lane() == 0) range = {low, high};
  }
  meet();
  return range;
}

/// The sorted words of a tile, and the keys that they stand for.
struct Ties {
  u32* words;
  u32 size;
  u32 place_bits;
  const Key* keys;
  Order order;

  /// Other threads may be reordering a run, which changes no digit.
  DEVICE u32 word(u32 place) const { return load_relaxed(&words[place]); }
  DEVICE bool has_digit_of(u32 place, u32 other) const { return (word(place) ^ other) >> place_bits == 0; }
  DEVICE Key key_of(u32 word) const { return order(keys[word & ~(~0u << place_bits)]); }

  DEVICE void insertion_sort(u32 begin, u32 end) const {
    Key largest = key_of(word(begin));
    for (u32 next = begin + 1; next < end; ++next) {
      const u32 moving = word(next);
      const Key key = key_of(moving);
      if (key >= largest) {
        largest = key;
        continue;
      }
      u32 place = next;
      do {
        store_relaxed(&words[place], word(place - 1));
      } while (--place > begin && key_of(word(place - 1)) > key);
      store_relaxed(&words[place], moving);
    }
  }

  /// For a word with the same digit as the next. False if their run is too long to mend, and these two are out of
  /// order.
  DEVICE bool mend(u32 place) const {
    const u32 own = word(place);
    const auto is_ordered = [&](u32 first) { return key_of(word(first)) <= key_of(word(first + 1)); };
    // The run's first word answers for the first `kLongestTie` pairs.
    if (place != 0 && has_digit_of(place - 1, own)) {
      return place < kLongestTie || !has_digit_of(place - kLongestTie, own) || is_ordered(place);
    }
    u32 end = place + 2;
    while (end < size && end - place <= kLongestTie && has_digit_of(end, own)) ++end;
    if (end - place > kLongestTie) {
      bool all_ordered = true;
      for (u32 first = place; first < place + kLongestTie; ++first) all_ordered &= is_ordered(first);
      return all_ordered;
    }
    insertion_sort(place, end);
    return true;
  }

  /// Orders runs of equal digits by their whole keys, and says whether that succeeded.
  DEVICE bool mend_all(Votes& votes) const {
    const Share pairs(size - 1);
    u32 tied = 0;
    pairs.each([&](u32 item) {
      const u32* const pair = &pairs.in(words, item);
      if ((load_relaxed(pair) ^ load_relaxed(pair + 1)) < 1u << place_bits) tied |= 1u << item;
    });
    bool failed = false;
    for (; tied != 0; tied &= tied - 1) failed |= !mend(pairs.place_of(__ffs(tied) - 1));
    return !votes.any(failed);
  }
};

template <class T>
DEVICE void copy_tile(const T* from, T* to, u32 size) {
  const Share share(size);
  T items[kItems];
  share.load(items, from);
  share.store(items, to);
}

/// Puts the items in the order of their `sources`, which are places in bytes. `to` may be `from`.
template <class T>
DEVICE void permute_tile(const T* from, T* to, u32 size, const u32 (&sources)[kItems], u32* shared) {
  const Share share(size);
  T items[kItems];
  share.load<true>(items, from);
  __syncthreads();
  share.exchange<false>(items, shared, [&](u32 item) { return sources[item]; });
  Share(size).store(items, to);
}

/// `to` may be `from`, and `size` is not 0. `__syncthreads` must separate
/// calls. `kOnlyQuickly` leaves out all but the usual way, which then needs fewer registers, and gives up with nothing
/// written where that does not suffice.
template <bool kOnlyQuickly = false>
DEVICE bool sort_tile(WordMemory& memory, Arrays from, Arrays to, u32 size, Order order, Votes& votes) {
  // Rounds from 0 on take that digit.
  enum : i32 { kTopDigit = -2, kEqualized };
  // Floats that span several powers of two are sure to crowd.
  constexpr u32 kCrowdedWidth = !FLOAT_KEYS ? 65 : sizeof(Key) == 4 ? 28 : 57;
  const u32 place_bits = bit_width(size | 1) % 32;
  const u32 digit_bits = 32 - place_bits;
  for (i32 round = kTopDigit;; ++round) {
    const Share share(size);
    Key keys[kItems];
    share.load(keys, from.keys);
    clear_bins(memory);
    if (!share.is_empty()) EACH_ITEM keys[item] = order(keys[item]);
    const KeyRange range = range_of(keys, size);
    if (range.low == range.high) {
      if (from.keys != to.keys) copy_tile(from.keys, to.keys, size);
      if (kHasValues && from.values != to.values) copy_tile(from.values, to.values, size);
      return true;
    }

    const u32 width = bit_width(range.high - range.low);
    if (round == kTopDigit && width >= kCrowdedWidth) round = kEqualized;
    if (kOnlyQuickly && round != kTopDigit) return false;
    const u32 top_shift = width > digit_bits ? width - digit_bits : 0;
    const u32 unit = afresh(1u << place_bits);
    u32 shift = round < 0 ? top_shift : lesser(round * digit_bits, top_shift);
    u32 largest = u32(lesser<Key>(range.high - range.low >> shift, ~0u >> place_bits)) << place_bits;
    if (!share.is_empty()) EACH_ITEM keys[item] -= range.low;
    if (!kOnlyQuickly && round == kEqualized) {
      EACH_ITEM keys[item] <<= (kKeyBits - width) % kKeyBits;
      largest = equalize(memory, keys, size, votes);
      shift = kKeyBits - digit_bits;
    }
    u32 words[kItems];
    if (!share.is_empty()) EACH_ITEM words[item] = u32(keys[item] >> shift % kKeyBits) * unit + share.place_of(item);
    const bool crowds = spread_words(memory, words, size, largest | unit - 1, votes);
    if (kOnlyQuickly && crowds) return false;
    if (crowds && round == kTopDigit) continue;
    if (!settle_windows(memory.words, size, crowds ? 1 : kWindowRounds, votes)) {
      if (kOnlyQuickly) return false;
      merge_windows(memory.words, size);
    }

    const bool is_exact = shift == 0 && round == kTopDigit;
    bool is_sorted = is_exact || shift == top_shift;
    if (round < 0 && !is_exact) is_sorted = Ties{memory.words, size, place_bits, from.keys, order}.mend_all(votes);
    if (kOnlyQuickly && !is_sorted) return false;
    const Share results(size);
    results.load(words, memory.words);
    const bool words_hold_keys = is_exact && !FLOAT_KEYS && order.mask == ~Key(0);
    if (words_hold_keys) {
      results.each([&](u32 item) {
        store_once(&results.in(to.keys, item), range.low + (words[item] >> place_bits) ^ order.flip);
      });
      if (!kHasValues) return true;
    }
    EACH_ITEM words[item] = (words[item] & unit - 1) * 4;
    if (!words_hold_keys) permute_tile(from.keys, to.keys, size, words, memory.words);
    if (kHasValues) permute_tile(from.values, to.values, size, words, memory.words);
    if (is_sorted) return true;
    from = to;
    round = greater<i32>(round, kEqualized);
    __syncthreads();
  }
}
