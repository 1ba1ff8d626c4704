// The part of a scan that stays within a tile.
#include "common/algebra.cuh"
#include "common/chain.cuh"
#include "common/prefetch.cuh"
#include "common/tile.cuh"

template <class Algebra>
struct TileScan {
  using State = typename Algebra::State;

  Algebra algebra;
  /// The total of the earlier warps, and that of this warp's items before each of this thread's rows.
  State before_warp;
  State before_row[kRows];
  State total;

  /// `state_at(row, column)` gives the states of this thread's items.
  template <class StateAt>
  DEVICE State run(const StateAt& state_at) {
    __shared__ State warp_totals[kWarps];
    State earlier_rows = algebra.identity();
    EACH_ROW {
      const State own = fold<kVector>(algebra, [&](u32 column) { return state_at(row, column); });
      const State inclusive = warp_inclusive_scan(own, algebra);
      const State below = from_lane(inclusive, lane() - 1);
      before_row[row] = lane() == 0 ? earlier_rows : algebra(earlier_rows, below);
      earlier_rows = algebra(earlier_rows, from_lane(inclusive, kWarp - 1));
    }
    if (lane() == 0) warp_totals[warp()] = earlier_rows;
    __syncthreads();
    total = before_warp = algebra.identity();
    UNROLL for (u32 other = 0; other < kWarps; ++other) {
      if (other == warp()) before_warp = total;
      total = algebra(total, warp_totals[other]);
    }
    return total;
  }

  /// The total of all items before this thread's in `row`, given that of the earlier tiles.
  DEVICE State before(State prefix, u32 row) const { return algebra(algebra(prefix, before_warp), before_row[row]); }
};
