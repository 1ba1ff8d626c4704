// CUB's reductions, scans, loads and stores across a block. Every algorithm that can be asked for is the same one.
namespace cub {

enum BlockReduceAlgorithm {
  BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY,
  BLOCK_REDUCE_RAKING,
  BLOCK_REDUCE_WARP_REDUCTIONS,
};
enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };

// What the block-wide classes share: one value for each warp and one more, in shared memory.
template <class T, int threads>
class __block_wide {
 public:
  static constexpr int warps = (threads + 31) / 32;
  // Bytes, since a shared variable may have no constructor.
  struct TempStorage {
    alignas(T) unsigned char bytes[(warps + 1) * sizeof(T)];
  };

  LW_FN __block_wide(TempStorage& storage) : slots_((T*)storage.bytes) {}
  LW_FN __block_wide() {
    __shared__ TempStorage storage;
    slots_ = (T*)storage.bytes;
  }

 protected:
  static LW_FN int rank() { return __lw::thread_in_block(); }

  template <int count, class Operation>
  static LW_FN T fold(const T (&items)[count], Operation operation) {
    T total = items[0];
    for (int i = 1; i < count; ++i) total = operation(total, items[i]);
    return total;
  }

  T* slots_;
};

// The result is in the first thread.
template <class T, int x, BlockReduceAlgorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int y = 1, int z = 1,
          int architecture = 0>
class BlockReduce : public __block_wide<T, x * y * z> {
 public:
  using __block_wide<T, x * y * z>::__block_wide;

  template <class Operation>
  LW_FN T Reduce(T value, Operation operation, int valid = x * y * z) {
    const int rank = this->rank(), warp = rank / 32;
    typename WarpReduce<T>::TempStorage none;
    value = WarpReduce<T>(none).Reduce(value, operation, min(min(valid, x * y * z) - 32 * warp, 32));
    if (rank % 32 == 0) this->slots_[warp] = value;
    __syncthreads();
    if (rank != 0) return value;
    for (int other = 1; other < this->warps; ++other) {
      if (32 * other < valid) value = operation(value, this->slots_[other]);
    }
    return value;
  }
  template <int count, class Operation>
  LW_FN T Reduce(const T (&items)[count], Operation operation) {
    return Reduce(this->fold(items, operation), operation);
  }

  LW_FN T Sum(T value, int valid = x * y * z) { return Reduce(value, cub::Sum(), valid); }
  template <int count>
  LW_FN T Sum(const T (&items)[count]) {
    return Reduce(items, cub::Sum());
  }
};

// `Items` is T or an array of T. `Last` is nothing, a T that receives the block's total, or a callback that turns that
// total into the prefix of the whole block.
template <class T, int x, BlockScanAlgorithm = BLOCK_SCAN_RAKING, int y = 1, int z = 1, int architecture = 0>
class BlockScan : public __block_wide<T, x * y * z> {
  template <class Out>
  using Items = const __lw::exactly<Out>&;

 public:
  using __block_wide<T, x * y * z>::__block_wide;

  template <class Out, class Operation, class... Last>
  LW_FN void InclusiveScan(Items<Out> in, Out& out, Operation operation, Last&... last) {
    scan<true>(as_array(in), as_array(out), operation, false, T(), last...);
  }
  template <class Out, class Operation, class... Last>
    requires requires(Operation operation, T value) { operation(value, value); }
  LW_FN void ExclusiveScan(Items<Out> in, Out& out, Operation operation, Last&... last) {
    scan<false>(as_array(in), as_array(out), operation, false, T(), last...);
  }
  template <class Out, class Operation, class... Last>
    requires requires(Operation operation, T value) { operation(value, value); }
  LW_FN void ExclusiveScan(Items<Out> in, Out& out, T initial, Operation operation, Last&... last) {
    scan<false>(as_array(in), as_array(out), operation, true, initial, last...);
  }
  template <class Out, class... Last>
  LW_FN void InclusiveSum(Items<Out> in, Out& out, Last&... last) {
    InclusiveScan(in, out, Sum(), last...);
  }
  template <class Out, class... Last>
  LW_FN void ExclusiveSum(Items<Out> in, Out& out, Last&... last) {
    ExclusiveScan(in, out, T(), Sum(), last...);
  }

