// Scales each line by a power of two, splits it into high and low halves, and judges it. A workgroup takes one panel,
// and reads it twice, the second time from the cache.
//
// Lane 4 * g + t takes lines g and g + 8, and of each 16 numbers the four from 4 * t. The matrix units then meet the
// numbers in an order of their own, which is the same for A and B.
#include "matmul/verdict.cuh"

constexpr u32 kWarps = SPLIT_THREADS / 32;
constexpr u32 kTurnDepth = 32;

/// A lane's numbers in one turn, by line.
struct Turn {
  f32 at[2][8];
};

template <class Source>
DEVICE Turn read_turn(const Source& source, u32 first_line, u32 turn) {
  constexpr u32 kRun = Source::kContiguous ? Source::kRun : 1;
  Turn numbers;
  UNROLL for (u32 side = 0; side < 2; ++side) {
    const u32 line = least(first_line + side * 8 + threadIdx.x % 32 / 4, source.count - 1);
    UNROLL for (u32 i = 0; i < 8; i += kRun) {
      const u32 index = turn * kTurnDepth + i / 4 * 16 + threadIdx.x % 4 * 4 + i % 4;
      const Run<kRun> run = index < source.depth ? load_run<kRun>(source.at(line, index)) : Run<kRun>{};
      UNROLL for (u32 j = 0; j < kRun; ++j) numbers.at[side][i + j] = run.at[j];
    }
  }
  return numbers;
}

/// Combines what the threads found for their two lines, and gives each the totals.
template <class Value, class Combine>
DEVICE void combine_lines(Value (&values)[2], Value (&shared)[kWarps][kPanelLines], Combine combine) {
  const u32 line = threadIdx.x % 32 / 4;
  const auto across_quad = [&](Value value) {
    value = combine(value, __shfl_xor_sync(~0u, value, 1));
    return combine(value, __shfl_xor_sync(~0u, value, 2));
  };
  UNROLL for (u32 side = 0; side < 2; ++side) {
    const Value value = across_quad(values[side]);
    if (threadIdx.x % 4 == 0) shared[threadIdx.x / 32][side * 8 + line] = value;
  }
  __syncthreads();
  UNROLL for (u32 side = 0; side < 2; ++side) {
    Value value = {};
    UNROLL for (u32 warp = 0; warp < kWarps; warp += 4) {
      value = combine(value, shared[warp + threadIdx.x % 4][side * 8 + line]);
    }
    values[side] = across_quad(value);
  }
}

/// By part (high, low), line, and pair of numbers.
using Words = u32[2][2][4];

DEVICE u32 pack_halves(f32 x, f32 y) {
  using Floats = f32 __attribute__((ext_vector_type(2)));
  using Halves = _Float16 __attribute__((ext_vector_type(2)));
  return __builtin_bit_cast(u32, __builtin_convertvector(Floats{x, y}, Halves));
}

DEVICE void split_pair(f32 x, f32 y, u32& high, u32& low) {
  // Rounding the bits is faster than converting there and back.
  const auto rounded = [](f32 number) { return __uint_as_float((__float_as_uint(number) + 0x1000) & ~0x1fffu); };
  high = pack_halves(rounded(x), rounded(y));
  low = pack_halves(x - rounded(x), y - rounded(y));
}

template <bool is_left>
DEVICE void write_turn(uint4* panel, u32 turn, const Words& words) {
  uint4* step = panel + u64{turn / 2} * SplitLines::kBlockUnits;
  const u32 lane = threadIdx.x % 32;
  UNROLL for (u32 part = 0; part < 2; ++part) {
    const auto& w = words[part];
    UNROLL for (u32 i = 0; i < 2; ++i) {
      if (WARPGROUPS) {
        // By 8 lines, part, 8 numbers and line: `wgmma`'s layout without a swizzle.
        step[i * 128 + part * 64 + (turn % 2 * 4 + lane % 4) * 8 + lane / 4] = {w[i][0], w[i][1], w[i][2], w[i][3]};
      } else {
        // By 16 numbers, part and lane: one fragment of A, or two of B.
        step[(turn % 2 * 2 + i) * 64 + part * 32 + lane] =
            is_left ? uint4{w[0][2 * i], w[1][2 * i], w[0][2 * i + 1], w[1][2 * i + 1]}
                    : uint4{w[0][2 * i], w[0][2 * i + 1], w[1][2 * i], w[1][2 * i + 1]};
      }
    }
  }
}

struct Line {
  /// `largest` holds the bits of the largest magnitude, which order NaN and subnormals as well.
  DEVICE Line(u32 largest, f32 sum, u32 depth) : mean(sum / depth), is_zero(largest == 0) {
    const i32 exponent = i32(largest >> 23) - 127;
    // Within this range no sum overflows or underflows on its way back from the scaled halves.
    const bool fits = exponent >= -48 && exponent <= 48;
    const i32 shift = fits ? 14 - exponent : 0;
    scale = __int_as_float((127 + shift) << 23);
    unscale = __int_as_float((127 - shift) << 23);
    peak = is_zero ? 1 : fits ? __uint_as_float(largest) / mean : __builtin_inff();
  }

