// The baseline: each kernel of bench/kernels as plain loops over its threads. Those without barriers are included as they
// are. The others are cut at their barriers by hand, and each piece is a loop. Block sizes are constants, and the math
// is inline, so that Clang's loop vectorizer has every chance.
#define EXPORT(name) extern "C" [[clang::export_name(#name)]] void run_##name
#define __global__ [[clang::always_inline]]
#define EACH_THREAD for (unsigned t = 0; t < kThreads; ++t)
#define EACH_IN_TILE \
  for (int ty = 0; ty < kTile; ++ty) \
    for (int tx = 0; tx < kTile; ++tx)

constexpr unsigned kThreads = 256;
constexpr int kTile = 16;

struct Id {
  unsigned x, y;
};

struct float4 {
  float x, y, z, w;
};

static int min(int a, int b) { return a < b ? a : b; }
static int max(int a, int b) { return a > b ? a : b; }
static float larger(float a, float b) { return a < b ? b : a; }

/// For the arguments that softmax has, which are never positive.
static float exponential(float x) {
  x = larger(x, -87.0f);
  const float n = __builtin_rintf(x * 1.44269504f);
  const float r = x - n * 0.693359375f + n * 2.12194440e-4f;
  const float series = 1 + r * (1 + r * (0.5f + r * (1 / 6.0f + r * (1 / 24.0f + r * (1 / 120.0f + r * (1 / 720.0f))))));
  return series * __builtin_bit_cast(float, (static_cast<int>(n) + 127) << 23);
}

/// The included kernels become members, so that the ids are local variables.
struct Thread {
  Id blockDim, blockIdx, threadIdx;
#include "../kernels/convolve.cu"
#include "../kernels/mandelbrot.cu"
#include "../kernels/saxpy.cu"
};

template <unsigned X, unsigned Y, typename Body>
static void each_thread(unsigned grid_x, unsigned grid_y, Body body) {
  for (unsigned by = 0; by < grid_y; ++by)
    for (unsigned bx = 0; bx < grid_x; ++bx)
      for (unsigned y = 0; y < Y; ++y)
        for (unsigned x = 0; x < X; ++x) body(Thread{{X, Y}, {bx, by}, {x, y}});
}

EXPORT(saxpy)(unsigned gx, unsigned gy, const float* x, float* y, float a, unsigned n) {
  each_thread<kThreads, 1>(gx, gy, [&](Thread thread) { thread.saxpy(x, y, a, n); });
}

EXPORT(mandelbrot)(unsigned gx, unsigned gy, unsigned* out, unsigned side, unsigned limit, float x, float y, float pitch) {
  each_thread<kTile, kTile>(gx, gy, [&](Thread thread) { thread.mandelbrot(out, side, limit, x, y, pitch); });
}

EXPORT(convolve)(unsigned gx, unsigned gy, const float* image, const float* weights, float* out, int width, int height) {
  each_thread<kTile, kTile>(gx, gy, [&](Thread thread) { thread.convolve(image, weights, out, width, height); });
}

template <typename Combine>
static float tree(float* partial, Combine combine) {
  for (unsigned stride = kThreads / 2; stride > 0; stride >>= 1) {
    EACH_THREAD if (t < stride) partial[t] = combine(partial[t], partial[t + stride]);
  }
  return partial[0];
}

static float add(float a, float b) { return a + b; }

EXPORT(reduce)(unsigned gx, unsigned, const float* values, float* sums, unsigned n) {
  for (unsigned block = 0; block < gx; ++block) {
    float partial[kThreads];
    EACH_THREAD partial[t] = block * kThreads + t < n ? values[block * kThreads + t] : 0.0f;
    sums[block] = tree(partial, add);
  }
}

EXPORT(scan)(unsigned gx, unsigned, const unsigned* values, unsigned* sums, unsigned n) {
  for (unsigned block = 0; block < gx; ++block) {
    unsigned running[kThreads], before[kThreads];
    EACH_THREAD running[t] = block * kThreads + t < n ? values[block * kThreads + t] : 0;
    for (unsigned offset = 1; offset < kThreads; offset <<= 1) {
      EACH_THREAD before[t] = t >= offset ? running[t - offset] : 0;
      EACH_THREAD running[t] += before[t];
    }
    EACH_THREAD if (block * kThreads + t < n) sums[block * kThreads + t] = running[t];
  }
}

