// A workgroup takes some queries through one slice of the points, tile by tile. Each query keeps its k nearest so far
// in a heap, and only a distance below the heap's top leaves the registers.
#include "distance/difference.cuh"

/// The bits of a distance, which have its order. Every NaN gets one key, above infinity's.
DEVICE Key key_of(T distance) {
  return min(__builtin_bit_cast(Key, distance), __builtin_bit_cast(Key, T(__builtin_nan(""))));
}

struct Entry {
  DEVICE bool is_before(Entry other) const { return key < other.key || (key == other.key && index < other.index); }

  Key key;
  u32 index;
};

/// The farthest entry is on top. The heaps of neighbouring queries are interleaved.
struct Heap {
  DEVICE Entry get(u32 place) const { return {keys[u64{place} * stride], indices[u64{place} * stride]}; }

  DEVICE void set(u32 place, Entry entry) const {
    keys[u64{place} * stride] = entry.key;
    indices[u64{place} * stride] = entry.index;
  }

  DEVICE void replace_top(Entry entry) const {
    u32 place = 0;
    for (u32 child = 1; child < size; child = 2 * place + 1) {
      Entry farther = get(child);
      const Entry other = get(least(child + 1, size - 1));
      if (farther.is_before(other)) {
        farther = other;
        ++child;
      }
      if (!entry.is_before(farther)) break;
      set(place, farther);
      place = child;
    }
    set(place, entry);
  }

  DEVICE void offer(Entry entry) const {
    if (entry.is_before(get(0))) replace_top(entry);
  }

  DEVICE void copy_from(const Heap& other) const {
    for (u32 place = 0; place < size; ++place) set(place, other.get(place));
  }

  Key* keys;
  u32* indices;
  u32 stride;
  u32 size;
};

DEVICE Heap heap_of(Key* keys, u32* indices, u32 slice, u32 query, u32 queries, u32 k) {
  const u64 first = u64{slice} * k * queries + query;
  return {keys + first, indices + first, queries, k};
}

/// A heap of up to HELD entries is worked on in workgroup memory, by one of the first TILE_ROWS threads.
DEVICE Heap working_heap(const Heap& stored) {
#if HELD == 0
  return stored;
#else
  __shared__ Key keys[HELD * TILE_ROWS];
  __shared__ u32 indices[HELD * TILE_ROWS];
  return {keys + threadIdx.x, indices + threadIdx.x, TILE_ROWS, stored.size};
#endif
}

__global__ __launch_bounds__(kThreads, RESIDENT) void search(const T* queries, const T* train, Key* keys, u32* indices,
                                                             u32 rows, u32 columns, u32 dimensions, u32 k,
                                                             u32 slice_columns) {
  constexpr u32 kWords = TILE_COLUMNS / 32;
  __shared__ Key found[TILE_ROWS][TILE_COLUMNS + 1], limits[TILE_ROWS];
  __shared__ u32 marks[TILE_ROWS][kWords];

  const u32 own = threadIdx.x;
  const u32 first_row = blockIdx.x * TILE_ROWS;
  const bool has_query = own < TILE_ROWS && first_row + own < rows;
  const Heap stored = heap_of(keys, indices, blockIdx.y, first_row + own, rows, k);
  const Heap heap = working_heap(stored);
  if (has_query) {
    for (u32 place = 0; place < k; ++place) heap.set(place, {~Key{0}, ~0u});
  }
  if (own < TILE_ROWS) {
    limits[own] = has_query ? ~Key{0} : 0;
    for (u32 word = 0; word < kWords; ++word) marks[own][word] = 0;
  }

  const u32 end = least(columns, (blockIdx.y + 1) * slice_columns);
  for (u32 first = blockIdx.y * slice_columns; first < end; first += TILE_COLUMNS) {
    // The barriers of the sweep also keep the marking below from the last tile's emptying.
    Sums<Difference> sums;
    sweep(sums, {queries, dimensions, rows, dimensions}, {train, dimensions, columns, dimensions}, {first_row, first});
    sums.for_each([&]<u32 count>(u32 row, u32 column, Run<count> run) {
      u32 near = 0;
      UNROLL for (u32 i = 0; i < count; ++i) near |= u32{key_of(run.at[i]) < limits[row]} << i;
      if (near == 0) return;
      UNROLL for (u32 i = 0; i < count; ++i) found[row][column + i] = key_of(run.at[i]);
      atomicOr(&marks[row][column / 32], near << column % 32);
    });
    __syncthreads();
    if (!has_query) continue;
    for (u32 word = 0; word < kWords; ++word) {
      if (marks[own][word] == 0) continue;
      for (u32 left = marks[own][word]; left != 0; left &= left - 1) {
        const u32 column = word * 32 + __builtin_ctz(left);
        if (first + column < end) heap.offer({found[own][column], first + column});
      }
      marks[own][word] = 0;
      limits[own] = heap.get(0).key;
    }
  }
  if (HELD != 0 && has_query) stored.copy_from(heap);
}

/// Merges a query's heaps into its first, and empties that from the farthest on.
__global__ void finish(Key* keys, u32* indices, Index* out_indices, T* out_distances, u32 rows, u32 k, u32 slices) {
  const u32 query = global_id_x;
  if (query >= rows) return;
  const Heap stored = heap_of(keys, indices, 0, query, rows, k);
  Heap heap = working_heap(stored);
  if (HELD != 0) heap.copy_from(stored);
  for (u32 slice = 1; slice < slices; ++slice) {
    const Heap other = heap_of(keys, indices, slice, query, rows, k);
    for (u32 place = 0; place < k; ++place) heap.offer(other.get(place));
  }
  while (heap.size-- != 0) {
    const Entry top = heap.get(0);
    const T squared = __builtin_bit_cast(T, top.key);
    out_indices[u64{query} * k + heap.size] = top.index;
    out_distances[u64{query} * k + heap.size] = EUCLIDEAN ? sqrt(squared) : squared;
    heap.replace_top(heap.get(heap.size));
  }
}
