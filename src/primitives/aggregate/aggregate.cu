// Each workgroup totals its share of the rows, and the host adds the workgroups' results in order.
//
// The host defines the types Item, Key and Wide (i64, u64 or f64), the number PACK of items in one load, and the flags
// SUM, EXTREMES, NULLS, FILTER, KEYS (the filter reads another column) and KEY_NULLS.

constexpr u32 kThreads = 256;
constexpr u32 kLoadsInFlight = 4;
constexpr bool kIsFloat = Wide(0.5) != 0;

struct alignas(PACK * sizeof(Item)) Pack {
  Item items[PACK];
};

struct Partial {
  u64 count;
  Wide sum;
  /// The sum of the upper halves of 64-bit integers, from which the host finds the carries that `sum` lost.
  i64 upper;
  Wide least;
  Wide greatest;
};

/// Bits `first` to `first + count`, for a count up to 16. The bitmap may end with the last of them.
DEVICE u32 bits_at(const u8* bitmap, u64 first, u32 count) {
  const u8* bytes = bitmap + first / 8;
  const u32 shift = first % 8;
  u32 bits = bytes[0];
  if (shift + count > 8) bits |= bytes[1] << 8;
  if (count > 8 && shift + count > 16) bits |= bytes[2] << 16;
  return bits >> shift;
}

/// Floats are compared as integers: `x > 0` has a subnormal bound, which a Vulkan driver may flush to zero.
template <typename T>
DEVICE T ordered(T key) { return key; }
DEVICE i32 ordered(f32 key) {
  const i32 bits = __float_as_int(key);
  return bits < 0 ? -(bits & 0x7fffffff) : bits;
}

__global__ void __launch_bounds__(kThreads)
    aggregate(const Item* items, const u8* validity, u64 first_bit, const Key* keys, const u8* key_validity,
              u64 first_key_bit, Key least_key, Key greatest_key, u32 outside, Item highest, Item lowest, u32 rows,
              Partial* partials) {
  u32 count = 0;
  Wide sum = 0;
  i64 upper = 0;
  Item least = highest;
  Item greatest = lowest;

  const auto valid_bits = [&](u32 row, u32 rows_here) {
    return (NULLS ? bits_at(validity, first_bit + row, rows_here) : ~0u) &
           (KEY_NULLS ? bits_at(key_validity, first_key_bit + row, rows_here) : ~0u);
  };
  const auto take = [&](Item item, u32 row, bool on, Wide& into) {
    if (FILTER) {
      const auto key = ordered(KEYS ? keys[row] : Key(item));
      on &= (key >= ordered(least_key) && key <= ordered(greatest_key)) != (outside != 0);
    }
    count += on;
    if (SUM) into += on ? Wide(item) : Wide(0);
    if (SUM && !kIsFloat && sizeof(Item) == 8) upper += on ? i64(Wide(item) < 0 ? i64(item) >> 32 : u64(item) >> 32) : 0;
    if (EXTREMES && on && item < least) least = item;
    if (EXTREMES && on && item > greatest) greatest = item;
  };

  constexpr u32 kTileRows = kThreads * kLoadsInFlight * PACK;
  const u32 tiles = rows / kTileRows;
  for (u32 tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    Pack packs[kLoadsInFlight];
    u32 valid[kLoadsInFlight];
    const auto row_of = [&](u32 load) { return tile * kTileRows + (load * kThreads + threadIdx.x) * PACK; };
    UNROLL for (u32 load = 0; load < kLoadsInFlight; ++load) {
      packs[load] = *reinterpret_cast<const Pack*>(items + row_of(load));
      valid[load] = valid_bits(row_of(load), PACK);
    }
    Wide tile_sum = 0;
    UNROLL for (u32 load = 0; load < kLoadsInFlight; ++load) {
      UNROLL for (u32 i = 0; i < PACK; ++i) take(packs[load].items[i], row_of(load) + i, valid[load] >> i & 1, tile_sum);
    }
    sum += tile_sum;
  }
  for (u32 row = tiles * kTileRows + blockIdx.x * kThreads + threadIdx.x; row < rows; row += gridDim.x * kThreads) {
    take(items[row], row, valid_bits(row, 1) & 1, sum);
  }

  __shared__ Partial threads[kThreads];
  Partial& own = threads[threadIdx.x];
  own = {count, sum, upper, Wide(least), Wide(greatest)};
  for (u32 distance = kThreads / 2; distance > 0; distance /= 2) {
    __syncthreads();
    if (threadIdx.x < distance) {
      const Partial other = threads[threadIdx.x + distance];
      own.count += other.count;
      own.sum += other.sum;
      own.upper += other.upper;
      if (other.least < own.least) own.least = other.least;
      if (other.greatest > own.greatest) own.greatest = other.greatest;
    }
  }
  if (threadIdx.x == 0) partials[blockIdx.x] = own;
}
