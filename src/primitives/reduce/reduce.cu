// A reduction in one launch and in tree order. Items become `Value`s. With FINDS_INDEX the result is where the extreme
// is.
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

/// Only thread 0 gets the result.
template <class Algebra, class StateAt>
DEVICE auto reduce_tile(const Algebra& algebra, const StateAt& state_at) {
  using State = typename Algebra::State;
  __shared__ State warp_totals[kWarps];
  State total = warp_total<kRows, OPERATOR != 3>(algebra, state_at);
  if (lane() == 0) warp_totals[warp()] = total;
  meet();
  if (warp() == 0) total = fold<kWarps>(algebra, [&](u32 other) { return warp_totals[other]; });
  return total;
}

__global__ void __launch_bounds__(THREADS, GROUPS)
    reduce(const In* in, Out* out, u64 size, const Count* count, Transform transform, Combine combine, Out if_empty,
           u64* chain_words, u32 epoch) {
#if FINDS_INDEX
  using Value = decltype(+transform(In(), i64()));
  IndexOfExtreme<Value> algebra;
  const auto lift = [](Value value, u64 index) { return decltype(algebra)::State{value, index}; };
#else
  auto algebra = algebra_of<Out>(combine);
  const auto lift = [](auto value, u64) { return decltype(algebra)::lift(Out(value)); };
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
    return total = reduce_tile(algebra, [&](u32 row, u32 column) {
             const u64 index = stretch.index_of(row, column);
             if (!stretch.holds(row, column)) return algebra.identity();
             return lift(transform(values.at[row][column], i64(index)), index);
           });
  });
  if (is_last && threadIdx.x == 0) *out = items == 0 ? if_empty : Out(algebra.lower(algebra(earlier, total)));
}
