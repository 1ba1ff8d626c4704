// Points are sorted into a grid in two rounds of counting. deal.cu sorts each *tile* of the positions into *bins* of
// 2^bin_bits buckets, and settle.cu gathers one bin from all the tiles and sorts that.
#include "common/group.cuh"
#include "particles/points.cuh"

/// A tile's row of the table says where each bin starts within it, and then where it ends. If a position in the tile is
/// not finite, every entry is instead that position's index with this bit.
constexpr u32 kBad = 1u << 31;
constexpr u32 kNone = ~0u;

DEVICE u64 row_of(u32 tile, u32 bins) { return u64{tile} * (bins + 4); }

/// A dealt point's bucket within its bin, and its first place within its tile.
DEVICE u32 tag_of(u32 key, u32 place) { return key << 16 | place; }
DEVICE u32 key_in(u32 tag) { return tag >> 16; }
DEVICE u32 place_in(u32 tag) { return tag & 0xffff; }

extern __shared__ __align__(16) u32 counters[];

DEVICE void clear_counters(u32 count) {
  for (u32 i = threadIdx.x; i < count; i += THREADS) counters[i] = 0;
}

/// Turns each counter into the sum of those before it, and writes that to `out` too, masked and with `base` added.
DEVICE void scan_counters(u32 count, u32* out, u32 base, u32 mask) {
  const u32 share = (count + 4 * THREADS - 1) / (4 * THREADS) * 4;
  const u32 end = min(count, (threadIdx.x + 1) * share);
  u32 sum = 0;
  for (u32 key = threadIdx.x * share; key < end; key += 4) {
    const uint4 four = *(const uint4*)(counters + key);
    sum += four.x + four.y + four.z + four.w;
  }
  u32 start = group_exclusive_sum(sum);
  for (u32 key = threadIdx.x * share; key < end; key += 4) {
    const uint4 four = *(const uint4*)(counters + key);
    const uint4 starts{start, start + four.x, start + four.x + four.y, start + four.x + four.y + four.z};
    *(uint4*)(counters + key) = starts;
    *(uint4*)(out + key) = {base + (starts.x & mask), base + (starts.y & mask), base + (starts.z & mask),
                            base + (starts.w & mask)};
    start = starts.w + four.w;
  }
  meet();
}
