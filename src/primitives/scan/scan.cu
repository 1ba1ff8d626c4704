// Inclusive and exclusive scans in one pass. With SEGMENTED, a scan starts anew wherever `heads` is not 0.
#include "common/tile_scan.cuh"

template <class Base>
struct Segmented {
  struct State {
    typename Base::State since_head;
    u32 has_head;
  };

  Base base;

  DEVICE static State identity() { return {Base::identity(), 0}; }
  DEVICE State operator()(State a, State b) const {
    if (!b.has_head) b.since_head = base(a.since_head, b.since_head);
    return {b.since_head, a.has_head | b.has_head};
  }
};

/// Gives a plain scan the same shape, at no cost.
template <class Base>
struct OneSegment {
  struct State {
    typename Base::State since_head;
  };

  Base base;

  DEVICE static State identity() { return {Base::identity()}; }
  DEVICE State operator()(State a, State b) const { return {base(a.since_head, b.since_head)}; }
};

__global__ void __launch_bounds__(THREADS, GROUPS)
    scan(const In* in, Out* out, const Head* heads, u64 size, const Count* count, Combine combine, Out initial,
         u32 has_initial, u64* chain_words, u32 epoch) {
  auto base = algebra_of<Out>(combine);
  using Base = decltype(base);
#if SEGMENTED
  using Algebra = Segmented<Base>;
#else
  using Algebra = OneSegment<Base>;
#endif
  using State = typename Algebra::State;
  const Chain chain(Algebra{base}, chain_words, epoch);
  const u64 items = item_count(size, count);
  const u32 mine = chain.take_tile();
  if (mine > last_tile_of(items)) return;
  prefetch_ahead(in, u64(mine) * kTileSize, kTileSize, items);

  const auto start = has_initial ? base.lift(initial) : base.identity();
  Tile<In, IN_PLACE> values;
  u64 head_bits = 0;
  const auto is_head = [&](u32 row, u32 column) { return SEGMENTED && (head_bits >> row * kVector + column & 1); };
  const auto value_at = [&](u32 row, u32 column) { return base.lift(Out(values.at[row][column])); };

  // Items past the end come after every real one, so only a user's operator must be kept from them.
  const auto is_real = [](Stretch stretch, u32 row, u32 column) { return OPERATOR != 3 || stretch.holds(row, column); };

  TileScan<Algebra> within{{base}};
  const State earlier = chain.template look_back<IN_PLACE>(mine, true, [&](u32 tile) {
    const Stretch stretch(tile, items);
    values.load(in, stretch);
    if (SEGMENTED) {
      Tile<Head> flags;
      flags.load(heads, stretch);
      head_bits = 0;
      EACH_ROW EACH_COLUMN head_bits |= u64(flags.at[row][column] != 0) << row * kVector + column;
    }
    return within.run([&](u32 row, u32 column) {
      State state = Algebra::identity();
      if (is_real(stretch, row, column)) state.since_head = value_at(row, column);
#if SEGMENTED
      state.has_head = is_head(row, column);
      if (state.has_head) state.since_head = base(start, state.since_head);
#endif
      return state;
    });
  });

  const Stretch stretch(mine, items);
  const State prefix = within.algebra(State{start}, earlier);
  Tile<Out, IN_PLACE> results;
  EACH_ROW {
    auto running = within.before(prefix, row).since_head;
    EACH_COLUMN {
      if (is_head(row, column)) running = start;
      const auto exclusive = running;
      if (is_real(stretch, row, column)) running = base(running, value_at(row, column));
      results.at[row][column] = base.lower(EXCLUSIVE ? exclusive : running);
    }
  }
  results.store(out, stretch);
}