 private:
  template <class Value>
  static LW_FN auto& as_array(Value& value) {
    if constexpr (__is_array(Value)) {
      return value;
    } else {
      return (Value(&)[1])value;
    }
  }

  LW_FN void finish(const T& total, bool&, T&, T& receiver) { receiver = total; }

  template <class Callback>
  LW_FN void finish(const T& total, bool& seeded, T& seed, Callback& callback) {
    if (this->rank() < 32) seed = callback(total);
    if (this->rank() == 0) this->slots_[this->warps] = seed;
    __syncthreads();
    seed = this->slots_[this->warps];
    seeded = true;
  }

  template <bool inclusive, int count, class Operation, class... Last>
  LW_FN void scan(const T (&in)[count], T (&out)[count], Operation operation, bool seeded, T seed, Last&... last) {
    const int rank = this->rank(), warp = rank / 32;
    typename WarpScan<T>::TempStorage none;
    T running;
    WarpScan<T>(none).InclusiveScan(this->fold(in, operation), running, operation);
    if (rank % 32 == 31 || rank == x * y * z - 1) this->slots_[warp] = running;
    running = __logical_warp<32>::read(running, rank % 32 - 1);
    __syncthreads();

    T total = this->slots_[0];
    for (int other = 1; other < this->warps; ++other) {
      if (other == warp) running = rank % 32 == 0 ? total : operation(total, running);
      total = operation(total, this->slots_[other]);
    }
    (finish(total, seeded, seed, last), ...);
    if (seeded) running = rank == 0 ? seed : operation(seed, running);
    for (int i = 0; i < count; ++i) {
      const T next = i > 0 || rank > 0 || seeded ? operation(running, in[i]) : in[i];
      out[i] = inclusive ? next : running;
      running = next;
    }
  }
};

enum BlockLoadAlgorithm {
  BLOCK_LOAD_DIRECT,
  BLOCK_LOAD_STRIPED,
  BLOCK_LOAD_VECTORIZE,
  BLOCK_LOAD_TRANSPOSE,
  BLOCK_LOAD_WARP_TRANSPOSE,
  BLOCK_LOAD_WARP_TRANSPOSE_TIMESLICED,
};
enum BlockStoreAlgorithm {
  BLOCK_STORE_DIRECT,
  BLOCK_STORE_STRIPED,
  BLOCK_STORE_VECTORIZE,
  BLOCK_STORE_TRANSPOSE,
  BLOCK_STORE_WARP_TRANSPOSE,
  BLOCK_STORE_WARP_TRANSPOSE_TIMESLICED,
};

// Where a thread's items are within the block's tile.
template <int threads, int count, bool striped>
struct __block_tile {
  struct TempStorage {};
  LW_FN __block_tile() {}
  LW_FN __block_tile(TempStorage&) {}

  static LW_FN int place(int item) {
    return striped ? item * threads + __lw::thread_in_block() : __lw::thread_in_block() * count + item;
  }
};

template <class T, int x, int count, BlockLoadAlgorithm algorithm = BLOCK_LOAD_DIRECT, int y = 1, int z = 1,
          int architecture = 0>
struct BlockLoad : __block_tile<x * y * z, count, algorithm == BLOCK_LOAD_STRIPED> {
  using BlockLoad::__block_tile::__block_tile;

  template <class Iterator>
  LW_FN void Load(Iterator from, T (&items)[count], int valid = x * y * z * count) {
    for (int i = 0; i < count; ++i) {
      if (this->place(i) < valid) items[i] = from[this->place(i)];
    }
  }
  template <class Iterator, class Default>
  LW_FN void Load(Iterator from, T (&items)[count], int valid, Default otherwise) {
    for (T& item : items) item = otherwise;
    Load(from, items, valid);
  }
};

template <class T, int x, int count, BlockStoreAlgorithm algorithm = BLOCK_STORE_DIRECT, int y = 1, int z = 1,
          int architecture = 0>
struct BlockStore : __block_tile<x * y * z, count, algorithm == BLOCK_STORE_STRIPED> {
  using BlockStore::__block_tile::__block_tile;

  template <class Iterator>
  LW_FN void Store(Iterator to, const T (&items)[count], int valid = x * y * z * count) {
    for (int i = 0; i < count; ++i) {
      if (this->place(i) < valid) to[this->place(i)] = items[i];
    }
  }
};

}  // namespace cub
