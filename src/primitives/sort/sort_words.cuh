// Sorts up to `kCapacity` distinct 32-bit words in shared memory.
//
// One counting pass, by value, leaves evenly spread words a few places from home, and sorting windows of neighbours in
// registers brings them there. Words that crowd together are merge sorted.
#include "sort/keys.cuh"

constexpr u32 kBinsEach = BINS_EACH;
constexpr u32 kBins = kThreads * kBinsEach;
constexpr u32 kPadding = ~0u;
/// Odd, so that the last round leaves the windows that merging starts from.
constexpr u32 kWindowRounds = 5;

/// Windows would take too long over more words than this in one bin.
constexpr u32 kCrowd = 24;

struct WordMemory {
  u32 words[kCapacity + kItems];
  u32 bins[kBins];
};

DEVICE void order_pair(u32& low, u32& high) {
  const u32 least = lesser(low, high);
  high = greater(low, high);
  low = least;
}

/// Batcher's merge exchange, one stage for each instance.
template <u32 kStride = (1u << (31 - __builtin_clz(kItems - 1))), u32 kTop = kStride, u32 kStep = kTop,
          u32 kGap = kStride, u32 kPhase = 0>
DEVICE void sort_window(u32 (&window)[kItems]) {
  UNROLL for (u32 i = 0; i + kGap < kItems; ++i) {
    if ((i & kStride) == kPhase) order_pair(window[i], window[i + kGap]);
  }
  if constexpr (kStep != kStride) {
    sort_window<kStride, kTop, kStep / 2, kStep - kStride, kStride>(window);
  } else if constexpr (kStride > 1) {
    sort_window<kStride / 2, kTop>(window);
  }
}

/// Must come, with a barrier, before bins are counted into.
DEVICE void clear_bins(WordMemory& memory) {
  UNROLL for (u32 i = 0; i < kBinsEach; ++i)(memory.bins + threadIdx.x)[i * kThreads] = 0;
}

/// Turns the bins' counts into their starts, and says whether any count was above `limit`.
DEVICE bool scan_bins(WordMemory& memory, u32 limit, Votes& votes) {
  u32* const own = memory.bins + threadIdx.x * kBinsEach;
  u32 before[kBinsEach];
  u32 total = 0;
  u32 most = 0;
  UNROLL for (u32 i = 0; i < kBinsEach; ++i) {
    before[i] = total;
    total += own[i];
    most = greater(most, own[i]);
  }
  const u32 start = group_exclusive_sum(total);
  UNROLL for (u32 i = 0; i < kBinsEach; ++i) own[i] = start + before[i];
  return votes.any(most > limit);
}

/// `own` holds the words of this thread's share, of which none is above `largest`. Says whether they crowd.
DEVICE bool spread_words(WordMemory& memory, const u32 (&own)[kItems], u32 size, u32 largest, Votes& votes) {
  // Rounded down by more than a division can be off, so that the last bin is never passed.
  const u32 scale = u32(__fdividef(kBins * 4294900000.f, f32(largest) + 1));
  // In bytes.
  u32 ranks[kItems];
  if (const Share share(size); !share.is_empty()) {
    // Adding nothing to a bin of the thread's own is cheaper than a branch.
    EACH_ITEM {
      const bool is_held = share.holds(item);
      ranks[item] = atomicAdd(&memory.bins[is_held ? __umulhi(own[item], scale) : lane()], is_held ? 4 : 0);
    }
  }
  meet();
  const bool crowds = scan_bins(memory, 4 * kCrowd, votes);

  const Share share(size);
  const u32 same_scale = afresh(scale);
  share.each([&](u32 item) { ranks[item] += memory.bins[__umulhi(own[item], same_scale)]; });
  share.each([&](u32 item) { at_byte(memory.words, ranks[item]) = own[item]; });
  if (threadIdx.x < kItems) memory.words[size + threadIdx.x] = kPadding;
  meet();
  return crowds;
}

/// Sorts each thread's window, shifted by half its length in every other round. Says whether that sorted all.
DEVICE bool settle_windows(u32* words, u32 size, u32 rounds, Votes& votes) {
  _Pragma("nounroll") for (u32 round = 0; round < rounds; ++round) {
    const u32 first = threadIdx.x * kItems + round % 2 * (kItems / 2);
    u32* const own = words + first;
    u32 window[kItems];
    if (first < size) {
      EACH_ITEM window[item] = own[item];
      sort_window(window);
      EACH_ITEM own[item] = window[item];
    }
    meet();
    if (round != 0 && !votes.any(first != 0 && first < size && own[-1] > own[0])) return true;
  }
  return false;
}

/// Of the first `rank` words of the merge of two sorted runs, how many come from the first.
DEVICE u32 merge_split(const u32* a, u32 a_size, const u32* b, u32 b_size, u32 rank) {
  u32 low = rank > b_size ? rank - b_size : 0;
  for (u32 high = lesser(rank, a_size); low < high;) {
    const u32 middle = (low + high) / 2;
    if (a[middle] < b[rank - 1 - middle]) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/// Sorts any words whose unshifted windows are sorted.
DEVICE void merge_windows(u32* words, u32 size) {
  const u32 first = afresh(threadIdx.x * kItems);
  for (u32 threads = 1; threads * kItems < size; threads *= 2) {
    u32 merged[kItems];
    if (first < size) {
      const u32 begin = (threadIdx.x & -2 * threads) * kItems;
      const u32 middle = lesser(begin + threads * kItems, size);
      const u32 end = lesser(middle + threads * kItems, size);
      u32 a = begin + merge_split(words + begin, middle - begin, words + middle, end - middle, first - begin);
      u32 b = middle + first - a;
      u32 next_a = a < middle ? words[a] : kPadding;
      u32 next_b = b < end ? words[b] : kPadding;
      EACH_ITEM {
        const bool takes_a = next_a < next_b;
        merged[item] = takes_a ? next_a : next_b;
        const u32 place = takes_a ? ++a : ++b;
        const u32 next = place < (takes_a ? middle : end) ? words[place] : kPadding;
        next_a = takes_a ? next : next_a;
        next_b = takes_a ? next_b : next;
      }
    }
    meet();
    if (first < size) EACH_ITEM(words + first)[item] = merged[item];
    meet();
  }
}
