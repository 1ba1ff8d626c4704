// A level's second step: each workgroup counts one chunk's keys by bucket. A row of `tile_offsets` gets the counts of
// the chunk's earlier tiles, in 16 bits each, and a row of `chunk_offsets` those of the whole chunk.
#include "sort/level.cuh"

__global__ void __launch_bounds__(THREADS, GROUPS)
    count(const Key* keys, Key flip, Key mask, Shape shape, const Plan* plans, const Chunk* chunks,
          const Key* splitters, Offset* totals, Offset* chunk_offsets, u32* tile_offsets) {
  __shared__ u32 counts[MAX_TILES_PER_CHUNK][kMaxFanout];
  __shared__ Key tree[kMaxFanout];
  const Chunk chunk = chunks[blockIdx.x];
  const Plan plan = plans[chunk.segment];
  if (blockIdx.x - plan.first_chunk >= plan.chunks) return;
  const Classifier classifier(plan, splitters + u64(chunk.segment) * shape.max_fanout, tree);
  const u32 tiles = (chunk.size + kCapacity - 1) / kCapacity;
  for (u32 tile = 0; tile < tiles; ++tile) counts[tile][threadIdx.x] = 0;
  meet();

  for (u32 tile = 0; tile < tiles; ++tile) {
    const Part part(chunk, tile);
    const Share share(part.size);
    Key own[kItems];
    share.load<true>(own, keys + part.begin);
    u32 buckets[kItems];
    classifier.classify(own, {flip, mask}, buckets);
    if (part.size == kCapacity) {
      EACH_ITEM atomicAdd(&counts[tile][buckets[item]], 1);
    } else {
      share.each([&](u32 item) { atomicAdd(&counts[tile][buckets[item]], 1); });
    }
  }
  meet();

  const u32 bucket = threadIdx.x;
  u32 total = 0;
  for (u32 tile = 0; tile < tiles; ++tile) {
    const u32 pair = total | from_lane(total, lane() + 1) << 16;
    const u64 row = (u64(blockIdx.x) * shape.tiles_per_chunk + tile) * shape.max_fanout;
    if (bucket % 2 == 0 && bucket < plan.fanout) tile_offsets[(row + bucket) / 2] = pair;
    total += counts[tile][bucket];
  }
  if (bucket >= plan.fanout) return;
  chunk_offsets[u64(blockIdx.x) * shape.max_fanout + bucket] = total;
  if (total != 0) atomicAdd(&totals[u64(chunk.segment) * shape.max_fanout + bucket], Offset(total));
}
