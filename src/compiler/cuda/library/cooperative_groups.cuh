// <cooperative_groups.h>: the groups.
namespace cooperative_groups {

namespace __detail {

// Some lanes of one warp.
class lanes {
 public:
  LW_FN explicit lanes(unsigned members) : members_(members) {}

  LW_FN unsigned get_mask() const { return members_; }
  LW_FN void sync() const { __syncwarp(members_); }
  LW_FN int any(int predicate) const { return __any_sync(members_, predicate); }
  LW_FN int all(int predicate) const { return __all_sync(members_, predicate); }

 protected:
  unsigned members_;
};

}  // namespace __detail

// A block, or a tile whose size is known only when the kernel runs.
class thread_group {
 public:
  LW_FN thread_group(unsigned members, unsigned rank, unsigned count) : members_(members), rank_(rank), count_(count) {}

  LW_FN unsigned thread_rank() const { return rank_; }
  LW_FN unsigned num_threads() const { return count_; }
  LW_FN unsigned size() const { return num_threads(); }
  LW_FN void sync() const { members_ == 0 ? __syncthreads() : __syncwarp(members_); }

 private:
  unsigned members_;
  unsigned rank_;
  unsigned count_;
};

template <unsigned max_threads = 1024>
struct block_tile_memory {};

struct thread_block {
  static LW_FN void sync() { __syncthreads(); }
  static LW_FN unsigned thread_rank() { return __lw::thread_in_block(); }
  static LW_FN unsigned num_threads() { return __lw::threads_in_block(); }
  static LW_FN unsigned size() { return num_threads(); }
  static LW_FN dim3 group_index() { return blockIdx; }
  static LW_FN dim3 thread_index() { return threadIdx; }
  static LW_FN dim3 dim_threads() { return blockDim; }
  static LW_FN dim3 group_dim() { return blockDim; }
  LW_FN operator thread_group() const { return {0, thread_rank(), size()}; }
};
LW_FN thread_block this_thread_block() { return {}; }
template <unsigned max_threads>
LW_FN thread_block this_thread_block(block_tile_memory<max_threads>&) {
  return {};
}

struct grid_group {
  static LW_FN void sync() { __lw::unsupported("waiting for a whole grid is not supported; split the kernel in two"); }
  static LW_FN bool is_valid() { return false; }
  static LW_FN unsigned long long block_rank() {
    return ((unsigned long long)blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }
  static LW_FN unsigned long long num_blocks() { return (unsigned long long)gridDim.x * gridDim.y * gridDim.z; }
  static LW_FN unsigned long long thread_rank() {
    return block_rank() * __lw::threads_in_block() + __lw::thread_in_block();
  }
  static LW_FN unsigned long long num_threads() { return num_blocks() * __lw::threads_in_block(); }
  static LW_FN unsigned long long size() { return num_threads(); }
  static LW_FN dim3 block_index() { return blockIdx; }
  static LW_FN dim3 dim_blocks() { return gridDim; }
  static LW_FN dim3 group_dim() { return gridDim; }
  static LW_FN dim3 dim_threads() { return {gridDim.x * blockDim.x, gridDim.y * blockDim.y, gridDim.z * blockDim.z}; }
};
LW_FN grid_group this_grid() { return {}; }

#define LW_TILE_SHUFFLE(name, source)                              \
  template <class T>                                               \
  LW_FN T name(T value, unsigned operand) const {                  \
    return __lw::shuffle(members_, value, source(operand, count)); \
  }

template <unsigned count, class Parent = void>
class thread_block_tile;

template <unsigned count>
class thread_block_tile<count, void> : public __detail::lanes {
  static_assert(count <= 32 && (count & (count - 1)) == 0, "a tile's size must be a power of two, and 32 at most");

 public:
  LW_FN thread_block_tile(unsigned parent_rank, unsigned parent_count)
      : lanes(count == 32 ? ~0u : ~0u >> (32 - count) << first()),
        index_(parent_rank / count),
        tiles_((parent_count + count - 1) / count) {}

  static constexpr unsigned num_threads() { return count; }
  static constexpr unsigned size() { return count; }
  static LW_FN unsigned thread_rank() { return __lw::thread_in_block() % count; }
  LW_FN unsigned meta_group_rank() const { return index_; }
  LW_FN unsigned meta_group_size() const { return tiles_; }
  LW_FN operator thread_group() const { return {members_, thread_rank(), count}; }

