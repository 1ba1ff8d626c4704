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

template <u32 kCount>
struct Part {
  static_assert(!SEGMENTED || (kStashedRows == 0 && kCount * kVector <= 32), "heads are kept in one register");

  Rows<In, kCount, IN_PLACE> values;
  u32 head_bits = 0;

  DEVICE bool is_head(u32 row, u32 column) const { return SEGMENTED && (head_bits >> row * kVector + column & 1); }

  DEVICE void load(const In* in, const Head* heads, Stretch stretch) {
    values.load(in, stretch);
    if (!SEGMENTED) return;
    Rows<Head, kCount> flags;
    flags.load(heads, stretch);
    head_bits = 0;
    EACH_ROW_OF(kCount) EACH_COLUMN head_bits |= u32(flags.at[row][column] != 0) << row * kVector + column;
  }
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
  prefetch_ahead<kTileSize>(in, u64(mine) * kTileSize, kTileSize, items);

  const auto start = has_initial ? base.lift(initial) : base.identity();
  // Items past the end come after every real one, so only a user's operator must be kept from them.
  const auto is_real = [](Stretch stretch, u32 row, u32 column) { return OPERATOR != 3 || stretch.holds(row, column); };
  const auto states_of = [&](const auto& part, Stretch stretch) {
    return [&part, stretch, base, start, is_real](u32 row, u32 column) {
      State state = Algebra::identity();
      if (is_real(stretch, row, column)) state.since_head = base.lift(Out(part.values.at[row][column]));
#if SEGMENTED
      state.has_head = part.is_head(row, column);
      if (state.has_head) state.since_head = base(start, state.since_head);
#endif
      return state;
    };
  };

  __shared__ Rows<In>::Vector stash[kStashedRows != 0 ? kStashedRows : 1][kStashedRows != 0 ? kThreads : 1];
  Part<kRows> held;
  TileScan<Algebra> within{{base}};
  const State earlier = chain.template look_back<IN_PLACE>(mine, true, [&](u32 tile) {
    constexpr bool kCommutes = OPERATOR == 0 && !SEGMENTED;
    const Stretch stretch(tile, items);
    Part<kStashedRows> first;
    first.load(in, heads, stretch);
    EACH_ROW_OF(kStashedRows) stash[row][threadIdx.x] = first.values.packed(row);
    const State of_first = warp_total<kStashedRows, kCommutes>(within.algebra, states_of(first, stretch));
    held.load(in, heads, stretch.after(kStashedRows));
    const State of_held = warp_total<kRows, kCommutes>(within.algebra, states_of(held, stretch.after(kStashedRows)));
    return within.start(within.algebra(of_first, of_held));
  });

  within.follow(within.algebra(State{start}, earlier));
  const auto scan_rows = [&]<u32 kCount>(const Part<kCount>& part, Stretch stretch) {
    const auto state_at = states_of(part, stretch);
    Rows<Out, kCount, IN_PLACE> results;
    EACH_ROW_OF(kCount) {
      State running = within.next_row(row_total(within.algebra, row, state_at));
      EACH_COLUMN {
        const auto exclusive = part.is_head(row, column) ? start : running.since_head;
        running = within.algebra(running, state_at(row, column));
        results.at[row][column] = base.lower(EXCLUSIVE ? exclusive : running.since_head);
      }
    }
    results.store(out, stretch);
  };
  const Stretch stretch(mine, items);
  // The registers are full, so the stash leaves a row at a time.
  _Pragma("unroll 2") for (u32 row = 0; row < kStashedRows; ++row) {
    Part<1> part;
    part.values.unpack(0, stash[row][threadIdx.x]);
    scan_rows(part, stretch.after(row));
  }
  scan_rows(held, stretch.after(kStashedRows));
}
