// CUB's operators, and its reductions and scans within a warp.
namespace cub {

#define LW_BINARY_OPERATOR(name, ...)                                           \
  struct name {                                                                 \
    template <class T>                                                          \
    LW_CONSTEXPR auto operator()(const T& a, const __lw::exactly<T>& b) const { \
      return __VA_ARGS__;                                                       \
    }                                                                           \
  };
LW_BINARY_OPERATOR(Sum, T(a + b));
LW_BINARY_OPERATOR(Min, (b < a ? b : a));
LW_BINARY_OPERATOR(Max, (b > a ? b : a));
LW_BINARY_OPERATOR(ArgMin, (b.value < a.value || (b.value == a.value && b.key < a.key) ? b : a));
LW_BINARY_OPERATOR(ArgMax, (b.value > a.value || (b.value == a.value && b.key < a.key) ? b : a));
LW_BINARY_OPERATOR(Equality, a == b);
LW_BINARY_OPERATOR(Inequality, a != b);

template <class K, class V>
struct KeyValuePair {
  using Key = K;
  using Value = V;
  K key;
  V value;

  KeyValuePair() = default;
  LW_CONSTEXPR KeyValuePair(const K& key, const V& value) : key(key), value(value) {}
};

struct NullType {};
LW_FN unsigned LaneId() { return __lw::lane(); }

// One of the logical warps into which a warp splits. Unless its size is a power of two, it is the only one.
template <int count>
struct __logical_warp {
  static_assert(count > 0 && count <= 32, "a logical warp has 1 to 32 threads");

  static LW_FN int rank() { return count & (count - 1) ? __lw::lane() : __lw::lane() % count; }

  // A rank outside it gives any value.
  template <class T>
  static LW_FN T read(const T& value, int source) {
    const unsigned first = __lw::lane() - rank();
    return __lw::shuffle(count == 32 ? ~0u : ~0u >> (32 - count) << first, value, (first + source) % 32);
  }
};

// The result is in the first lane. Operands keep their order.
template <class T, int count = 32, int architecture = 0>
class WarpReduce : __logical_warp<count> {
 public:
  struct TempStorage {};
  LW_FN WarpReduce(TempStorage&) {}

  template <class Operation>
  LW_FN T Reduce(T value, Operation operation, int valid) const {
    for (int gap = 1; gap < count; gap *= 2) {
      const T upper = this->read(value, this->rank() + gap);
      if (this->rank() + gap < valid) value = operation(value, upper);
    }
    return value;
  }
  template <class Operation>
  LW_FN T Reduce(T value, Operation operation) const {
    return Reduce(value, operation, count);
  }
  // The result is in the first lane of each segment.
  template <class Operation>
  LW_FN T TailSegmentedReduce(T value, bool is_tail, Operation operation) const {
    int end = is_tail ? this->rank() + 1 : count;
    for (int gap = 1; gap < count; gap *= 2) end = min(end, this->read(end, min(this->rank() + gap, count - 1)));
    return Reduce(value, operation, end);
  }
  template <class Operation>
  LW_FN T HeadSegmentedReduce(T value, bool is_head, Operation operation) const {
    return TailSegmentedReduce(value, this->read((int)is_head, this->rank() + 1), operation);
  }
  LW_FN T TailSegmentedSum(T value, bool is_tail) const { return TailSegmentedReduce(value, is_tail, cub::Sum()); }
  LW_FN T HeadSegmentedSum(T value, bool is_head) const { return HeadSegmentedReduce(value, is_head, cub::Sum()); }

  LW_FN T Sum(T value, int valid = count) const { return Reduce(value, cub::Sum(), valid); }
  LW_FN T Min(T value, int valid = count) const { return Reduce(value, cub::Min(), valid); }
  LW_FN T Max(T value, int valid = count) const { return Reduce(value, cub::Max(), valid); }
};

template <class T, int count = 32, int architecture = 0>
class WarpScan : __logical_warp<count> {
 public:
  struct TempStorage {};
  LW_FN WarpScan(TempStorage&) {}

  LW_FN T Broadcast(T value, unsigned source) const { return this->read(value, source); }

  template <class Operation, class... Total>
  LW_FN void InclusiveScan(T value, T& inclusive, Operation operation, Total&... total) const {
    for (int gap = 1; gap < count; gap *= 2) {
      const T lower = this->read(value, this->rank() - gap);
      if (this->rank() >= gap) value = operation(lower, value);
    }
    ((total = Broadcast(value, count - 1)), ...);
    inclusive = value;
  }

  // Without an initial value, the first lane's result is undefined.
  template <class Operation, class... Total>
    requires requires(Operation operation, T value) { operation(value, value); }
  LW_FN void ExclusiveScan(T value, T& exclusive, Operation operation, Total&... total) const {
    InclusiveScan(value, value, operation, total...);
    exclusive = this->read(value, this->rank() - 1);
  }
  template <class Operation, class... Total>
    requires requires(Operation operation, T value) { operation(value, value); }
  LW_FN void ExclusiveScan(T value, T& exclusive, T initial, Operation operation, Total&... total) const {
    ExclusiveScan(value, value, operation, total...);
    exclusive = this->rank() == 0 ? initial : operation(initial, value);
  }

  template <class Operation>
  LW_FN void Scan(T value, T& inclusive, T& exclusive, Operation operation) const {
    InclusiveScan(value, inclusive, operation);
    exclusive = this->read(inclusive, this->rank() - 1);
  }
  template <class Operation>
  LW_FN void Scan(T value, T& inclusive, T& exclusive, T initial, Operation operation) const {
    Scan(this->rank() == 0 ? operation(initial, value) : value, inclusive, exclusive, operation);
    if (this->rank() == 0) exclusive = initial;
  }

  template <class... Total>
  LW_FN void InclusiveSum(T value, T& inclusive, Total&... total) const {
    InclusiveScan(value, inclusive, Sum(), total...);
  }
  template <class... Total>
  LW_FN void ExclusiveSum(T value, T& exclusive, Total&... total) const {
    ExclusiveScan(value, exclusive, T(), Sum(), total...);
  }
};

}  // namespace cub
