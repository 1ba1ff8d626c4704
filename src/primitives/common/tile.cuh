// A workgroup's share of an array, in registers. Each warp has ROWS rows that follow one another, and in each row a
// thread has VECTOR neighbouring items, so that a row is one wide access. ALIGNED says that the arrays allow those.
#include "common/count.cuh"
#include "common/group.cuh"

constexpr u32 kRows = ROWS;
constexpr u32 kVector = VECTOR;
constexpr u32 kTileSize = kThreads * kRows * kVector;

#define EACH_ROW UNROLL for (u32 row = 0; row < kRows; ++row)
#define EACH_COLUMN UNROLL for (u32 column = 0; column < kVector; ++column)

/// This thread's part of one tile of an array.
class Stretch {
 public:
  DEVICE Stretch(u32 tile, u64 items) {
    const u32 place = afresh((warp() * kRows * kWarp + lane()) * kVector);
    const u32 size = lesser<u64>(items - u64(tile) * kTileSize, kTileSize);
    first_ = u64(tile) * kTileSize + place;
    left_ = size - place;
    is_full_ = size == kTileSize;
  }

  DEVICE bool is_full() const { return is_full_; }
  DEVICE bool holds(u32 row, u32 column) const { return step(row, column) < left_; }
  DEVICE u64 index_of(u32 row, u32 column) const { return first_ + step(row, column); }

 private:
  DEVICE static i32 step(u32 row, u32 column) { return row * kWarp * kVector + column; }

  u64 first_;
  i32 left_;
  bool is_full_;
};

/// No items still make one tile, which writes the result.
DEVICE u32 last_tile_of(u64 items) { return items == 0 ? 0 : (items - 1) / kTileSize; }

/// With `kShared`, another workgroup may read the items while this one writes them.
template <class T, bool kShared = false>
struct Tile {
  typedef T Vector __attribute__((ext_vector_type(VECTOR)));

  T at[kRows][kVector];

  /// Items past the end are 0.
  DEVICE void load(const T* array, Stretch stretch) {
    const T* from = array + stretch.index_of(0, 0);
    if (ALIGNED && stretch.is_full()) {
      EACH_ROW {
        const Vector items = read((const Vector*)from + row * kWarp);
        EACH_COLUMN at[row][column] = items[column];
      }
    } else {
      EACH_ROW EACH_COLUMN at[row][column] =
          stretch.holds(row, column) ? read(from + row * kWarp * kVector + column) : T(0);
    }
  }

  DEVICE void store(T* array, Stretch stretch) const {
    T* to = array + stretch.index_of(0, 0);
    if (ALIGNED && stretch.is_full()) {
      EACH_ROW {
        Vector items;
        EACH_COLUMN items[column] = at[row][column];
        write((Vector*)to + row * kWarp, items);
      }
    } else {
      EACH_ROW EACH_COLUMN {
        if (stretch.holds(row, column)) write(to + row * kWarp * kVector + column, at[row][column]);
      }
    }
  }

 private:
  template <class U>
  DEVICE static U read(const U* from) {
    if (kShared) return *(const volatile U*)from;
    return *from;
  }

  template <class U>
  DEVICE static void write(U* to, U value) {
    if (kShared) {
      *(volatile U*)to = value;
    } else {
      *to = value;
    }
  }
};
