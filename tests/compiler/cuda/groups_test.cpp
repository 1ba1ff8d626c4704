// What threads do together.
#include "compiler/cuda/fixture.hpp"

namespace lanewise::test {
namespace {

LANEWISE_CUDA_SUITE(CudaBlocks, CudaTest);
LANEWISE_CUDA_SUITE(CudaWarps, WarpTest);

TEST_P(CudaBlocks, BarriersCountTheThreadsThatRemain) {
  check("", R"(
    for (int step = 1; step < hide(4); ++step) assert(__syncthreads_count(t % step == 0) == (69 + step) / step);
    if (t >= 50) return void(atomicAdd(finished, 1));
    assert(__syncthreads_and(t < 50) && !__syncthreads_and(t) && __syncthreads_or(t == 7) && !__syncthreads_or(t > 60));)",
        70);
}

TEST_P(CudaBlocks, Atomics) {
  check("", R"(
    __shared__ unsigned words[4];
    __shared__ float real;
    __shared__ half2 pair;
    if (t == 0) words[0] = words[1] = words[2] = words[3] = real = 0, pair = {0, 0};
    __syncthreads();
    atomicInc(&words[0], 6), atomicDec_block(&words[1], 6), atomicMax_system(&words[2], t), atomicAdd(&real, 0.5);
    atomicAdd(&pair, half2(1, -2));
    cuda::atomic_ref<unsigned, cuda::thread_scope_block>(words[3]).fetch_add(2, cuda::memory_order_acq_rel);
    __threadfence_block();
    __syncthreads();
    assert(words[0] == 5 && words[1] == 2 && words[2] == 39 && words[3] == 80 && real == 20 && pair == half2(40, -80));)",
        40);
}

TEST_P(CudaBlocks, AtomicsOnHalves) {
  const auto halves = device().zeros<std::uint16_t>(3);
  device().run(cuda("__global__ void k(unsigned short* x) { atomicAdd((half*)x + threadIdx.x % 3, 1); }"),
               groups(2).block(12), halves);
  EXPECT_THAT(halves.download(), testing::Each(0x4800));
}

TEST_P(CudaBlocks, AsynchronousCopies) {
  check("namespace cg = cooperative_groups;", R"(
    __shared__ __align__(16) int a[40], b[40], c[40];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    const cg::thread_block block = cg::this_thread_block();
    if (t == 0) init(&barrier, block.size());
    for (int i = t; i < 40; i += 10) a[i] = i;
    cg::sync(block);
    cg::memcpy_async(block, b, a, sizeof a);
    cg::wait(block);
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 1> state;
    auto pipeline = cuda::make_pipeline(block, &state);
    cuda::memcpy_async(block, c, a + 20, 80, pipeline);
    pipeline.consumer_wait();
    assert(c[19 - t] == 39 - t);
    pipeline.consumer_release();
    __pipeline_memcpy_async(c + 4 * t, b + 4 * t, 16, 4);
    barrier.arrive_and_wait();
    assert(b[39 - t] == 39 - t && c[39 - t] == (t % 4 == 0 ? 0 : 39 - t) && cg::this_grid().thread_rank() == t);)",
        10);
}

TEST_P(CudaWarps, ShufflesOfEveryWidthAndSize) {
  check("", R"(
    const int lane = t % 32;
    for (int width = hide(2); width <= 32; width *= 2) {
      const int first = t & -width, rank = t - first;
      assert(__shfl_sync(~0u, t, -1, width) == first + width - 1);
      assert(__shfl_up_sync(~0u, t + 0.5, 3, width) == (rank >= 3 ? t - 3 : t) + 0.5);
      assert(__shfl_down_sync(~0u, (long long)t << 33, 3, width) >> 33 == (rank + 3 < width ? t + 3 : t));
      assert(__shfl_xor_sync(~0u, half(t), 4, width) == half(width > 4 || t & 4 ? t ^ 4 : t));
    }
    assert(__shfl_sync(~0u, char(-lane), 5) == -5);)",
        64);
}

TEST_P(CudaWarps, VotesMatchesAndReductionsUnderAMask) {
  check("", R"(
    assert(__reduce_add_sync(~0u, t) == 496 && __reduce_min_sync(~0u, 3 - t) == -28);
    const unsigned mine = t % 2 ? 0xaaaaaaaa : 0x55555555;
    if (t % 2) {
      int same;
      assert(__ballot_sync(mine, t < 4) == 10 && __all_sync(mine, t % 2) && !__any_sync(mine, t == 2));
      assert(__match_any_sync(mine, t / 16 * 1.0) == (t < 16 ? 0xaaaa : 0xaaaa0000));
      assert(__match_all_sync(mine, 7, &same) == mine && same && __match_all_sync(mine, t, &same) == 0 && !same);
    }
    assert(__reduce_max_sync(mine, (unsigned)t) == 30 + t % 2 && __reduce_or_sync(mine, 1u << t) == mine);)",
        32);
}

