// A *line* is a row of A, a column of B or a point: the numbers along which a product or a distance is summed.
#include "tiles/run.cuh"

/// With `contiguous`, a line's numbers are neighbours in memory; otherwise the lines are. `wide` promises that runs of
/// 16 bytes in that direction are aligned, and lie wholly inside the matrix or wholly outside it.
template <bool contiguous, bool wide>
struct Lines {
  static constexpr bool kContiguous = contiguous;
  static constexpr u32 kRun = wide ? kWidest : 1;

  const T* data;
  u64 stride;
  u32 count;
  u32 depth;

  DEVICE const T* at(u32 line, u32 index) const {
    return contiguous ? data + line * stride + index : data + index * stride + line;
  }
};

using LinesA = Lines<A_CONTIGUOUS, A_WIDE>;
using LinesB = Lines<B_CONTIGUOUS, B_WIDE>;

struct Corner {
  u32 row;
  u32 column;
};

/// Numbers tiles in bands of rows, so that those which run together share their operands in the cache.
DEVICE Corner corner_of(u32 tile, u32 rows, u32 columns) {
  constexpr u32 kBand = 1024 / TILE_ROWS;
  const u32 across = tiles_in(columns, TILE_COLUMNS);
  const u32 first = tile / across / kBand * kBand;
  const u32 height = least(kBand, tiles_in(rows, TILE_ROWS) - first);
  const u32 within = tile - first * across;
  return {(first + within % height) * TILE_ROWS, within / height * TILE_COLUMNS};
}
