// The part of a scan that stays within a tile. Its total comes first and cheaply, since other tiles wait for that.
#include "common/algebra.cuh"
#include "common/chain.cuh"
#include "common/prefetch.cuh"
#include "common/tile.cuh"

template <class Algebra, class StateAt>
DEVICE auto row_total(const Algebra& algebra, u32 row, const StateAt& state_at) {
  return fold<kVector>(algebra, [&](u32 column) { return state_at(row, column); });
}

/// Gives lane 0 the total of the warp's `state_at(row, column)` in `kCount` rows.
template <u32 kCount, bool kCommutes, class Algebra, class StateAt>
DEVICE auto warp_total(const Algebra& algebra, const StateAt& state_at) {
  const auto own = [&](u32 row) { return row_total(algebra, row, state_at); };
  if constexpr (kCount == 0) {
    return algebra.identity();
  } else if constexpr (kCommutes) {
    return warp_reduce(fold<kCount>(algebra, own), algebra);
  } else {
    return fold<kCount>(algebra, [&](u32 row) { return warp_reduce(own(row), algebra); });
  }
}

template <class Algebra>
struct TileScan {
  using State = typename Algebra::State;

  Algebra algebra;
  /// The total of all that comes before this warp's next row.
  State running;

  /// Takes each warp's total from its lane 0, and gives the tile's.
  DEVICE State start(State of_warp) {
    __shared__ State totals[kWarps];
    if (lane() == 0) totals[warp()] = of_warp;
    meet();
    State total = running = algebra.identity();
    UNROLL for (u32 other = 0; other < kWarps; ++other) {
      if (other == warp()) running = total;
      total = algebra(total, totals[other]);
    }
    return total;
  }

  DEVICE void follow(State earlier_tiles) { running = algebra(earlier_tiles, running); }

  /// Takes this thread's total in the next row, and gives that of all before it.
  DEVICE State next_row(State own) {
    const State inclusive = warp_inclusive_scan(own, algebra);
    const State below = from_lane(inclusive, lane() - 1);
    State before = running;
    if (lane() != 0) before = algebra(running, below);
    running = algebra(running, from_lane(inclusive, kWarp - 1));
    return before;
  }
};