  LW_TILE_SHUFFLE(shfl, __lw::lane_at)
  LW_TILE_SHUFFLE(shfl_up, __lw::lane_below)
  LW_TILE_SHUFFLE(shfl_down, __lw::lane_above)
  LW_TILE_SHUFFLE(shfl_xor, __lw::lane_across)

  LW_FN unsigned ballot(int predicate) const { return __ballot_sync(members_, predicate) >> first(); }
  template <class T>
  LW_FN unsigned match_any(T value) const {
    return __match_any_sync(members_, value) >> first();
  }
  template <class T>
  LW_FN unsigned match_all(T value, int& all_same) const {
    return __match_all_sync(members_, value, &all_same) >> first();
  }

 private:
  static LW_FN unsigned first() { return __lw::thread_in_block() & (32 - count); }

  unsigned index_;
  unsigned tiles_;
};

template <unsigned count, class Parent>
class thread_block_tile : public thread_block_tile<count, void> {
 public:
  using thread_block_tile<count, void>::thread_block_tile;
};

template <unsigned count, class Parent>
LW_FN thread_block_tile<count, Parent> tiled_partition(const Parent& parent) {
  return {(unsigned)parent.thread_rank(), (unsigned)parent.size()};
}
LW_FN thread_group tiled_partition(const thread_group& parent, unsigned count) {
  const unsigned rank = parent.thread_rank() & (count - 1);
  return {~0u >> (32 - count) << (__lw::thread_in_block() % 32 - rank), rank, count};
}
LW_FN thread_block_tile<1> this_thread() { return {0, 1}; }

class coalesced_group : public __detail::lanes {
 public:
  using lanes::lanes;

  LW_FN unsigned thread_rank() const { return __popc(members_ & ((1u << __lw::lane()) - 1)); }
  LW_FN unsigned num_threads() const { return __popc(members_); }
  LW_FN unsigned size() const { return num_threads(); }
  LW_FN unsigned meta_group_rank() const { return 0; }
  LW_FN unsigned meta_group_size() const { return 1; }
  LW_FN operator thread_group() const { return {members_, thread_rank(), size()}; }

  // A rank outside the group gives the caller's own value.
  template <class T>
  LW_FN T shfl(T value, unsigned rank) const {
    return __lw::shuffle(members_, value, rank < size() ? __fns(members_, 0, rank + 1) : __lw::lane());
  }
  template <class T>
  LW_FN T shfl_up(T value, unsigned gap) const {
    return shfl(value, thread_rank() - gap);
  }
  template <class T>
  LW_FN T shfl_down(T value, unsigned gap) const {
    return shfl(value, thread_rank() + gap);
  }

  LW_FN unsigned ballot(int predicate) const { return by_rank(__ballot_sync(members_, predicate)); }
  template <class T>
  LW_FN unsigned match_any(T value) const {
    return by_rank(__match_any_sync(members_, value));
  }

 private:
  LW_FN unsigned by_rank(unsigned chosen) const {
    unsigned ranks = 0;
    for (unsigned left = members_, rank = 0; left != 0; left &= left - 1, ++rank)
      ranks |= ((chosen & left & -left) != 0) << rank;
    return ranks;
  }
};
LW_FN coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }

LW_FN coalesced_group tiled_partition(const coalesced_group& parent, unsigned count) {
  return coalesced_group(__match_any_sync(parent.get_mask(), parent.thread_rank() / count));
}
template <class Label>
LW_FN coalesced_group labeled_partition(const __detail::lanes& group, Label label) {
  return coalesced_group(__match_any_sync(group.get_mask(), label));
}
LW_FN coalesced_group binary_partition(const __detail::lanes& group, bool side) {
  return labeled_partition(group, (int)side);
}

template <class Group>
LW_FN void sync(const Group& group) {
  group.sync();
}
template <class Group>
LW_FN auto thread_rank(const Group& group) {
  return group.thread_rank();
}
template <class Group>
LW_FN auto group_size(const Group& group) {
  return group.size();
}

}  // namespace cooperative_groups
