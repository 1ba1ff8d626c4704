// A reduction in one launch and in tree order. With FINDS_INDEX the result is where the extreme is.
#include "common/tile_scan.cuh"

template <class T>
struct IndexOfExtreme {
  using Order = Extreme<T, OPERATOR == 2>;
  struct State {
    T value;
    u64 index;
  };

  DEVICE static State identity() { return {Order::identity(), ~0ull}; }
  DEVICE State operator()(State a, State b) const {
    const bool second = Order::prefers_second(a.value, b.value);
    const bool is_tie = !second && !Order::prefers_second(b.value, a.value);
    return {second ? b.value : a.value, second || (is_tie && b.index < a.index) ? b.index : a.index};
  }
  DEVICE static u64 lower(State state) { return state.index; }
};

/// Gives lane 0 the first extreme of the warp's rows. A thread's own items come in order, so ties need no test.
template <class T, class ValueAt>
DEVICE auto warp_extreme(const IndexOfExtreme<T>& algebra, Stretch stretch, const ValueAt& value_at) {
  auto own = algebra.identity();
  u32 place = 0;
  EACH_ROW EACH_COLUMN {
    if (!stretch.holds(row, column)) continue;
    const T value = value_at(row, column);
    const bool is_better = row + column == 0 || IndexOfExtreme<T>::Order::prefers_second(own.value, value);
    own.value = is_better ? value : own.value;
    place = is_better ? row * kVector + column : place;
  }
  if (stretch.holds(0, 0)) own.index = stretch.index_of(place / kVector, place % kVector);
  return warp_reduce(own, algebra);
}

/// Takes each warp's total from its lane 0. Only thread 0 gets the result.
template <class Algebra, class State>
DEVICE State tile_total(const Algebra& algebra, State total) {
  __shared__ State warp_totals[kWarps];
  if (lane() == 0) warp_totals[warp()] = total;
  meet();
  if (warp() == 0) total = fold<kWarps>(algebra, [&](u32 other) { return warp_totals[other]; });
  return total;
}

__global__ void __launch_bounds__(THREADS, GROUPS)
    reduce(const In* in, Out* out, u64 size, const Count* count, Transform transform, Combine combine, Out if_empty,
           u64* chain_words, u32 epoch) {
#if FINDS_INDEX
  IndexOfExtreme<decltype(+transform(In(), i64()))> algebra;
#else
  auto algebra = algebra_of<Out>(combine);
#endif
  const Chain chain(algebra, chain_words, epoch);
  const u64 items = item_count(size, count);
  const u32 mine = chain.take_tile();
  if (mine > last_tile_of(items)) return;

  const bool is_last = mine == last_tile_of(items);
  auto total = algebra.identity();
  const auto earlier = chain.look_back(mine, is_last, [&](u32 tile) {
    const Stretch stretch(tile, items);
    Rows<In> values;
    values.load(in, stretch);
    const auto value_at = [&](u32 row, u32 column) {
      return transform(values.at[row][column], i64(stretch.index_of(row, column)));
    };
#if FINDS_INDEX
    total = warp_extreme(algebra, stretch, value_at);
#else
    total = warp_total<kRows, OPERATOR != 3>(algebra, [&](u32 row, u32 column) {
      return stretch.holds(row, column) ? algebra.lift(Out(value_at(row, column))) : algebra.identity();
    });
#endif
    return total = tile_total(algebra, total);
  });
  if (is_last && threadIdx.x == 0) *out = items == 0 ? if_empty : Out(algebra.lower(algebra(earlier, total)));
}