  f32 mean;
  bool is_zero;
  f32 scale;
  f32 unscale;
  f32 peak;
};

/// Vulkan does not promise which lane holds which element of a matrix. A warp multiplies A[r][k] = r + 16k by B[k][c] =
/// c + k; should a driver ever answer otherwise, everything is left to plain arithmetic.
DEVICE bool matrices_have_known_order() {
  const f32 line = threadIdx.x % 32 / 4;
  const f32 pair = threadIdx.x % 4 * 2;
  const auto a = [&](f32 r, f32 k) { return pack_halves(line + r + 16 * (pair + k), line + r + 16 * (pair + k + 1)); };
  const auto b = [&](f32 k) { return pack_halves(line + pair + k, line + pair + k + 1); };
  const auto sums = __lw::matrix_multiply(0, a(0, 0), a(8, 0), a(0, 8), a(8, 8), b(0), b(8), 0, 0, 0, 0);
  bool is_right = true;
  UNROLL for (u32 i = 0; i < 4; ++i) {
    const f32 r = line + i / 2 * 8, c = pair + i % 2;
    // The sums of k and of its square are 120 and 1240.
    is_right &= sums[i] == 16 * r * c + 120 * (r + 16 * c) + 16 * 1240;
  }
  return __all_sync(~0u, is_right);
}

template <bool is_left, class Source>
DEVICE Verdict split_panel(const Source& source, u32 first_line, u32 turns, uint4* panel, f32* unscales) {
  __shared__ u32 shared_largest[kWarps][kPanelLines], shared_counts[kWarps][kPanelLines];
  __shared__ f32 shared_sums[kWarps][kPanelLines];

  u32 largest[2] = {};
  f32 sums[2] = {};
#pragma unroll 2
  for (u32 turn = threadIdx.x / 32; turn < turns; turn += kWarps) {
    const Turn numbers = read_turn(source, first_line, turn);
    UNROLL for (u32 i = 0; i < 16; ++i) {
      largest[i / 8] = max(largest[i / 8], __float_as_uint(numbers.at[i / 8][i % 8]) & 0x7fffffff);
      sums[i / 8] += fabsf(numbers.at[i / 8][i % 8]);
    }
  }
  combine_lines(largest, shared_largest, [](u32 a, u32 b) { return max(a, b); });
  combine_lines(sums, shared_sums, [](f32 a, f32 b) { return a + b; });
  const Line lines[2] = {{largest[0], sums[0], source.depth}, {largest[1], sums[1], source.depth}};

  // Backwards, since what was read last is the likeliest to be in the cache.
  u32 counts[2] = {};
  for (i32 turn = turns - 1 - threadIdx.x / 32; turn >= 0; turn -= kWarps) {
    const Turn numbers = read_turn(source, first_line, turn);
    Words words;
    UNROLL for (u32 side = 0; side < 2; ++side) {
      const f32* at = numbers.at[side];
      UNROLL for (u32 i = 0; i < 8; ++i) counts[side] += fabsf(at[i]) >= lines[side].mean / 8;
      UNROLL for (u32 i = 0; i < 4; ++i) {
        const f32 scale = lines[side].scale;
        split_pair(at[2 * i] * scale, at[2 * i + 1] * scale, words[0][side][i], words[1][side][i]);
      }
    }
    write_turn<is_left>(panel, turn, words);
  }
  combine_lines(counts, shared_counts, [](u32 a, u32 b) { return a + b; });

  Verdict verdict = {1, source.depth};
  UNROLL for (u32 side = 0; side < 2; ++side) {
    if (threadIdx.x < 32 && threadIdx.x % 4 == 0) unscales[side * 8 + threadIdx.x / 4] = lines[side].unscale;
    if (!lines[side].is_zero) verdict = worse(verdict, {lines[side].peak, counts[side]});
  }
  UNROLL for (u32 gap = 4; gap < 32; gap *= 2) {
    verdict = worse(verdict, {__shfl_xor_sync(~0u, verdict.peak, gap), __shfl_xor_sync(~0u, verdict.significant, gap)});
  }
  return verdict;
}

__global__ __launch_bounds__(SPLIT_THREADS) void split(const f32* a, const f32* b, uint4* halves, f32* unscales,
                                                       Verdict* verdicts, Product product) {
  const SplitLines lines(product);
  const u32 line = blockIdx.x * kPanelLines;
  const u32 job = line / lines.per_job;
  const u32 within = line % lines.per_job;
  const u32 turns = lines.steps * (kBlockDepth / kTurnDepth);
  uint4* panel = halves + lines.unit_of(line);
  const Verdict verdict = within < lines.rows
                              ? split_panel<true>(slice_of<LinesA>(product, job, a, product.a, product.m), within,
                                                  turns, panel, unscales + line)
                              : split_panel<false>(slice_of<LinesB>(product, job, b, product.b, product.n),
                                                   within - lines.rows, turns, panel, unscales + line);
  if (threadIdx.x >= 32) return;
  const bool is_usable = ON_CUDA || matrices_have_known_order();
  if (threadIdx.x == 0) verdicts[blockIdx.x] = is_usable ? verdict : Verdict{__builtin_inff(), 0};
}
