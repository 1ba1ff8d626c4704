// Sums every pair of a tile's lines, through workgroup memory, in the order of their numbers.
//
// The host defines the TILE_ROWS by TILE_COLUMNS pairs of a workgroup, the TILE_DEPTH of one step, and the EACH_ROWS by
// EACH_COLUMNS pairs of a thread.
#include "tiles/lines.cuh"

constexpr u32 kThreads = TILE_ROWS / EACH_ROWS * (TILE_COLUMNS / EACH_COLUMNS);

/// A driver that runs on the CPU would only take longer to compile.
#define STEPS_UNROLLED (ON_GPU ? TILE_DEPTH : 1)

/// One step of some lines. The padding spreads a line over the banks.
template <u32 lines>
struct alignas(16) Slab {
  T at[TILE_DEPTH][lines + 4];
};

/// Carries one slab after another through registers. A line past the edge repeats one inside; a number past the end
/// is zero.
template <class Source, u32 lines>
class Carrier {
 public:
  DEVICE Carrier(const Source& source, u32 first_line)
      : step_(Source::kContiguous ? TILE_DEPTH : TILE_DEPTH * source.stride) {
    const u32 last = source.count - (Source::kContiguous ? 1 : kRun);
    UNROLL for (u32 i = 0; i < kTurns; ++i) from_[i] = source.at(least(first_line + line(i), last), index(i));
  }

  /// `left` numbers of each line remain.
  DEVICE void fetch(u32 left) {
    UNROLL for (u32 i = 0; i < kTurns; ++i) {
      held_[i] = {};
      if (has_turn(i) && index(i) < left) held_[i] = load_run<kRun>(from_[i]);
      from_[i] += step_;
    }
  }

  DEVICE void deliver(Slab<lines>& slab) const {
    UNROLL for (u32 i = 0; i < kTurns; ++i) {
      if (!has_turn(i)) continue;
      if constexpr (Source::kContiguous) {
        UNROLL for (u32 j = 0; j < kRun; ++j) slab.at[index(i) + j][line(i)] = held_[i].at[j];
      } else {
        store_run<kRun>(&slab.at[index(i)][line(i)], held_[i].at);
      }
    }
  }

 private:
  static constexpr u32 kRun = Source::kRun;
  static constexpr u32 kRuns = lines * TILE_DEPTH / kRun;
  static constexpr u32 kTurns = tiles_in(kRuns, kThreads);
  static constexpr u32 kAcross = (Source::kContiguous ? TILE_DEPTH : lines) / kRun;

  static DEVICE u32 number(u32 turn) { return turn * kThreads + threadIdx.x; }
  static DEVICE bool has_turn(u32 turn) { return kRuns % kThreads == 0 || number(turn) < kRuns; }
  static DEVICE u32 slow(u32 turn) { return number(turn) / kAcross; }
  static DEVICE u32 fast(u32 turn) { return number(turn) % kAcross * kRun; }
  static DEVICE u32 line(u32 turn) { return Source::kContiguous ? slow(turn) : fast(turn); }
  static DEVICE u32 index(u32 turn) { return Source::kContiguous ? fast(turn) : slow(turn); }

  const T* from_[kTurns];
  u64 step_;
  Run<kRun> held_[kTurns];
};

/// A thread's share of the tile. `Term::add(sum, a, b)` takes in one pair of numbers.
template <class Term>
class Sums {
 public:
  DEVICE void add(const Slab<TILE_ROWS>& a, const Slab<TILE_COLUMNS>& b) {
#pragma unroll STEPS_UNROLLED
    for (u32 index = 0; index < TILE_DEPTH; ++index) {
      Run<kRowRun> left[EACH_ROWS / kRowRun];
      Run<kRun> right[EACH_COLUMNS / kRun];
      UNROLL for (u32 i = 0; i < EACH_ROWS; i += kRowRun) left[i / kRowRun] = load_run<kRowRun>(&a.at[index][row(i)]);
      UNROLL for (u32 j = 0; j < EACH_COLUMNS; j += kRun) right[j / kRun] = load_run<kRun>(&b.at[index][column(j)]);
      UNROLL for (u32 i = 0; i < EACH_ROWS; ++i) {
        UNROLL for (u32 j = 0; j < EACH_COLUMNS; ++j) {
          sums_[i][j] = Term::add(sums_[i][j], left[i / kRowRun].at[i % kRowRun], right[j / kRun].at[j % kRun]);
        }
      }
    }
  }

  /// Calls `use(row, column, run)`, with places within the tile.
  template <class Use>
  DEVICE void for_each(Use use) const {
    UNROLL for (u32 i = 0; i < EACH_ROWS; ++i) {
      UNROLL for (u32 j = 0; j < EACH_COLUMNS; j += kRun) {
        Run<kRun> run;
        UNROLL for (u32 next = 0; next < kRun; ++next) run.at[next] = sums_[i][j + next];
        use(row(i), column(j), run);
      }
    }
  }

 private:
  static constexpr u32 kRowRun = least(EACH_ROWS, kWidest);
  static constexpr u32 kRun = least(EACH_COLUMNS, kWidest);
  static constexpr u32 kDown = TILE_ROWS / EACH_ROWS;
  static constexpr u32 kAcross = TILE_COLUMNS / EACH_COLUMNS;

  // A thread's runs lie far apart, so that neighbouring threads read neighbouring runs.
  static DEVICE u32 row(u32 i) { return (i / kRowRun * kDown + threadIdx.x / kAcross) * kRowRun + i % kRowRun; }
  static DEVICE u32 column(u32 j) { return (j / kRun * kAcross + threadIdx.x % kAcross) * kRun; }

  T sums_[EACH_ROWS][EACH_COLUMNS] = {};
};

/// While one pair of slabs is summed, the next is on its way into the other.
template <class AnySums>
DEVICE void sweep(AnySums& sums, const LinesA& a, const LinesB& b, Corner corner) {
  __shared__ Slab<TILE_ROWS> slabs_a[2];
  __shared__ Slab<TILE_COLUMNS> slabs_b[2];
  Carrier<LinesA, TILE_ROWS> carrier_a(a, corner.row);
  Carrier<LinesB, TILE_COLUMNS> carrier_b(b, corner.column);
  carrier_a.fetch(a.depth);
  carrier_b.fetch(a.depth);
  u32 side = 0;
#pragma unroll 1
  for (u32 left = a.depth; left != 0; side ^= 1) {
    carrier_a.deliver(slabs_a[side]);
    carrier_b.deliver(slabs_b[side]);
    __syncthreads();
    left -= least(left, TILE_DEPTH);
    carrier_a.fetch(left);
    carrier_b.fetch(left);
    sums.add(slabs_a[side], slabs_b[side]);
  }
}
