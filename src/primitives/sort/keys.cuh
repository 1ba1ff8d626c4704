// Keys and values, as `Key` and `Value` words, and how a workgroup holds ITEMS of them in each thread.
#include "common/group.cuh"

#ifndef VALUE_BYTES
#define VALUE_BYTES 0
#endif
/// The values are the keys' indices in an array that stays as it is, and the keys have no spare array.
#ifndef BY_INDEX
#define BY_INDEX 0
#endif
#if VALUE_BYTES == 8
using Value = u64;
#else
using Value = u32;
#endif

constexpr bool kHasValues = VALUE_BYTES != 0;
constexpr u32 kItems = ITEMS;
constexpr u32 kCapacity = kThreads * kItems;
constexpr u32 kKeyBits = 8 * sizeof(Key);

#define EACH_ITEM UNROLL for (u32 item = 0; item < kItems; ++item)

/// Maps keys to unsigned numbers that rise in the wanted order. Keys that must keep their order get the same number.
struct Order {
  Key flip;
  Key mask;
  /// For keys that are such numbers already.
  bool is_plain = !FLOAT_KEYS;

  DEVICE Key operator()(Key bits) const {
    if (is_plain) return (bits ^ flip) & mask;
    constexpr Key kSign = Key(1) << (kKeyBits - 1);
    constexpr Key kInfinity = sizeof(Key) == 4 ? Key(0x7f800000) : Key(0x7ffull << 52);
    const Key magnitude = bits & ~kSign;
    return magnitude > kInfinity ? ~Key(0) : (bits & kSign ? kSign - magnitude : bits | kSign) ^ flip;
  }
};

struct Arrays {
  Key* keys;
  Value* values;

  DEVICE Arrays operator+(u64 offset) const { return {keys + offset, values + offset}; }
};

DEVICE u32 bit_width(u32 value) { return 32 - __clz(value); }
DEVICE u32 bit_width(u64 value) { return 64 - __clzll(value); }

/// The word that lies `bytes` into an array. Places that are kept in bytes need no scaling.
template <class T>
DEVICE T& at_byte(T* array, u32 bytes) {
  return *(T*)((char*)array + bytes);
}

/// This thread's items among `size`. Each team of `kTeamSize` threads has a stretch of the tile, row by row, so that in
/// a tile that is not full whole warps have nothing to do.
template <u32 kTeamSize = kWarp>
class Share {
 public:
  DEVICE explicit Share(u32 size)
      : first_(afresh(threadIdx.x / kTeamSize * (kItems * kTeamSize) + threadIdx.x % kTeamSize)),
        left_(size - first_) {}

  DEVICE bool is_empty() const { return left_ <= 0; }
  DEVICE bool holds(u32 item) const { return i32(item * kTeamSize) < left_; }
  DEVICE u32 place_of(u32 item) const { return first_ + item * kTeamSize; }

  template <class T>
  DEVICE T& in(T* array, u32 item) const {
    return (array + first_)[item * kTeamSize];
  }

  /// Calls `visit(item)` for the items that are held.
  template <class Visit>
  DEVICE void each(const Visit& visit) const {
    if (is_empty()) return;
    EACH_ITEM {
      if (holds(item)) visit(item);
    }
  }

  /// The other items are 0.
  template <bool kIsLastUse = false, class T>
  DEVICE void load(T (&items)[kItems], const T* from) const {
    EACH_ITEM items[item] = 0;
    each([&](u32 item) { items[item] = kIsLastUse ? load_once(&in(from, item)) : +in(from, item); });
  }

  template <class T>
  DEVICE void store(const T (&items)[kItems], T* to) const {
    each([&](u32 item) { store_once(&in(to, item), items[item]); });
  }

  /// Replaces each item by the one at byte `source_of(item)` of the tile's words. They pass through `shared`, 32 bits
  /// at a time, and a barrier must come before. With `kAll` every thread is known to have items.
  template <bool kAll, class T, class SourceOf>
  DEVICE void exchange(T (&items)[kItems], u32* shared, const SourceOf& source_of) const {
    UNROLL for (u32 shift = 0; shift < 8 * sizeof(T); shift += 32) {
      if (shift != 0) meet();
      if (kAll || !is_empty()) EACH_ITEM in(shared, item) = u32(items[item] >> shift);
      meet();
      if (!kAll && is_empty()) continue;
      EACH_ITEM items[item] = items[item] & ~(T(~0u) << shift) | T(at_byte(shared, source_of(item))) << shift;
    }
  }

 private:
  u32 first_;
  i32 left_;
};
