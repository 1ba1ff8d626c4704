// A workgroup's share of an array. Each warp has rows that follow one another, and in each row a thread has VECTOR
// neighbouring items, so that a row is one wide access. ALIGNED says that the arrays allow those.
//
// ROWS rows fit in registers. A kernel that waits for other tiles puts STASHED_ROWS more before them, in shared memory:
// the more that is held, the less the waiting costs.
#include "common/count.cuh"
#include "common/group.cuh"

constexpr u32 kRows = ROWS;
constexpr u32 kStashedRows = STASHED_ROWS;
constexpr u32 kAllRows = kStashedRows + kRows;
constexpr u32 kVector = VECTOR;
constexpr u32 kTileSize = kThreads * kAllRows * kVector;

#define EACH_ROW_OF(rows) UNROLL for (u32 row = 0; row < rows; ++row)
#define EACH_ROW EACH_ROW_OF(kRows)
#define EACH_COLUMN UNROLL for (u32 column = 0; column < kVector; ++column)

/// This thread's part of one tile of an array.
class Stretch {
 public:
  DEVICE Stretch(u32 tile, u64 items) {
    const u32 place = afresh((warp() * kAllRows * kWarp + lane()) * kVector);
    const u32 size = lesser<u64>(items - u64(tile) * kTileSize, kTileSize);
    first_ = u64(tile) * kTileSize + place;
    left_ = size - place;
    is_full_ = size == kTileSize;
  }

  DEVICE bool is_full() const { return is_full_; }
  DEVICE bool holds(u32 row, u32 column) const { return step(row, column) < left_; }
  DEVICE u64 index_of(u32 row, u32 column) const { return first_ + step(row, column); }

  /// The same without its first `rows` rows.
  DEVICE Stretch after(u32 rows) const {
    Stretch rest = *this;
    rest.first_ += step(rows, 0);
    rest.left_ -= step(rows, 0);
    return rest;
  }

 private:
  DEVICE static i32 step(u32 row, u32 column) { return row * kWarp * kVector + column; }

  u64 first_;
  i32 left_;
  bool is_full_;
};

/// No items still make one tile, which writes the result.
DEVICE u32 last_tile_of(u64 items) { return items == 0 ? 0 : (items - 1) / kTileSize; }

/// This thread's items in `kCount` rows. With `kShared`, another workgroup may read them while this one writes them.
template <class T, u32 kCount = kRows, bool kShared = false>
struct Rows {
  typedef T Vector __attribute__((ext_vector_type(VECTOR)));

  T at[kCount != 0 ? kCount : 1][kVector];

  /// Items past the end are 0.
  DEVICE void load(const T* array, Stretch stretch) {
    const T* from = array + stretch.index_of(0, 0);
    if (ALIGNED && stretch.is_full()) {
      EACH_ROW_OF(kCount) unpack(row, read((const Vector*)from + row * kWarp));
    } else {
      EACH_ROW_OF(kCount) EACH_COLUMN {
        at[row][column] = stretch.holds(row, column) ? read(from + row * kWarp * kVector + column) : T(0);
      }
    }
  }

  DEVICE void store(T* array, Stretch stretch) const {
    T* to = array + stretch.index_of(0, 0);
    if (ALIGNED && stretch.is_full() && kCount == 1) {
      // The optimizer would move the store out of a loop of one trip, and lose its cache hint.
      write((Vector*)to, packed(0));
    } else if (ALIGNED && stretch.is_full()) {
      EACH_ROW_OF(kCount) write((Vector*)to + row * kWarp, packed(row));
    } else {
      EACH_ROW_OF(kCount) EACH_COLUMN {
        if (stretch.holds(row, column)) write(to + row * kWarp * kVector + column, at[row][column]);
      }
    }
  }

  DEVICE Vector packed(u32 row) const {
    Vector items;
    EACH_COLUMN items[column] = at[row][column];
    return items;
  }

  DEVICE void unpack(u32 row, Vector items) { EACH_COLUMN at[row][column] = items[column]; }

 private:
  template <class U>
  DEVICE static U read(const U* from) {
    if (kShared) return *(const volatile U*)from;
    return load_once(from);
  }

  template <class U>
  DEVICE static void write(U* to, U value) {
    if (kShared) {
      *(volatile U*)to = value;
    } else {
      store_once(to, value);
    }
  }
};