EXPORT(histogram)(unsigned gx, unsigned, const unsigned* values, unsigned* bins, unsigned n) {
  for (unsigned block = 0; block < gx; ++block) {
    unsigned counts[kThreads];
    EACH_THREAD counts[t] = 0;
    EACH_THREAD for (unsigned i = block * kThreads + t; i < n; i += gx * kThreads) ++counts[values[i] >> 24];
    EACH_THREAD bins[t] += counts[t];
  }
}

EXPORT(softmax)(unsigned gx, unsigned, const float* scores, float* shares, unsigned width) {
  for (unsigned row = 0; row < gx * width; row += width) {
    float partial[kThreads];
    EACH_THREAD {
      float most = -__builtin_inff();
      for (unsigned i = t; i < width; i += kThreads) most = larger(most, scores[row + i]);
      partial[t] = most;
    }
    const float most = tree(partial, larger);
    EACH_THREAD {
      float sum = 0.0f;
      for (unsigned i = t; i < width; i += kThreads) sum += exponential(scores[row + i] - most);
      partial[t] = sum;
    }
    const float sum = tree(partial, add);
    EACH_THREAD for (unsigned i = t; i < width; i += kThreads) shares[row + i] = exponential(scores[row + i] - most) / sum;
  }
}

EXPORT(nbody)(unsigned gx, unsigned, const float4* bodies, float4* pulls, int n, float softening) {
  for (unsigned block = 0; block < gx; ++block) {
    float4 tile[kThreads], own[kThreads];
    float ax[kThreads] = {}, ay[kThreads] = {}, az[kThreads] = {};
    EACH_THREAD own[t] = bodies[block * kThreads + t];
    for (int start = 0; start < n; start += kThreads) {
      EACH_THREAD tile[t] = bodies[start + t];
      EACH_THREAD for (const float4 other : tile) {
        const float dx = other.x - own[t].x, dy = other.y - own[t].y, dz = other.z - own[t].z;
        const float inverse = 1.0f / __builtin_sqrtf(dx * dx + dy * dy + dz * dz + softening);
        const float strength = other.w * inverse * inverse * inverse;
        ax[t] += dx * strength;
        ay[t] += dy * strength;
        az[t] += dz * strength;
      }
    }
    EACH_THREAD pulls[block * kThreads + t] = {ax[t], ay[t], az[t], 0.0f};
  }
}

EXPORT(matmul_tiled)(int gx, int gy, const float* a, const float* b, float* c, int n) {
  for (int block = 0; block < gx * gy; ++block) {
    const int top = block / gx * kTile, left = block % gx * kTile;
    float a_tile[kTile][kTile], b_tile[kTile][kTile], sums[kTile][kTile] = {};
    for (int start = 0; start < n; start += kTile) {
      EACH_IN_TILE {
        a_tile[ty][tx] = a[(top + ty) * n + start + tx];
        b_tile[ty][tx] = b[(start + ty) * n + left + tx];
      }
      EACH_IN_TILE for (int k = 0; k < kTile; ++k) sums[ty][tx] += a_tile[ty][k] * b_tile[k][tx];
    }
    EACH_IN_TILE c[(top + ty) * n + left + tx] = sums[ty][tx];
  }
}

EXPORT(matmul_registers)(int gx, int gy, const float* a, const float* b, float* c, int n) {
  constexpr int kSide = 64, kDepth = 16, kEach = 4;
  for (int block = 0; block < gx * gy; ++block) {
    const int top = block / gx * kSide, left = block % gx * kSide;
    float a_tile[kSide * kDepth], b_tile[kDepth * kSide], sums[kThreads][kEach][kEach] = {};
    for (int start = 0; start < n; start += kDepth) {
      EACH_THREAD for (int step = 0; step < kSide * kDepth; step += kThreads) {
        const int i = step + t;
        a_tile[i] = a[(top + i / kDepth) * n + start + i % kDepth];
        b_tile[i] = b[(start + i / kSide) * n + left + i % kSide];
      }
      EACH_THREAD for (int k = 0; k < kDepth; ++k) {
        const int row = t / (kSide / kEach) * kEach, column = t % (kSide / kEach) * kEach;
        for (int i = 0; i < kEach; ++i)
          for (int j = 0; j < kEach; ++j) sums[t][i][j] += a_tile[(row + i) * kDepth + k] * b_tile[k * kSide + column + j];
      }
    }
    EACH_THREAD for (int i = 0; i < kEach; ++i) {
      const int row = t / (kSide / kEach) * kEach, column = t % (kSide / kEach) * kEach;
      for (int j = 0; j < kEach; ++j) c[(top + row + i) * n + left + column + j] = sums[t][i][j];
    }
  }
}
