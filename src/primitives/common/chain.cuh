// How tiles learn, in one pass, the total of all the tiles before them.
//
// The tiles' totals are the leaves of a tree with one child for each lane of a warp. A tile publishes its leaf, and
// every node whose last leaf that is. Its prefix is then its earlier siblings, those of its parent, and so on: one load
// for each level, all made at once. No tile waits for another's prefix, and the order of operations is fixed.
//
// Nothing promises that an earlier workgroup makes progress while this one waits. After PATIENCE polls it does that
// tile's publishing itself, which gives the same bits.
#include "common/group.cuh"

constexpr u32 kLevelBits = __builtin_ctz(kWarp);
constexpr u32 kMaxLevels = (31 + kLevelBits - 1) / kLevelBits;
constexpr u32 kNoTile = ~0u;

/// How workgroups get their tiles. The host's `TileOrder`.
enum { kByGroup, kByTicket, kBackwards };

/// Word 0 is the ticket counter, which every launch leaves at 0. Nodes follow, as words that each hold 32 bits of the
/// state below the launch's `epoch`, so that a node needs no fence and the memory no clearing.
template <class Algebra>
class Chain {
  using State = typename Algebra::State;
  static constexpr u32 kWords = sizeof(State) / 4;

 public:
  DEVICE Chain(Algebra algebra, u64* words, u32 epoch) : algebra_(algebra), words_(words), epoch_(epoch) {}

  DEVICE u32 take_tile() const {
    if (TILE_ORDER != kByTicket) return TILE_ORDER == kByGroup ? blockIdx.x : gridDim.x - 1 - blockIdx.x;
    __shared__ u32 ticket;
    if (threadIdx.x == 0) {
      ticket = atomicAdd((u32*)words_, 1);
      if (ticket == gridDim.x - 1) store_relaxed((u32*)words_, 0u);
    }
    meet();
    return ticket;
  }

  /// The total of the tiles before `mine`, if `needs_prefix`. `total_of(tile)` must hold a barrier, and is called for
  /// `mine` last. With `kInPlace` it may read a tile that its owner is overwriting.
  template <bool kInPlace = false, class TotalOf>
  DEVICE State look_back(u32 mine, bool needs_prefix, const TotalOf& total_of) const {
    __shared__ State siblings[kMaxLevels];
    __shared__ u32 overdue;
    const u32 levels = needs_prefix ? (32 - __clz(mine) + kLevelBits - 1) / kLevelBits : 0;
    for (u32 tile = mine;;) {
      if (threadIdx.x == 0) overdue = kNoTile;
      State total = total_of(tile);
      if (kInPlace && tile != mine) {
        // The owner publishes before it writes. So either its total is there, or the items just read were intact.
        __threadfence();
        __syncthreads();
        if (State published; read(0, tile, published)) total = published;
      }
      if (warp() == 0) {
        publish_ancestors(tile, total, &overdue);
        if (kInPlace) __threadfence();
      } else if (tile == mine) {
        for (u32 level = warp() - 1; level < levels; level += kWarps - 1) {
          State sum;
          gather_siblings(level, mine >> level * kLevelBits, sum, &overdue);
          if (lane() == 0) siblings[level] = sum;
        }
      }
      kInPlace ? __syncthreads() : meet();
      const u32 late = overdue;
      if (late == kNoTile && tile == mine) break;
      tile = late == kNoTile ? mine : late;
      meet();
    }
    State prefix = algebra_.identity();
    for (u32 level = 0; level < levels; ++level) prefix = algebra_(siblings[level], prefix);
    return prefix;
  }

 private:
  /// Each level gets half the room of the one below, which is more than it needs.
  DEVICE volatile u64* node(u32 level, u32 index) const {
    return words_ + 1 + u64(2 * gridDim.x - (2 * gridDim.x >> level) + index) * kWords;
  }

  DEVICE void publish(u32 level, u32 index, State state) const {
    u32 parts[kWords];
    __builtin_memcpy(parts, &state, sizeof state);
    UNROLL for (u32 i = 0; i < kWords; ++i) node(level, index)[i] = u64(epoch_) << 32 | parts[i];
  }

  DEVICE bool read(u32 level, u32 index, State& state) const {
    u32 parts[kWords];
    bool is_there = true;
    UNROLL for (u32 i = 0; i < kWords; ++i) {
      const u64 word = node(level, index)[i];
      parts[i] = u32(word);
      is_there &= u32(word >> 32) == epoch_;
    }
    __builtin_memcpy(&state, parts, sizeof state);
    return is_there;
  }

  /// Gives lane 0 the total of a node's earlier siblings. If one stays missing, names the tile that should publish it.
  DEVICE bool gather_siblings(u32 level, u32 index, State& sum, u32* overdue) const {
    const u32 sibling = index - index % kWarp + lane();
    State state = algebra_.identity();
    bool is_missing = sibling < index;
    bool any_missing = true;
    for (u32 polls = 0; any_missing && polls <= PATIENCE; ++polls) {
      if (State found; is_missing && read(level, sibling, found)) {
        state = found;
        is_missing = false;
      }
      any_missing = __any_sync(~0u, is_missing);
    }
    if (is_missing) atomicMin(overdue, (sibling + 1 << level * kLevelBits) - 1);
    sum = warp_reduce(state, algebra_);
    return !any_missing;
  }

  DEVICE void publish_ancestors(u32 tile, State total, u32* overdue) const {
    for (u32 level = 0, index = tile;; ++level, index /= kWarp) {
      if (lane() == 0) publish(level, index, total);
      State earlier;
      if (index % kWarp != kWarp - 1 || !gather_siblings(level, index, earlier, overdue)) return;
      total = algebra_(earlier, total);
    }
  }

  Algebra algebra_;
  u64* words_;
  u32 epoch_;
};
