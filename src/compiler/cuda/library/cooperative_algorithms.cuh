// <cooperative_groups/reduce.h>, <cooperative_groups/scan.h> and <cooperative_groups/memcpy_async.h>
namespace cooperative_groups {

#define LW_COMBINER(name, ...)                                 \
  template <class T>                                           \
  struct name {                                                \
    LW_FN T operator()(T a, T b) const { return __VA_ARGS__; } \
  };
LW_COMBINER(plus, a + b);
LW_COMBINER(less, (b < a ? b : a));
LW_COMBINER(greater, (a < b ? b : a));
LW_COMBINER(bit_and, a& b);
LW_COMBINER(bit_or, a | b);
LW_COMBINER(bit_xor, a ^ b);

template <class Group, class T, class Operation = plus<T>>
LW_FN T inclusive_scan(const Group& group, T value, Operation operation = {}) {
  for (unsigned gap = 1; gap < group.size(); gap *= 2) {
    const T lower = group.shfl_up(value, gap);
    if (group.thread_rank() >= gap) value = operation(lower, value);
  }
  return value;
}

template <class Group, class T, class Operation = plus<T>>
LW_FN T exclusive_scan(const Group& group, T value, Operation operation = {}) {
  const T lower = group.shfl_up(inclusive_scan(group, value, operation), 1);
  return group.thread_rank() == 0 ? T() : lower;
}

template <unsigned count, class Parent, class T, class Operation>
LW_FN auto reduce(const thread_block_tile<count, Parent>& tile, T value, Operation operation) {
  decltype(operation(value, value)) total = value;
  for (unsigned gap = count / 2; gap > 0; gap /= 2) total = operation(total, tile.shfl_xor(total, gap));
  return total;
}

template <class T, class Operation>
LW_FN T reduce(const coalesced_group& group, T value, Operation operation) {
  return __lw::reduce_lanes(group.get_mask(), value, operation);
}

template <class Group, class Place, class T, class Operation>
LW_FN void reduce_store_async(const Group& group, Place&& place, T value, Operation operation) {
  const T total = reduce(group, value, operation);
  if (group.thread_rank() != 0) return;
  if constexpr (requires { *place = total; }) {
    *place = total;
  } else {
    place = total;
  }
}

template <class Group, class Atomic, class T, class Operation>
LW_FN void reduce_update_async(const Group& group, Atomic&& atomic, T value, Operation operation) {
  const T total = reduce(group, value, operation);
  if (group.thread_rank() != 0) return;
  for (auto seen = atomic.load(); !atomic.compare_exchange_strong(seen, operation(seen, total));) {
  }
}

template <class Group, class Function, class... Arguments>
LW_FN void invoke_one(const Group& group, Function function, Arguments&&... arguments) {
  if (group.thread_rank() == 0) function(arguments...);
}

template <class Group, class Function, class... Arguments>
LW_FN auto invoke_one_broadcast(const Group& group, Function function, Arguments&&... arguments) {
  decltype(function(arguments...)) result{};
  if (group.thread_rank() == 0) result = function(arguments...);
  return group.shfl(result, 0);
}

// The copy ends at once, so waiting for it is only waiting for the group.
template <class Group, class T, class Size>
LW_FN void memcpy_async(const Group& group, T* to, const T* from, Size bytes) {
  __lw::copy_together(group.thread_rank(), group.size(), to, from, bytes);
}
template <class Group, class T>
LW_FN void memcpy_async(const Group& group, T* to, unsigned long room, const T* from, unsigned long count) {
  memcpy_async(group, to, from, (room < count ? room : count) * sizeof(T));
}
template <class Group>
LW_FN void wait(const Group& group) {
  group.sync();
}
template <unsigned stages, class Group>
LW_FN void wait_prior(const Group& group) {
  group.sync();
}

}  // namespace cooperative_groups