TEST_P(CudaWarps, CooperativeTiles) {
  check("namespace cg = cooperative_groups;", R"(
    const cg::thread_block_tile<32> warp = cg::tiled_partition<32>(cg::this_thread_block());
    const auto tile = cg::tiled_partition<8>(warp);
    const int first = t - t % 8;
    assert(tile.meta_group_rank() == t % 32 / 8 && tile.meta_group_size() == 4 && warp.meta_group_rank() == t / 32);
    assert(cg::reduce(tile, t, cg::plus<int>()) == 8 * first + 28 && cg::reduce(warp, t, cg::greater<float>()) == (t | 31));
    assert(cg::exclusive_scan(tile, 2) == t % 8 * 2 && tile.ballot(t % 8 == 1) == 2 && tile.shfl(make_int3(t, 0, -t), 1).z == -first - 1);
    const cg::coalesced_group third = cg::labeled_partition(warp, t % 32 % 3);
    assert(third.thread_rank() == t % 32 / 3 && third.shfl(t, 1) == (t & 32) + t % 32 % 3 + 3);
    __shared__ int total;
    if (t == 0) total = 0;
    cg::sync(cg::thread_group(cg::this_thread_block()));
    cg::reduce_update_async(tile, cuda::atomic_ref<int>(total), t, cg::plus<int>());
    __syncthreads();
    assert(total == 2016 && cg::tiled_partition(cg::coalesced_threads(), 4).shfl(t, 1) == t / 4 * 4 + 1);
    assert(cg::tiled_partition(cg::this_thread_block(), 4).thread_rank() == t % 4);
    if (t % 32 % 3 == 0) assert(cg::reduce(third, 1, cg::plus<int>()) == 11 && cg::inclusive_scan(third, 1) == t % 32 / 3 + 1);)",
        64);
}

// Joining adjacent ranges is not commutative, and fails if any operand is out of order.
constexpr const char* kRanges = R"(
  struct Join { __device__ int2 operator()(int2 a, int2 b) const { return a.y == b.x ? int2{a.x, b.y} : int2{-1, -2}; } };
  struct Carry { int total; __device__ int operator()(int more) { return (total += more) - more; } };)";

TEST_P(CudaWarps, CubWithinAWarp) {
  check(kRanges, R"(
    __shared__ cub::WarpReduce<int2, 16>::TempStorage reduce;
    cub::WarpReduce<int, 16>::TempStorage none;
    __shared__ cub::WarpScan<int, 8>::TempStorage scan;
    const int2 joined = cub::WarpReduce<int2, 16>(reduce).Reduce(int2{t, t + 1}, Join(), 11);
    assert(t % 16 != 0 || (joined.x == t && joined.y == t + 11));
    const int segment = cub::WarpReduce<int, 16>(none).HeadSegmentedSum(1, t % 16 % 5 == 0);
    assert(t % 16 % 5 != 0 || segment == (t % 16 == 15 ? 1 : 5));
    int before, most, total;
    cub::WarpScan<int, 8>(scan).ExclusiveSum(3, before, total);
    cub::WarpScan<int, 8>(scan).ExclusiveScan(t, most, 2, cub::Max());
    assert(before == t % 8 * 3 && total == 24 && most == (t % 8 == 0 ? 2 : max(t - 1, 2)));)",
        32);
}

TEST_P(CudaWarps, CubAcrossABlockWithAPartialWarp) {
  check(kRanges, R"(
    using Reduce = cub::BlockReduce<int2, 75>;
    using Scan = cub::BlockScan<int, 75>;
    __shared__ union { Reduce::TempStorage reduce; Scan::TempStorage scan; } storage;
    __shared__ int line[150];
    const int2 joined = Reduce(storage.reduce).Reduce(int2{t, t + 1}, Join(), 70);
    const auto best = cub::BlockReduce<cub::KeyValuePair<int, float>, 75>().Reduce({t, float(t % 50)}, cub::ArgMax());
    assert(t != 0 || (joined.x == 0 && joined.y == 70 && best.key == 49));
    int2 range{t, t + 1}, whole;
    cub::BlockScan<int2, 75>().InclusiveScan(range, range, Join(), whole);
    assert(range.x == 0 && range.y == t + 1 && whole.y == 75);
    Carry carry{5};
    for (int round = 0; round < hide(2); ++round) {
      int items[2] = {1, 2};
      __syncthreads();
      Scan(storage.scan).ExclusiveSum(items, items, carry);
      cub::BlockStore<int, 75, 2>().Store(line, items);
      __syncthreads();
      cub::BlockLoad<int, 75, 2, cub::BLOCK_LOAD_STRIPED>().Load(line, items, 76, -1);
      assert(items[0] == 5 + 225 * round + t / 2 * 3 + t % 2 && (items[1] == -1) == (t > 0));
    })",
        75);
}

TEST_P(CudaWarps, MatrixFragments) {
  check(R"(
    using namespace nvcuda::wmma;
    template <int m, int n, int k, class T, class Stored, class Sum>
    __device__ void multiply(int t) {
      __shared__ Stored a[m * k], b[k * n];
      __shared__ Sum c[m * n];
      for (int i = t; i < m * k; i += 32) a[i] = i % 7 - 3;
      for (int i = t; i < k * n; i += 32) b[i] = i % 5;
      fragment<matrix_a, m, n, k, T, row_major> left;
      fragment<matrix_b, m, n, k, T, col_major> right;
      fragment<accumulator, m, n, k, Sum> sum;
      fill_fragment(sum, 1);
      load_matrix_sync(left, a, k);
      load_matrix_sync(right, b, k);
      mma_sync(sum, left, right, sum);
      store_matrix_sync(c, sum, m, mem_col_major);
      for (int i = t; i < m * n; i += 32) {
        int expected = 1;
        for (int j = 0; j < k; ++j) expected += ((i % m * k + j) % 7 - 3) * ((i / m * k + j) % 5);
        assert((float)c[i] == expected);
      }
    })",
        R"(
    multiply<16, 16, 16, half, half, half>(t);
    multiply<8, 32, 16, signed char, signed char, int>(t);
    multiply<16, 16, 8, precision::tf32, float, float>(t);)",
        32);
}

}  // namespace
}  // namespace lanewise::test
